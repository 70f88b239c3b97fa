package graph

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/network"
)

// This file lowers the elementwise operators that jump. None of them rounds, so an execution adds only the flushing
// of a subnormal argument. The roundings before a step are in the radii of its argument, and so may change its side.

var (
	signJump    = relax.Jump{Below: -1, Above: 1}
	nonzeroJump = relax.Jump{Below: 1, Above: 1}
)

// jumpOf returns a comparison of x and y as a function of x − y.
func jumpOf(op network.Relation) relax.Jump {
	at := func(z float64) float64 {
		if op.Holds(z, 0) {
			return 1
		}
		return 0
	}
	return relax.Jump{Below: at(-1), At: at(0), Above: at(1)}
}

// unbounded returns the stairs of a rounding, with no limits.
func unbounded(r relax.Rounding) relax.Stairs {
	return relax.Stairs{Rounding: r, Min: math.Inf(-1), Max: math.Inf(1)}
}

// stepActivation lowers Sign, Floor, Ceil or Round.
func (l *lowering) stepActivation(op network.Activation, x vector) vector {
	switch op {
	case network.Sign:
		return l.jump(signJump, l.flushed(x))
	case network.Floor:
		return l.stairs(unbounded(relax.Down), l.flushed(x))
	case network.Ceil:
		return l.stairs(unbounded(relax.Up), l.flushed(x))
	}
	return l.stairs(unbounded(relax.Nearest), x)
}

// flushed lets an execution read a subnormal entry of x, or of the two whose difference it is, as zero.
func (l *lowering) flushed(x vector) vector {
	if l.run == nil || l.err != nil || l.grainOf(x.node) > 0 {
		return x
	}
	y := l.blurred(x, x, allowance{absolute: 2 * flush})
	l.nodes[y.node].Flushes = true
	return y
}

// jump emits f(z). A jump of another is one jump, as where Sign(Sign(x) + 0.1) settles a tie.
func (l *lowering) jump(f relax.Jump, z vector) vector {
	if l.err != nil {
		return z
	}
	if from, scale, shift, ok := l.uniform(z.node); ok {
		if inner, ok := l.nodes[from].Func.(relax.Jump); ok {
			then := func(v float64) float64 { return f.Value(scale*v + shift) }
			both := relax.Jump{Below: then(inner.Below), At: then(inner.At), Above: then(inner.Above), Grain: inner.Grain}
			return l.function(both, vector{node: l.nodes[from].Args[0], size: z.size})
		}
	}
	f.Grain = relax.Grain(l.grainOf(z.node))
	return l.function(f, z)
}

// uniform reports whether a node with a grain is scale·x + shift for some node x, with the same two numbers in
// every entry. Any node but a sum is its own x.
func (l *lowering) uniform(node int) (x int, scale, shift float64, ok bool) {
	n := &l.nodes[node]
	if n.Kind != Linear {
		return node, 1, 0, true
	}
	if len(n.Terms) != 1 || n.Terms[0].Matrix != nil || l.grainOf(node) == 0 {
		return 0, 0, 0, false
	}
	scale, sameScale := sole(n.Terms[0].Scale, 1)
	shift, sameShift := sole(n.Bias, 0)
	return n.Terms[0].From, scale, shift, sameScale && sameShift
}

// sole returns the one value of a list, or usual for an empty one, and reports whether there is no other.
func sole(values []float64, usual float64) (_ float64, only bool) {
	if len(values) == 0 {
		return usual, true
	}
	return values[0], slices.Min(values) == slices.Max(values)
}

// stairs emits f(z), or nothing if that is z.
func (l *lowering) stairs(f relax.Stairs, z vector) vector {
	if l.err != nil {
		return z
	}
	grain := l.grainOf(z.node)
	if grain >= 1 && f == unbounded(f.Rounding) {
		return z
	}
	f.Grain, f.Apart = relax.Grain(grain), l.isApart(z.node)
	return l.function(f, z)
}

// isApart reports whether each entry of a node is a function of one input. It only guides the relaxation.
func (l *lowering) isApart(node int) bool {
	n := &l.nodes[node]
	if n.Kind != Linear {
		return n.Kind == Input
	}
	t := n.Terms[0]
	return len(n.Terms) == 1 && (t.Matrix == nil || t.Matrix.Entries() <= n.Size) && l.isApart(t.From)
}

