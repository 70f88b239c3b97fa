package problem

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/property"
)

// A ball is a conjunct of the query that limits a weighted sum of the squares, or of the magnitudes, of the
// distances of some inputs from a centre.
type ball struct {
	atom    property.Formula // of Query
	nominal inputset.Ball    // the same but for rounding
	outer   inputset.Ball    // holds every point of it, and what a model is given for that point
}

// findBall returns the ball of the most terms among the conjuncts of the query, or nil.
func (m *Model) findBall() (found *ball) {
	q := m.Query
	if len(q.Products()) == 0 {
		return nil
	}
	most := 0
	for _, f := range q.Conjuncts(nil, q.Root()) {
		if !f.IsAtom() || f.Kind() == property.Bounding && !q.Bound(f).Var.IsProduct() || len(q.Atom(f).Terms) <= most {
			continue
		}
		if b := m.readBall(f); b != nil {
			found, most = b, len(q.Atom(f).Terms)
		}
	}
	return found
}

// A ballReading gathers the terms of an atom as Σ weight·|x − centre|ᵖ ≤ limit.
type ballReading struct {
	*Model
	norm             property.Norm
	weights, centres []property.Number // by input of Base
	limit            property.Number
}

// readBall returns the ball that an atom states, or nil if it states none.
func (m *Model) readBall(f property.Formula) *ball {
	a, n := m.Query.Atom(f), m.Base.Inputs()
	r := ballReading{Model: m, weights: make([]property.Number, n), centres: make([]property.Number, n), limit: a.Limit}
	for _, t := range a.Terms { // in which the products come first
		if t.Var.IsProduct() && !r.addProduct(t) || !t.Var.IsProduct() && !r.addInput(t) {
			return nil
		}
	}
	if r.norm == property.LInf || r.limit.Sign() <= 0 {
		return nil
	}
	return r.enclose(f)
}

// factor returns e as slope·(x − root) for an input x of Base, if it has that form.
func (r *ballReading) factor(e property.Expr) (input int32, slope, root property.Number, ok bool) {
	if len(e.Terms) != 1 || !r.Query.IsInput(e.Terms[0].Var) {
		return 0, slope, root, false
	}
	slope = e.Terms[0].Coefficient
	return r.FlatVar(e.Terms[0].Var).Index, slope, e.Constant.Neg().Mul(slope.Inv()), true
}

// addProduct takes in the one product of an input, and reports whether it fits a ball.
func (r *ballReading) addProduct(t property.Term) bool {
	p := &r.Query.Products()[t.Var.Index]
	norm := property.L2
	if p.Abs {
		norm = property.L1
	}
	i, slope, root, ok := r.factor(p.Left)
	if !ok || r.weights[i].Sign() != 0 || r.norm != property.LInf && r.norm != norm {
		return false
	}
	r.norm, r.centres[i] = norm, root
	if p.Abs {
		r.weights[i] = t.Coefficient.Mul(slope).Mul(property.Int(int64(slope.Sign())))
		return r.weights[i].Sign() > 0
	}
	j, otherSlope, otherRoot, ok := r.factor(p.Right)
	r.weights[i] = t.Coefficient.Mul(slope).Mul(otherSlope)
	if !ok || j != i || r.weights[i].Sign() <= 0 {
		return false
	}
	if root.Cmp(otherRoot) != 0 { // (x − a)(x − b) = (x − a)² + (a − b)(x − a)
		r.completeSquare(i, r.weights[i].Mul(root.Add(otherRoot.Neg())))
	}
	return true
}

// addInput takes in a linear term, which a square that has been multiplied out has.
func (r *ballReading) addInput(t property.Term) bool {
	if r.norm != property.L2 || !r.Query.IsInput(t.Var) {
		return false
	}
	i := r.FlatVar(t.Var).Index
	if r.weights[i].Sign() == 0 {
		return false
	}
	r.limit = r.limit.Add(t.Coefficient.Mul(r.centres[i]).Neg())
	r.completeSquare(i, t.Coefficient)
	return true
}

// completeSquare takes in the term slope·(x − centre) of input i.
func (r *ballReading) completeSquare(i int32, slope property.Number) {
	shift := slope.Mul(r.weights[i].Mul(property.Int(2)).Inv())
	r.centres[i] = r.centres[i].Add(shift.Neg())
	r.limit = r.limit.Add(r.weights[i].Mul(shift).Mul(shift))
}

// A ball with numbers beyond this range is left to be a polynomial, so that none of its sums overflows or underflows.
const (
	leastInBall = 1e-100
	mostInBall  = 1e100
)

