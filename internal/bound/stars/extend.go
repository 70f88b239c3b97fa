package stars

import (
	"context"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/lp"
)

// batch is the most quantities that are bounded together. More of them give the solver nearer optima
// to move between, but choosing among them takes longer.
const batch = 256

// extend widens each [lo[i], hi[i]] to hold a quantity on p, given with bounds that are known. It solves only
// the sides that are outside so far. A quantity must stay valid until batch more have been asked for.
func (pr *prober) extend(
	ctx context.Context, p *predicate, lo, hi []float64, at func(i int) (quantity, interval),
) error {
	for first := 0; first < len(lo); first += batch {
		n := min(batch, len(lo)-first)
		pr.sides = slices.Grow(pr.sides[:0], n)[:n]
		p.points = p.points[max(0, len(p.points)-batch*p.box.lanes()):]
		for i := range n {
			q, v := at(first + i)
			pr.sides[i] = v
			if inside := [2]bool{v.lo >= lo[first+i], v.hi <= hi[first+i]}; p.lp.Rows() > 0 && inside != [2]bool{true, true} {
				pr.queue(p, task{quantity: q, bounds: &pr.sides[i], need: needRange, solved: inside})
			}
		}
		if err := pr.tighten(ctx, p); err != nil {
			return err
		}
		for i, v := range pr.sides {
			lo[first+i], hi[first+i] = min(lo[first+i], v.lo), max(hi[first+i], v.hi)
		}
	}
	return nil
}

// An extender fits a box round one set after another. The zero value is ready, for one goroutine.
type extender struct {
	predicate
	prober
	forms []float64
}

// Extend widens each [lo[i], hi[i]] as little as it can to hold coordinate i of s. It reports false
// if it proves s empty.
func (e *extender) Extend(lo, hi []float64, s *Star) bool {
	ctx := context.Background()
	s.load(&e.predicate)
	if len(s.Limits) > 0 && e.lp.Minimize(ctx).Status == lp.Infeasible {
		return false
	}
	least, most := s.enclose()
	lanes := e.box.lanes()
	e.forms = kernel.Resize(e.forms, min(batch, len(lo))*lanes)
	return e.extend(ctx, &e.predicate, lo, hi, func(i int) (q quantity, _ interval) {
		if len(s.Limits) > 0 {
			q = s.coordinate(i, &e.box, e.forms[i%batch*lanes:][:lanes])
		}
		return q, interval{least[i], most[i]}
	}) == nil
}
