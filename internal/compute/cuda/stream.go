package cuda

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A Stream is one thread's [bound.Device].
type Stream struct {
	queue
	rests bool
	sized *layered.Net // the last that Lanes measured
	most  int          // lanes for that net

	program       *program
	batch         *crown.Batch
	rough, exact  workspace
	progress      crown.Progress[float32]
	improved      buffer // the last backward pass's marks
	unkept        bool   // no kernel has acted on those yet
	mixed         bool   // some objective has a choice of weights
	keys, scratch buffer

	entries []entry
	numbers []float64
	bounds  []float32
	margins []float32
	proofs  []float64
	picks   [][]crown.Pick
}

// A workspace is the arrays of a batch in one precision.
type workspace struct {
	values, state array
	sums          address
	lanes         int
	buffers       [3]buffer
}

// Beyond either limit a larger batch is no faster, and only delays the search's decisions.
const (
	mostLanes = 4096
	mostWork  = 1 << 32 // multiply-adds in a pass
)

// Lanes implements [bound.Device]. The number follows the memory that was free when the session began.
func (s *Stream) Lanes(r *layered.Region) (int, bool) {
	if !s.session.takes(r) || r.InputSet().IsRound() {
		return 0, false
	}
	if s.sized != r.Net {
		// Values in both precisions; the state of both; parameters on their way.
		bytes, entries := 12*(r.Size()+r.Output().Size)+4*(parts+6)*r.Free(), r.Entries()
		s.sized, s.most = r.Net, min(s.session.memory/bytes, max(mostWork/max(entries, 1), 2*group), mostLanes)/group*group
		tooLarge := deviceBytes*entries > s.session.memory || hostBytes*int64(entries) > s.session.hostMemory
		if entries < s.session.least || tooLarge {
			s.most = 0
		}
	}
	if s.rests {
		return 0, s.most > 0
	}
	return s.most, s.most > 0
}

// Failed implements [bound.Device].
func (s *Stream) Failed() bool { return s.session.failed() }

// prepare gives a workspace the objectives and the splits of a batch, in numbers of the given size.
// Its state has some of the parts, all zero but for the phases; the caller sets the parameters.
func (s *Stream) prepare(w *workspace, b *crown.Batch, size, parts int) {
	s.program = s.use(s.program, b.Region)
	r := b.Region
	w.lanes = len(b.Mixes)
	w.values = s.array(&w.buffers[0], r.Size()+r.Output().Size, w.lanes, size)
	w.state = s.array(&w.buffers[1], parts*r.Free(), w.lanes, 4)
	w.sums = s.array(&w.buffers[2], 1, w.lanes, size).cells
	s.clear(w.values, r.Size(), r.Output().Size, w.lanes, size)
	s.clear(w.state, phases*r.Free(), (parts-phases)*r.Free(), w.lanes, 4)
	s.seed(w, b, size)
	s.split(w, b.Splits, 1)
}

// seed writes the objectives.
func (s *Stream) seed(w *workspace, b *crown.Batch, size int) {
	k := exchange32
	if size == 8 {
		k = exchange64
	}
	s.write(k, w.values, s.outputs(b, b.Region.Size()))
}

// outputs returns an entry, counted from a row, with the weight of each row of each mix. Of a row that
// a mix lists twice only one weight would be written, which is still a mix.
func (s *Stream) outputs(b *crown.Batch, from int) []entry {
	s.entries = s.entries[:0]
	for lane, m := range b.Mixes {
		for i, row := range m.Rows {
			s.entries = append(s.entries, entry{int32(from + row), int32(lane), m.Weights[i]})
		}
	}
	return s.entries
}

// split makes some splits with a size of 1, and undoes them with 0.
func (s *Stream) split(w *workspace, splits []crown.Split, size float32) {
	sent := pack(&s.queue, splits).send(&s.queue)
	args := splitArgs{w.state, sent, int32(len(splits)), int32(s.program.net.Free()), size}
	launchItems(&s.queue, split, args, len(splits))
}

