package crown

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// Host is the [Bounder] that runs on the CPU, and the definition of the others. The zero value is ready.
type Host struct {
	Ascent       Ascent[float32]
	Exact        Pass[float64] // as the last Prove left it
	Coefficients []float32     // [slot][lane], at each lane's best bound

	batch   *Batch
	cuts    []int // see CutSlots
	undo    []overwrite
	picks   [][]Pick
	margins []float32
}

// An overwrite records what a number was before a change.
type overwrite struct {
	at    *float32
	value float32
}

// Load implements [Bounder].
func (h *Host) Load(b *Batch) {
	h.batch = b
	isNew := h.Ascent.hold(b.Region)
	if isNew {
		h.cuts = CutSlots(b.Region.Net)
	}
	h.Ascent.Start(Phases, len(b.Mixes))
	h.Ascent.place(b)
	h.Ascent.setParams(b)
	h.Coefficients = kernel.Zeros(h.Coefficients, len(h.Ascent.Saved))
}

// hold loads and relaxes r unless p has its net already, and reports whether it did.
func (p *Pass[T]) hold(r *layered.Region) bool {
	if p.Net == r.Net {
		return false
	}
	p.Load(r)
	p.RelaxAll(r)
	return true
}

// place gives the first lanes the bounds of a batch.
func (p *Pass[T]) place(b *Batch) {
	r, lanes := b.Region, len(b.Mixes)
	p.Scales = b.Scales
	for slot, j := range r.Slots {
		lo := T(min(r.Lo[j], 0))
		hi := T(max(r.Hi[j], 0))
		los := p.Rows(p.Lo, slot, 1)
		his := p.Rows(p.Hi, slot, 1)
		for lane := range lanes {
			los[lane], his[lane] = lo, hi
		}
	}
	for _, s := range b.Splits {
		*p.end(s) = 0
	}
	p.confine(b.Pieces)
}

// end returns the bound that a split moves to zero.
func (p *Pass[T]) end(s Split) *T {
	if s.On {
		return &p.Lo[int(s.Slot)*p.Width+int(s.Lane)]
	}
	return &p.Hi[int(s.Slot)*p.Width+int(s.Lane)]
}

func (p *Pass[T]) setParams(b *Batch) {
	var starting []float32
	for lane := range b.Params {
		params := b.Params[lane].Values
		if params == nil {
			if starting == nil {
				starting = StartingParams(b.Region)
			}
			params = starting
		}
		for slot, v := range params {
			p.Params[slot*p.Width+lane] = T(v)
		}
	}
}

// Apply implements [Bounder].
func (h *Host) Apply(c *Change) {
	a := &h.Ascent
	h.undo = h.undo[:0]
	set := func(at *float32, value float32) { h.undo, *at = append(h.undo, overwrite{at, *at}), value }
	for _, s := range c.Splits {
		set(a.end(s), 0)
	}
	for _, s := range c.Settings {
		set(&a.Params[int(s.Slot)*a.Width+int(s.Lane)], s.Value)
	}
	a.confine(c.Pieces)
}

// Try implements [Bounder].
func (h *Host) Try(c *Change) []float32 {
	a := &h.Ascent
	h.Apply(c)
	a.Pass.Backward(a.SeedMixes(h.batch.Mixes))
	for _, was := range h.undo {
		*was.at = was.value
	}
	a.confine(h.batch.Pieces)
	return a.Bounds
}

// Backward implements [Bounder].
func (h *Host) Backward() *Progress[float32] {
	a := &h.Ascent
	a.Backward(a.SeedMixes(h.batch.Mixes))
	a.Kernels.Blend(h.Coefficients, a.Saved, a.Improved, a.Width)
	return &a.Progress
}

// Step implements [Bounder].
func (h *Host) Step(rate float64) {
	h.Ascent.Step(len(h.Ascent.Layers)-1, rate)
	h.Ascent.ClimbMixes(h.batch.Mixes, rate)
}

