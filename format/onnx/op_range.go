package onnx

import (
	"math"
	"math/big"

	"github.com/lodestar-verifier/lodestar/network"
)

func rangeNode(n *node) *value {
	typ := n.in[0].typ
	start, limit, delta := n.number("start", 0, 0), n.number("limit", 1, 0), n.number("delta", 2, 1)
	count := math.Ceil((limit - start) / delta)
	if !n.require(count-count == 0, "it cannot go from %v to %v in steps of %v", start, limit, delta) {
		return nil
	}
	shape := network.Shape{clampInt(max(count, 0))}
	if !n.room(shape) {
		return nil
	}
	// Runtimes take the difference in the element type, and some the quotient too.
	round := typ.element().Round
	steps := round(limit-start) / delta
	agree := max(math.Ceil(steps), 0) == float64(shape[0]) && max(math.Ceil(round(steps)), 0) == float64(shape[0])
	if !agree || !alwaysCounts(shape[0], n.in[0].spans()[0], n.in[1].spans()[0], n.in[2].spans()[0]) {
		return n.refuseStep()
	}
	data := make([]float64, shape[0])
	for i := range data {
		data[i], start = start, round(start+delta) // runtimes add up the steps
	}
	y := n.computed(typ, shape, data)
	if typ.isFloat() {
		y.tensor.Radius = rangeRadius(y.tensor, n.in[0].tensor, n.in[2].tensor)
	}
	return y
}

// alwaysCounts reports whether a Range has so many entries in real arithmetic, wherever in their spans
// its operands lie.
func alwaysCounts(count int, start, limit, delta span) bool {
	width := start.hi - start.lo + (limit.hi - limit.lo) + (delta.hi - delta.lo)
	if width-width != 0 || delta.lo <= 0 && delta.hi >= 0 {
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
		if radius[i] += math.Abs(d); radius[i] != 0 {
			radius[i], exact = math.Nextafter(radius[i], math.Inf(1)), false
		}
	}
	if exact {
		return nil
	}
	return radius
}