// settings returns those of a change as entries of the state.
func (s *Stream) settings(c *crown.Change) []entry {
	s.entries = s.entries[:0]
	for _, setting := range c.Settings {
		row := params*int32(s.program.net.Free()) + setting.Slot
		s.entries = append(s.entries, entry{row, setting.Lane, float64(setting.Value)})
	}
	return s.entries
}

// Load implements [bound.Bounder].
func (s *Stream) Load(b *crown.Batch) {
	s.batch, s.unkept = b, false
	s.mixed = slices.ContainsFunc(b.Mixes, func(m crown.Mix) bool { return len(m.Rows) > 1 })
	s.prepare(&s.rough, b, 4, parts)
	s.setParams(&s.rough, b)
	s.progress.Begin(len(b.Mixes))
	s.array(&s.improved, 1, len(b.Mixes), 4)
}

// backward queues a pass whose bounds end in the workspace's sums, less the allowance for underflow.
func (s *Stream) backward(k kernel, d *direction, w *workspace, scales []float32, keep int32) {
	s.zero(w.sums, ceil(w.lanes, group)*group*d.size)
	s.program.sweep(&s.queue, k, d, passArgs{values: w.values, state: w.state, sums: w.sums, keep: keep}, w.lanes, scales)
}

// Try implements [bound.Bounder].
func (s *Stream) Try(c *crown.Change) []float32 {
	list := pack(&s.queue, s.settings(c))
	swap := entryArgs{array: s.rough.state, entries: list.send(&s.queue), count: int32(len(list.items)), read: 1, write: 1}
	s.exchange(exchange32, swap)
	s.split(&s.rough, c.Splits, 1)
	s.backward(backward32, &s.program.backward, &s.rough, s.batch.Scales, 0)
	s.split(&s.rough, c.Splits, 0)
	s.exchange(exchange32, swap)
	s.bounds = append(s.bounds[:0], download[float32](&s.queue, s.rough.sums, s.rough.lanes)...)
	return s.bounds
}

// Apply implements [bound.Bounder].
func (s *Stream) Apply(c *crown.Change) {
	s.write(exchange32, s.rough.state, s.settings(c))
	s.split(&s.rough, c.Splits, 1)
}

// Backward implements [bound.Bounder].
func (s *Stream) Backward() *crown.Progress[float32] {
	s.backward(backward32, &s.program.backward, &s.rough, s.batch.Scales, 1)
	s.progress.Observe(download[float32](&s.queue, s.rough.sums, s.rough.lanes))
	upload(&s.queue, s.improved.at, s.progress.Improved)
	s.unkept = true
	return &s.progress
}

// Step implements [bound.Bounder].
func (s *Stream) Step(rate float64) {
	w, args := &s.rough, passArgs{values: s.rough.values, state: s.rough.state, first: s.improved.at, step: float32(rate)}
	args.rate1, args.rate2 = s.progress.Advance()
	s.program.sweep(&s.queue, climb, &s.program.forward, args, w.lanes, nil)
	s.unkept = false
	if s.mixed {
		s.eachMix(func(m *crown.Mix, values []float64) { m.Climb(values, rate) })
		s.seed(w, s.batch, 4)
	}
}

// eachMix visits each lane's mix, with the values that the last forward pass gave its rows.
func (s *Stream) eachMix(visit func(m *crown.Mix, values []float64)) {
	entries := s.outputs(s.batch, s.batch.Region.Output().Start)
	s.read(s.rough.values, entries)
	for lane := range s.batch.Mixes {
		m := &s.batch.Mixes[lane]
		s.numbers = s.numbers[:0]
		for _, e := range entries[:len(m.Rows)] {
			s.numbers = append(s.numbers, e.value)
		}
		entries = entries[len(m.Rows):]
		visit(m, s.numbers)
	}
}

