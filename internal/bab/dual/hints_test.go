package dual

import (
	"math"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
)

// refineAll refines every layer, and returns how much the neurons then span.
func refineAll(t *testing.T, f *Refiner, r *layered.Region, nodes float64) (span float64) {
	for k := range r.Layers {
		if !f.Refine(t.Context(), r, k, nodes) {
			t.Fatal("a box was called empty")
		}
	}
	for _, j := range r.Slots {
		span += r.Hi[j] - r.Lo[j]
	}
	return span
}

func TestLemmasRepeatRefinementWithoutSplitting(t *testing.T) {
	var roots, grown, repeated float64
	for seed := range 12 {
		refiner := func() *Refiner { return NewRefiner(make([]crown.Device, 1), 1<<30) }
		roots += refineAll(t, refiner(), randomRegion(t, seed), 0)
		first, again := refiner(), refiner()
		first.Memo = NewMemo(branch.NewNamer(sample.New(seed).Graph(true)), 1<<30)
		grown += refineAll(t, first, randomRegion(t, seed), 32)
		again.Memo, again.Lemmas = first.Memo, first.Memo.Lemmas()
		r := randomRegion(t, seed)
		repeated += refineAll(t, again, r, 0)
		for k := range r.Layers {
			attackBounds(t, r, k)
		}
	}
	if !(repeated-grown < 0.1*(roots-grown)) {
		t.Errorf("the neurons span %v with roots alone, %v with trees, and %v from their lemmas", roots, grown, repeated)
	}
}

func TestRestoredCutsHoldWhateverWasSaved(t *testing.T) {
	count := 0
	for seed := range 20 {
		r, s := randomRegion(t, seed), sample.New(seed)
		saved := map[int]*splits.Cut{}
		for _, j := range r.Slots {
			c := &splits.Cut{Slope: 2 * s.NormFloat64(), Scale: s.NormFloat64()}
			for _, tilt := range []float64{s.NormFloat64(), s.NormFloat64(), s.NormFloat64(), math.NaN(), math.Inf(1)} {
				c.Inputs, c.Tilt = append(c.Inputs, int32(s.IntN(r.Inputs()+2))), append(c.Tilt, float32(tilt))
			}
			saved[j] = c
		}
		cuts := restore(t.Context(), &branch.Goal{Region: r, Uncut: r}, saved)
		count += len(cuts)
		if len(cuts) > 0 {
			cut := r.WithCuts(cuts)
			attackBounds(t, cut, len(cut.Layers)-2)
		}
	}
	if count < 20 {
		t.Errorf("only %d cuts were restored", count)
	}
}

func TestCutsOfItsOwnHoldAndRaiseACell(t *testing.T) {
	raised := 0
	for seed := range 40 {
		r := randomRegion(t, seed)
		g := everyOutput(r, nil)
		g.Uncut = r
		b := New(g, Scored{Trials: 2}, nil, nil)
		cells := b.roots(t.Context(), math.Inf(-1))
		if len(cells) == 0 || len(cells[0].candidates) == 0 {
			continue
		}
		for _, c := range b.children(t.Context(), cells[:1], math.Inf(-1)) {
			before := c.bound
			b.recut(t.Context(), c)
			if c.bound < before {
				t.Errorf("seed %d: the bound fell from %v to %v", seed, before, c.bound)
			}
			if c.region.Cuts != nil {
				raised++
				attackBounds(t, c.region, len(c.region.Layers)-2)
			}
		}
	}
	if raised < 3 {
		t.Errorf("only %d cells kept their cuts", raised)
	}
}