// Best implements [Bounder].
func (h *Host) Best(lanes []int) []Params {
	a, best := &h.Ascent, make([]Params, len(lanes))
	for i, lane := range lanes {
		params := make([]float32, a.Free())
		for slot := range params {
			params[slot] = a.Best[slot*a.Width+lane]
		}
		best[i].Values = params
	}
	return best
}

// Shortlist implements [Bounder].
func (h *Host) Shortlist(n int) [][]Pick {
	a, lanes := &h.Ascent, len(h.batch.Mixes)
	for slot, cut := range h.cuts {
		if cut > 0 {
			scale := a.Cuts[cut-a.Free()+len(a.Cuts)].Scale
			a.Kernels.Axpy(a.Rows(h.Coefficients, slot, 1), a.Rows(a.Best, cut, 1), -float32(scale))
		}
	}
	h.picks = slices.Grow(h.picks[:0], lanes)[:lanes]
	for lane := range h.picks {
		h.picks[lane] = h.picks[lane][:0]
	}
	floors := slices.Repeat([]float32{-1}, lanes) // the score to beat in each lane
	for k := range a.Layers {
		l := &a.Layers[k]
		for slot := l.Slot; slot < l.Slot+l.Free && l.IsReLU(); slot++ {
			lo := a.Rows(a.Lo, slot, 1)
			hi := a.Rows(a.Hi, slot, 1)
			mean := a.Rows(a.Mean, slot, 1)
			for lane, coefficient := range a.Rows(h.Coefficients, slot, 1)[:lanes] {
				if lo[lane] == 0 || hi[lane] == 0 {
					continue
				}
				if score := gain(coefficient, lo[lane], hi[lane], mean[lane]); score > floors[lane] {
					floors[lane] = h.consider(lane, Pick{int32(slot), score, coefficient, a.Best[slot*a.Width+lane]}, n)
				}
			}
		}
	}
	return h.picks
}

// gain estimates what splitting a ReLU adds to the bound, from its coefficient, its bounds and its
// average z at the bound's minimisers. Only a chord, which a negative coefficient picks, loses
// anything. Its height at z must fall to 0 in one child and to z in the other, and the estimate is the
// geometric mean of those two drops. That halves the trees of the usual score, the chord's intercept.
func gain(coefficient, lo, hi, z float32) float32 {
	if coefficient < 0 && z > lo && z < hi {
		if score := -coefficient * float32(math.Sqrt(float64((z-lo)*(hi-z)*hi*-lo))) / (hi - lo); score > 0 {
			return score
		}
	}
	return 0
}

// consider keeps the best n picks of a lane, and returns the score that the next must beat.
func (h *Host) consider(lane int, next Pick, n int) float32 {
	picks := h.picks[lane]
	at := len(picks)
	for at > 0 && picks[at-1].Score < next.Score {
		at--
	}
	picks = slices.Insert(picks, at, next)
	h.picks[lane] = picks[:min(len(picks), n)]
	if len(picks) < n {
		return -1
	}
	return picks[n-1].Score
}

// Margins implements [Bounder].
func (h *Host) Margins() []float32 {
	h.Ascent.Minimiser()
	h.Ascent.Evaluate()
	h.margins = h.margins[:0]
	for lane, m := range h.batch.Mixes {
		margin, _ := h.Ascent.Worst(lane, m.Rows)
		h.margins = append(h.margins, margin)
	}
	return h.margins
}

// Point implements [Bounder].
func (h *Host) Point(lane int) []float64 { return h.Ascent.Point(h.Ascent.Values, lane) }

// Prove implements [Bounder].
func (h *Host) Prove(b *Batch, from []int) []float64 {
	a, e := &h.Ascent, &h.Exact
	e.hold(b.Region)
	e.Start(Phases, len(b.Mixes))
	e.place(b)
	if from == nil {
		e.setParams(b)
	}
	for slot := 0; from != nil && slot < e.Free(); slot++ {
		params, best := e.Rows(e.Params, slot, 1), a.Rows(a.Best, slot, 1)
		for lane, source := range from {
			params[lane] = float64(best[source])
		}
	}
	e.Backward(e.SeedMixes(b.Mixes))
	return e.Bounds[:len(b.Mixes)]
}
