package property

import (
	"math"
	"math/big"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// Eval returns the truth of f, given that of its atoms.
func (q *Query) Eval(f Formula, atom func(Formula) bool) bool {
	if f.IsAtom() {
		return atom(f)
	}
	decisive := f.Kind() == Or
	for _, part := range q.Parts(f) {
		if q.Eval(part, atom) == decisive {
			return decisive
		}
	}
	return !decisive
}

// A Point gives the values of each declared tensor, in row-major order.
type Point [][]float64

// At returns the value of v.
func (p Point) At(v Var) float64 { return p[v.Tensor][v.Index] }

// Holds reports whether f is true at p, in exact arithmetic except within an [Operation].
// An atom that reads a NaN or an infinity is false. The root is also false where an integer is not whole.
func (q *Query) Holds(f Formula, p Point) bool {
	if f == q.root && len(q.Fractional(p)) > 0 {
		return false
	}
	return q.Eval(f, func(f Formula) bool {
		if f.Kind() == Bounding && q.Bound(f).Var.Tensor >= 0 {
			b := q.Bound(f)
			return b.Admits(p.At(b.Var))
		}
		a := q.Atom(f)
		if len(q.products)+len(q.operations) == 0 {
			return a.holds(p)
		}
		if excess, err := q.quadraticExcess(a, p); math.Abs(excess) > err {
			return excess < 0
		}
		return a.admits(q.exactly(p).sum(Expr{a.Terms, a.Limit.Neg()}))
	})
}

// quadraticExcess is [Atom.Excess] for an atom that may read products of declared variables. The error is infinite
// if it reads anything deeper.
func (s *store) quadraticExcess(a Atom, p Point) (excess, err float64) {
	return a.excess(func(v Var) (value, err float64) {
		switch {
		case v.Tensor >= 0:
			return p.At(v), 0
		case v.IsOperation() || s.products[v.Index].Degree > 2:
			return 0, math.Inf(1)
		}
		product := &s.products[v.Index]
		left, leftErr := Atom{Terms: product.Left.Terms, Limit: product.Left.Constant.Neg()}.Excess(p)
		if product.Abs {
			return math.Abs(left), leftErr
		}
		right, rightErr := Atom{Terms: product.Right.Terms, Limit: product.Right.Constant.Neg()}.Excess(p)
		return left * right, leftErr*math.Abs(right) + (math.Abs(left)+leftErr)*rightErr + roundoff.Underflow
	})
}

// Edge returns the last float64 that b admits.
func (b *Bound) Edge() float64 {
	lo, hi := b.Value.Enclose()
	edge, inward := hi, math.Inf(1)
	if b.Upper {
		edge, inward = lo, math.Inf(-1)
	}
	if b.Strict && lo == hi {
		return math.Nextafter(edge, inward)
	}
	return edge
}

// Admits reports whether x is finite and satisfies b.
func (b *Bound) Admits(x float64) bool {
	if b.Upper {
		return x <= b.Edge() && x >= -math.MaxFloat64
	}
	return x >= b.Edge() && x <= math.MaxFloat64
}

// Implies reports whether c, a bound on the same side of the same variable, follows from b.
func (b *Bound) Implies(c *Bound) bool {
	order := b.Value.Cmp(c.Value)
	if order == 0 {
		return b.Strict || !c.Strict
	}
	return order < 0 == b.Upper
}

// Excludes reports whether no real number meets both the lower bound b and the given upper bound.
func (b *Bound) Excludes(upper *Bound) bool {
	order := b.Value.Cmp(upper.Value)
	return order > 0 || order == 0 && (b.Strict || upper.Strict)
}

// Excess returns about how far the sum of a's terms at p lies above its limit, and a bound on the
// error of that figure. Neither it nor [Atom.ExactExcess] takes an atom that reads a product or an
// operation.
func (a Atom) Excess(p Point) (excess, err float64) {
	return a.excess(func(v Var) (value, err float64) { return p.At(v), 0 })
}

// excess is Excess, given each variable to within an error.
func (a Atom) excess(at func(Var) (value, err float64)) (excess, err float64) {
	limit, _ := a.Limit.Enclose()
	excess, size := -limit, math.Abs(limit)
	tiny := 1.0 // covers underflow, in coefficients and in products
	for _, t := range a.Terms {
		c, _ := t.Coefficient.Enclose()
		x, off := at(t.Var)
		if off != 0 {
			err += 2 * (math.Abs(c) + roundoff.Underflow) * off // twice, for the rounding of the errors
		}
		excess += c * x
		size += math.Abs(c * x)
		tiny += 1 + math.Abs(x)
	}
	return excess, err + size*float64(len(a.Terms)+4)*roundoff.Ops1 + tiny*roundoff.Underflow
}

func (a Atom) holds(p Point) bool {
	if excess, err := a.Excess(p); math.Abs(excess) > err {
		return excess < 0
	}
	return a.admits(a.ExactExcess(p))
}

func (a Atom) admits(excess *big.Rat) bool {
	return excess != nil && (excess.Sign() < 0 || excess.Sign() == 0 && !a.Strict)
}

// ExactExcess is [Atom.Excess] without rounding, or nil if a reads a NaN or an infinity.
func (a Atom) ExactExcess(p Point) *big.Rat {
	return (&exactPoint{at: p}).sum(Expr{a.Terms, a.Limit.Neg()})
}
