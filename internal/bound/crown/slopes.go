package crown

import (
	"context"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
)

// A slopeSearch is the state of α-CROWN on one group of neurons. Its arrays are [row with lines][lane].
type slopeSearch[T kernel.Float] struct {
	Progress[T]
	on                  bool
	slots               int
	params, saved, m, v []T
	step                []T // by lane

	// For a log: params and saved at each lane's best bound, and room for one lane's.
	bestParams, bestSaved []T
	multipliers           []certificate.Multiplier
}

func (s *slopeSearch[T]) reset(on bool) {
	s.on, s.slots = on, 0
	s.params, s.saved = s.params[:0], s.saved[:0]
}

// grow makes room for some more rows.
func (s *slopeSearch[T]) grow(rows, width int) {
	if s.on {
		s.slots += rows
		s.params = append(s.params, make([]T, rows*width)...)
		s.saved = append(s.saved, make([]T, rows*width)...)
	}
}

// optimise follows the first pass with steps of Adam on the slopes, each with a pass of its own.
func (w *patchWorker[T]) optimise(ctx context.Context, schedule Schedule) {
	s, rate := &w.slopes, schedule.Rate
	s.m, s.v = kernel.Zeros(s.m, len(s.params)), kernel.Zeros(s.v, len(s.params))
	s.step = kernel.Resize(s.step, w.Width)
	s.Begin(w.Width)
	for taken := 0; taken < schedule.Steps && s.slots > 0 && ctx.Err() == nil; taken++ {
		w.forward()
		for lane := range s.step {
			s.step[lane] = T(rate)
		}
		rate1, rate2 := s.Advance()
		w.kernels.Adam(s.params, s.m, s.v, s.saved, s.step, rate1, rate2, w.Width)
		rate *= schedule.Decay
		w.backward(false)
	}
}

// forward sends the minimiser of the last pass through its lines, which leaves the gradient in saved.
func (w *patchWorker[T]) forward() {
	s, width := &w.slopes, w.Width
	switch inputs := &w.fields[0]; {
	case len(inputs.Rows) == 0:
	case w.r.Shape != nil:
		w.minimiseInBall()
	default:
		w.kernels.Corner(inputs.Cells, inputs.offsets, inputs.slacks, width)
	}
	for k := 1; k < w.top; k++ {
		own := &w.fields[k]
		if len(own.Rows) == 0 {
			continue
		}
		w.kernels.Fill(w.open(k).Cells, own.offsets, width)
		for i, link := range w.wiring.Links[k] {
			w.Replay(&own.tapes[i], link, own.Cells, w.fields[w.wiring.Sources[k][i]].Cells, false)
		}
		for i, f := range own.free {
			z, at := own.Cells[int(f.row)*width:][:width], (own.slot+i)*width
			w.kernels.PencilsForward(z, s.saved[at:], s.params[at:], w.pencils[f.lines*kernel.PencilSize:], width)
		}
		for _, source := range w.wiring.Sources[k] {
			if w.wiring.LastReader[source] == k {
				w.close(source)
			}
		}
	}
	for k := range w.top {
		w.close(k)
	}
}