// eachSlot queues a kernel on the state.
func (s *Stream) eachSlot(k kernel, rank int) {
	slots, width := s.program.net.Free(), ceil(s.rough.lanes, group)*group
	launchRows(&s.queue, k, slotArgs{s.program.slots, s.rough.state, s.improved.at, s.keys.at,
		int32(slots), int32(rank), int32(width)}, slots, width)
}

// settle brings the best parameters and coefficients up to date.
func (s *Stream) settle() {
	if s.unkept {
		s.eachSlot(keep, 0)
		s.unkept = false
	}
}

// Shortlist implements [bound.Bounder].
func (s *Stream) Shortlist(n int) [][]crown.Pick {
	s.settle()
	slots, lanes := int32(s.program.net.Free()), s.rough.lanes
	width := ceil(lanes, group) * group
	s.zero(s.reserve(&s.keys, 8*n*width), 8*n*width)
	s.eachSlot(score, 0)
	for rank := range n {
		s.eachSlot(pick, rank)
	}
	keys := download[uint64](&s.queue, s.keys.at, n*width)
	s.picks, s.entries = slices.Grow(s.picks[:0], lanes)[:lanes], s.entries[:0]
	for lane := range s.picks {
		s.picks[lane] = s.picks[lane][:0]
		for at := lane; at < len(keys) && keys[at] != 0; at += width {
			pick := crown.Pick{Slot: int32(^uint32(keys[at])), Score: math.Float32frombits(uint32(keys[at] >> 32))}
			s.picks[lane] = append(s.picks[lane], pick)
			s.entries = append(s.entries, entry{row: coefficients*slots + pick.Slot, lane: int32(lane)},
				entry{row: best*slots + pick.Slot, lane: int32(lane)})
		}
	}
	s.read(s.rough.state, s.entries)
	entries := s.entries
	for _, picks := range s.picks {
		for rank := range picks {
			picks[rank].Coefficient, picks[rank].Slope = float32(entries[0].value), float32(entries[1].value)
			entries = entries[2:]
		}
	}
	return s.picks
}

// Margins implements [bound.Bounder].
func (s *Stream) Margins() []float32 {
	s.program.sweep(&s.queue, evaluate, &s.program.forward, passArgs{values: s.rough.values}, s.rough.lanes, nil)
	s.margins = s.margins[:0]
	s.eachMix(func(_ *crown.Mix, values []float64) { s.margins = append(s.margins, float32(slices.Max(values))) })
	return s.margins
}

// Point implements [bound.Bounder].
func (s *Stream) Point(lane int) []float64 {
	return s.point(s.rough.values, s.program.net.Inputs(), lane)
}

// Prove implements [bound.Bounder]. It takes the splits afresh from b, so that of all that the loaded
// batch has been through only its parameters matter, and any of those are valid.
func (s *Stream) Prove(b *crown.Batch, from []int) []float64 {
	w, slots := &s.exact, b.Region.Free()
	s.prepare(w, b, 8, phases+1)
	if from == nil {
		s.setParams(w, b)
	} else {
		s.settle()
		lists := s.reserve(&s.scratch, 4*slots*len(from))
		s.turn(gather, s.rough.state, best*slots, slots, len(from),
			func(i int) (int, address) { return from[i], nth(lists, i, slots) })
		s.turn(spread, w.state, params*slots, slots, len(from),
			func(i int) (int, address) { return i, nth(lists, i, slots) })
	}
	s.backward(backward64, &s.program.exact, w, b.Scales, 0)
	s.proofs = append(s.proofs[:0], download[float64](&s.queue, w.sums, w.lanes)...)
	failed := s.Failed()
	for lane := range s.proofs {
		s.proofs[lane] -= b.Region.Underflow
		if failed {
			s.proofs[lane] = math.NaN()
		}
	}
	return s.proofs
}
