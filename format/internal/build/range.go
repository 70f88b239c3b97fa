package build

import (
	"math"
	"math/big"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/network"
)

// Range counts from one constant scalar towards another, in steps of a third.
func (n *Node) Range(from, to, step *Tensor) *Tensor {
	n.requireConstant(from, to, step)
	scalars := from.Shape.Size() == 1 && to.Shape.Size() == 1 && step.Shape.Size() == 1
	n.Require(scalars, "its start, limit and delta must be scalars")
	if n.Failed() {
		return Unknown(true)
	}
	typ := from.Type
	start := from.Value.At(0)
	limit := to.Value.At(0)
	delta := step.Value.At(0)
	count := math.Ceil((limit - start) / delta)
	n.Require(roundoff.Finite(count), "it cannot go from %v to %v in steps of %v", start, limit, delta)
	shape := network.Shape{ClampInt(max(count, 0))}
	if !n.Reserve(shape) {
		return Unknown(true)
	}
	// Runtimes take the difference in the element type, and some the quotient too.
	round := typ.Element().Round
	steps := round(limit-start) / delta
	agree := max(math.Ceil(steps), 0) == float64(shape[0]) && max(math.Ceil(round(steps)), 0) == float64(shape[0])
	if !agree || !alwaysCounts(shape[0], from.spans()[0], to.spans()[0], step.spans()[0]) {
		return n.refuseStep()
	}
	data := make([]float64, shape[0])
	for i := range data {
		data[i] = start
		start = round(start + delta) // runtimes add up the steps
	}
	y := n.computed(typ, shape, data)
	if typ.IsFloat() {
		y.Value.Radius = rangeRadius(y.Value, from.Value, step.Value)
	}
	return y
}

// alwaysCounts reports whether a Range has so many entries in real arithmetic, wherever in their spans
// its operands lie.
func alwaysCounts(count int, start, limit, delta span) bool {
	width := start.hi - start.lo + (limit.hi - limit.lo) + (delta.hi - delta.lo)
	if !roundoff.Finite(width) || delta.lo <= 0 && delta.hi >= 0 {
		return false
	}
	for _, ends := range [][2]float64{{start.lo, limit.hi}, {start.hi, limit.lo}} {
		for _, step := range []float64{delta.lo, delta.hi} {
			steps := new(big.Rat).Sub(exactly(ends[1]), exactly(ends[0]))
			steps.Quo(steps, exactly(step))
			if steps.Cmp(whole(count)) > 0 || count > 0 && steps.Cmp(whole(count-1)) <= 0 {
				return false
			}
		}
	}
	return true
}

// rangeRadius bounds how far each entry i of y is from start + i·delta. It is nil if none is off.
func rangeRadius(y, start, delta network.Tensor) []float64 {
	apply := func(op network.Binary, a, b network.Tensor) network.Tensor {
		t, _ := network.Apply(op, network.Float64, a, b) // a scalar broadcasts to any shape
		return t
	}
	off := network.Tensor{Shape: y.Shape, F64: make([]float64, y.Len())}
	for i := range off.F64 {
		off.F64[i] = float64(i)
	}
	off = apply(network.Sub, apply(network.Add, start, apply(network.Mul, off, delta)), y)
	radius, exact := make([]float64, y.Len()), true
	copy(radius, off.Radius)
	for i, d := range off.F64 {
		radius[i] += math.Abs(d)
		if radius[i] != 0 {
			radius[i] = math.Nextafter(radius[i], math.Inf(1))
			exact = false
		}
	}
	if exact {
		return nil
	}
	return radius
}