// relation lowers a comparison or a logical operator, on vectors of equal size.
func (l *lowering) relation(op network.Relation, a, b vector) vector {
	if a.isConstant() && b.isConstant() {
		a = l.variable(a)
	}
	if op.IsLogical() {
		return l.logic(op, a, b)
	}
	isNormal := func(v vector) bool {
		return v.isConstant() && !slices.ContainsFunc(v.data, func(c float64) bool { return math.Abs(c) < 2*flush })
	}
	difference := l.combine(1, a, -1, b)
	if !isNormal(a) && !isNormal(b) {
		difference = l.flushed(difference)
	}
	return l.jump(jumpOf(op), difference)
}

// logic emits a logical operator on zeros and ones, from their conjunction relu(a + b − 1).
func (l *lowering) logic(op network.Relation, a, b vector) vector {
	if a.isConstant() {
		a, b = b, a
	}
	var both vector
	if b.isConstant() {
		both = l.scaled(a, b.data, 0)
	} else {
		both = l.function(relax.ReLU{}, l.shifted(l.combine(1, a, 1, b), -1))
	}
	switch op {
	case network.And:
		return both
	case network.Or:
		return l.combine(1, l.combine(1, a, 1, b), -1, both)
	}
	return l.combine(1, l.combine(1, a, 1, b), -2, both)
}

// where emits a where the condition c is 1, and b where it is 0.
func (l *lowering) where(c, a, b vector) vector {
	c = l.variable(c)
	l.setGrain(c.node, 1)
	if !a.isConstant() && !b.isConstant() {
		return l.combine(1, b, 1, l.multiply(c, l.combine(1, a, -1, b)))
	}
	// A constant stays out of the product, in which a huge one would swamp the other value.
	otherwise := l.combine(1, constant(filled(c.size, 1)), -1, c)
	l.setGrain(otherwise.node, 1)
	return l.combine(1, l.multiply(c, a), 1, l.multiply(otherwise, b))
}

// cast lowers a conversion. One between floating-point types does nothing in real arithmetic.
func (l *lowering) cast(to network.Type, x vector) vector {
	isExactly := func(is func(float64) bool) bool {
		return x.isConstant() && x.radius == nil && !slices.ContainsFunc(x.data, func(c float64) bool { return !is(c) })
	}
	switch {
	case to.IsFloat() || l.from == network.Bool || isExactly(func(c float64) bool { return to.Round(c) == c }):
		return x
	case to == network.Bool:
		return l.jump(nonzeroJump, l.flushed(l.variable(x)))
	}
	x = l.variable(x)
	y := l.stairs(unbounded(relax.TowardZero), x)
	if y.node == x.node { // a node of its own, on which the guard can check the type's range
		return l.emit(Node{Kind: Linear, Size: x.size, Terms: []Term{{From: x.node}}})
	}
	return y
}

// wholeQuotient emits a/b for integers, rounded towards zero. With a half added, no quotient is near a step.
func (l *lowering) wholeQuotient(a, b vector) vector {
	if !b.isConstant() {
		return l.fail(a.size, "it divides by an integer that depends on the input")
	}
	sizes, signs := make([]float64, b.size), make([]float64, b.size)
	for i, c := range b.data {
		sizes[i], signs[i] = math.Abs(c), math.Copysign(1, c)
	}
	part := func(x vector) vector {
		return l.stairs(relax.Stairs{Rounding: relax.Down, Max: math.Inf(1)}, l.divide(l.shifted(x, 0.5), constant(sizes)))
	}
	a = l.variable(a)
	return l.scaled(l.combine(1, part(a), -1, part(l.activation(network.Neg, a))), signs, 0)
}

// executedCast allows for the rounding of a large integer that becomes a floating-point number.
func (l *lowering) executedCast(y vector) vector {
	if _, greatest := l.from.Range(); l.run.typ.Round(greatest) == greatest {
		return y
	}
	if y.isConstant() {
		return l.chooses(y, y)
	}
	y = l.blurred(y, y, allowance{relative: gamma(1)})
	l.setGrain(y.node, 1)
	return y
}
