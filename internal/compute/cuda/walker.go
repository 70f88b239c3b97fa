package cuda

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// Walker returns the stream's [attack.Walker], for regions that [Stream.Lanes] accepts. A run borrows
// the memory of the loaded batch.
func (s *Stream) Walker() attack.Walker { return &walker{s: s} }

type walker struct {
	s                 *Stream
	points, gradients array
	lanes             int
	starts            []float32 // [lane][input], until they are sent
	worst             []float32
	objectives        []entry
}

func (w *walker) Begin(r *layered.Region, lanes int) int {
	s := w.s
	s.program = s.use(s.program, r)
	w.lanes = ceil(lanes, group) * group
	w.points = s.array(&s.rough.buffers[0], r.Size(), w.lanes, 4)
	w.gradients = s.array(&s.rough.buffers[1], r.Size()+r.Output().Size, w.lanes, 4)
	s.clear(w.gradients, 0, r.Size()+r.Output().Size, w.lanes, 4)
	w.starts, w.worst = make([]float32, w.lanes*r.Inputs()), make([]float32, w.lanes)
	return w.lanes
}

func (w *walker) Start(lane int) ([]float32, int) { return w.starts[lane*w.s.program.net.Inputs():], 1 }

func (w *walker) Evaluate(rows [][]int) []float32 {
	s, net := w.s, w.s.program.net
	if w.starts != nil {
		at := pack(&s.queue, w.starts).send(&s.queue)
		s.turn(spread, w.points, 0, net.Inputs(), w.lanes,
			func(lane int) (int, address) { return lane, nth(at, lane, net.Inputs()) })
		w.starts = nil
	}
	s.program.sweep(&s.queue, evaluate, &s.program.forward, passArgs{values: w.points}, w.lanes, nil)
	w.objectives = w.objectives[:0]
	for lane, list := range rows {
		for _, row := range list {
			w.objectives = append(w.objectives, entry{row: int32(net.Output().Start + row), lane: int32(lane)})
		}
	}
	s.read(w.points, w.objectives)
	entries, failed := w.objectives, s.Failed()
	for lane, list := range rows {
		w.worst[lane] = aim(entries[:len(list)], int32(net.Output().Size))
		if failed {
			w.worst[lane] = float32(math.NaN())
		}
		entries = entries[len(list):]
	}
	return w.worst
}

// aim returns the largest of some outputs, and turns their entries into those of the objective that picks it.
func aim(outputs []entry, shift int32) float32 {
	top := 0
	for i, e := range outputs {
		if !(e.value <= outputs[top].value) {
			top = i
		}
	}
	worst := outputs[top].value
	for i := range outputs {
		outputs[i].row, outputs[i].value = outputs[i].row+shift, 0
	}
	outputs[top].value = 1
	return float32(worst)
}

func (w *walker) Descend(step, leak []float32) {
	s := w.s
	s.write(exchange32, w.gradients, w.objectives)
	steps := s.array(&s.improved, 2, w.lanes, 4).cells
	leaks := steps + address(4*w.lanes)
	upload(&s.queue, steps, step)
	upload(&s.queue, leaks, leak)
	args := passArgs{values: w.gradients, state: w.points, first: steps, second: leaks, rate1: attack.Momentum}
	s.program.sweep(&s.queue, descend, &s.program.backward, args, w.lanes, nil)
}

func (w *walker) Point(lane int) []float64 {
	return w.s.point(w.points, w.s.program.net.Inputs(), lane)
}