// enclose rounds the ball of an atom. It returns nil if the numbers are too extreme.
func (r *ballReading) enclose(atom property.Formula) *ball {
	n := len(r.weights)
	b := &ball{atom: atom}
	b.nominal = inputset.Ball{Euclidean: r.norm == property.L2, Centre: make([]float64, n), Axes: make([]float64, n)}
	_, limit := r.limit.Enclose()
	// A point moves by this share of its size as it is rounded, and the centre by no more.
	rounding, flushed := roundoff.Ops2, roundoff.Tiny
	if r.Arithmetic == Float32 {
		rounding, flushed = 0x1p-24+roundoff.Ops2, 0x1p-149
	}
	moved := 0.0 // the sum behind the norm of those moves
	for i, w := range r.weights {
		if w.Sign() == 0 {
			continue
		}
		centre, _ := r.centres[i].Enclose()
		weight, _ := w.Enclose()
		if !(min(weight, limit) > leastInBall && max(weight, limit, math.Abs(centre)) < mostInBall) {
			return nil
		}
		axis := b.nominal.Root(limit / weight)
		b.nominal.Centre[i], b.nominal.Axes[i] = centre, axis
		moved += b.nominal.Power((rounding*math.Abs(centre) + flushed) / axis)
	}
	growth := 1 + rounding + roundoff.Ops4 + 2*b.nominal.Root(moved)
	if !(growth < mostInBall) {
		return nil
	}
	b.outer = b.nominal
	b.outer.Axes = make([]float64, n)
	for i, axis := range b.nominal.Axes {
		b.outer.Axes[i] = axis * growth
	}
	return b
}

// leavesToShape reports whether a formula of Query is a ball that no case needs to state.
func (m *Model) leavesToShape(f property.Formula) bool {
	return m.ball != nil && f == m.ball.atom && !m.restatesBall
}

// rankProducts lists the products that Base must compute: all but those that only its shape needs.
func (m *Model) rankProducts() {
	q := m.Query
	spared := make([]bool, len(q.Products()))
	mark := func(terms []property.Term, value bool) {
		for _, t := range terms {
			if t.Var.IsProduct() {
				spared[t.Var.Index] = value
			}
		}
	}
	if m.ball != nil && m.leavesToShape(m.ball.atom) {
		mark(q.Atom(m.ball.atom).Terms, true)
		for f := range q.Atoms() {
			if f != m.ball.atom && !q.OnInputs(f) {
				mark(q.Atom(f).Terms, false)
			}
		}
		for _, p := range q.Products() {
			mark(p.Left.Terms, false)
			mark(p.Right.Terms, false)
		}
	}
	m.ranks = make([]int, len(spared))
	for i := range spared {
		m.ranks[i] = len(m.products)
		if !spared[i] {
			m.products = append(m.products, i)
		}
	}
}

// Ball returns one that holds the inputs of the networks, joined, in every problem; or nil if there is none.
func (m *Model) Ball() *inputset.Ball {
	if m.ball == nil || len(m.columns) != m.Base.Inputs() {
		return nil
	}
	return &m.ball.outer
}

// Curved reports whether the query reads any product but those of its ball.
func (m *Model) Curved() bool {
	count := len(m.products)
	if m.ball != nil && m.restatesBall {
		for v := range m.Query.Vars(m.ball.atom) {
			if v.IsProduct() {
				count--
			}
		}
	}
	return count > 0
}

// encloseBall adds the box round the ball, if there is one, to what is known of the inputs.
func (s *Set) encloseBall() {
	if s.ball == nil {
		return
	}
	lo, hi := s.ball.outer.Box()
	for i := range s.lo {
		lo[i], hi[i] = max(lo[i], s.lo[i]), min(hi[i], s.hi[i])
	}
	s.lo, s.hi = lo, hi
}

// fitBall gives p its ball, if the query has one. It reports false if that misses the box.
func (p *Problem) fitBall() (meets bool) {
	if p.ball == nil {
		return true
	}
	p.Ball, meets = p.ball.outer.Within(p.Lo, p.Hi)
	return meets
}

// HoldsCentre reports whether the region is plainly inhabited, since it is only a box and a ball that meet.
func (s *Set) HoldsCentre() bool {
	if s.ball == nil || len(s.products) > 0 || !s.plainlyInhabited() {
		return false
	}
	p := s.At(0)
	return len(p.Cases) > 0 && p.inBall(p.InputSet().Centre())
}

// inBall reports whether an input of Base is in the ball, exactly.
func (m *Model) inBall(x []float64) bool {
	inputs := m.Scatter(x)
	at := make(property.Point, len(m.offsets))
	for i, t := range m.Query.Tensors {
		if t.Role == property.Input {
			at[i] = inputs[m.offsets[i]:][:t.Size()]
		}
	}
	return m.Query.Holds(m.ball.atom, at)
}

// retreats are the shares of the way to the centre by which a point is drawn in, until it rounds into the ball.
var retreats = [...]float64{0x1p-40, 0x1p-20, 0x1p-10, 0x1p-3, 1}

// IntoBall takes a point of the inner box whose entries have their element types, and returns one near it that is
// also in the ball, if there is one. It returns nil if it finds none.
func (p *Problem) IntoBall(x []float64) []float64 {
	if p.ball == nil || p.inBall(x) {
		return x
	}
	set := inputset.Whole(p.InnerLo, p.InnerHi, &p.ball.nominal)
	centre, edge := set.Centre(), slices.Clone(x)
	set.Shape.Project(set, edge)
	inside := slices.Clone(x)
	for _, retreat := range retreats {
		for i, axis := range p.ball.nominal.Axes {
			if axis == 0 {
				continue
			}
			v, nearest := edge[i]+retreat*(centre[i]-edge[i]), p.Round(i, centre[i])
			if v > nearest {
				v = p.Floor(i, v)
			} else {
				v = p.Ceil(i, v)
			}
			inside[i] = min(max(v, p.InnerLo[i]), p.InnerHi[i])
		}
		if p.inBall(inside) {
			return inside
		}
	}
	return nil
}
