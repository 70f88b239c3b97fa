package reach

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/lp"
)

// A prober bounds quantities over predicates.
type prober struct {
	objective, unit []float64
}

// least returns a lower bound on sign·q, or errEmpty. It may settle for a loose one once it has found
// a value below target. The predicate remembers the point found.
func (pr *prober) least(ctx context.Context, p *predicate, q quantity, sign, target float64) (float64, error) {
	pr.objective = pr.objective[:0]
	for _, w := range p.weights(q.form) {
		pr.objective = append(pr.objective, sign*w)
	}
	p.lp.SetObjective(pr.objective)
	res := p.lp.Decide(ctx, target-sign*q.form[0], math.Inf(1))
	switch res.Status {
	case lp.Infeasible:
		return 0, errEmpty
	case lp.Optimal, lp.Reached:
		p.remember()
	}
	return res.Bound + sign*q.form[0] - (p.box.margin(q) + math.Abs(res.Bound)*0x1p-51), context.Cause(ctx)
}

// An interval bounds a quantity.
type interval struct{ lo, hi float64 }

// narrow intersects v with [lo, hi], ignoring an end that is NaN.
func (v *interval) narrow(lo, hi float64) {
	if lo > v.lo {
		v.lo = lo
	}
	if hi < v.hi {
		v.hi = hi
	}
}

// straddles reports whether v reaches past blur on both sides of zero.
func (v interval) straddles(blur float64) bool { return v.lo < -blur && v.hi > blur }

// blur is how near to zero the bounds on q can be expected to come if it only touches zero. A ReLU
// that crosses zero by less counts as stable, and the difference goes into its error radius.
func blur(q quantity) float64 { return 3*q.err + 0x1p-40*q.size }

// A need tells how much must be known about a quantity.
type need uint8

const (
	needRange    need = iota // its exact range
	needTriangle             // its exact range, unless that lies on one side of zero
	needSign                 // whether it takes both signs
)

// tighten narrows v, the bounds on q, as far as needed. Known points save it the solves that they can.
func (pr *prober) tighten(ctx context.Context, p *predicate, q quantity, v *interval, n need) error {
	zero, target := blur(q), math.Inf(-1)
	if n == needSign {
		target = -zero
	}
	lo, hi := p.seen(q.form, -target)
	sign := 1.0
	if hi < -lo { // try first the side that could prove the sign
		sign = -1
	}
	for range 2 {
		if n != needRange && !v.straddles(zero) {
			break
		}
		seen, known := lo, v.lo
		if sign < 0 {
			seen, known = -hi, -v.hi
		}
		if seen >= target && seen-known > zero+1e-9*(v.hi-v.lo) || math.IsInf(known, 0) {
			bound, err := pr.least(ctx, p, q, sign, target)
			if err != nil {
				return err
			}
			v.raise(sign, bound)
		}
		sign = -sign
	}
	return nil
}

// raise records that sign·z is at least bound.
func (v *interval) raise(sign, bound float64) {
	if sign > 0 {
		v.narrow(bound, v.hi)
	} else {
		v.narrow(v.lo, -bound)
	}
}

// shrink fits the predicate's box to its polytope.
func (pr *prober) shrink(ctx context.Context, p *predicate) error {
	b := &p.box
	pr.unit = append(pr.unit[:0], make([]float64, b.lanes())...)
	for lane := 1; lane <= b.variables; lane++ {
		pr.unit[lane] = 1
		q := quantity{pr.unit, 0, b.size[lane]}
		var v interval
		v.lo, v.hi = b.enclose(q)
		if err := pr.tighten(ctx, p, q, &v, needRange); err != nil {
			return err
		}
		if v.lo > v.hi {
			return errEmpty
		}
		b.set(lane, v.lo, v.hi)
		pr.unit[lane] = 0
	}
	return nil
}
