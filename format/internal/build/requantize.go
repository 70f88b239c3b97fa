package build

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// Quantisers put a QuantizeLinear after every operator, even one that only moves or picks values that are on its grid
// already. It changes nothing, but bounds would have to let it round either way. So the integers are moved instead.

// A levelled tells that the entries of a tensor are integers of up to 16 bits, dequantised on one grid.
type levelled struct {
	scale, zero float64
	typ         Type
	integers    *Tensor             // nil until they are needed
	compute     func(*Node) *Tensor // adds their layers
}

// A scale between this number and its inverse neither underflows nor overflows in float32, whatever the level.
const leastScale = 0x1p-60

// numbers returns the scale and the zero point of a grid that has one of each, and from which every level can be
// recovered: the roundings of a product and a quotient in float32 move it by far less than a half.
func (g Grid) numbers() (scale, zero float64, ok bool) {
	isNumber := func(t *Tensor) bool { return t.IsExact() && !t.IsUnknown && t.Shape.Size() == 1 }
	if !isNumber(g.Scale) || g.Scale.Type == Float16 || g.Zero != nil && !isNumber(g.Zero) {
		return 0, 0, false
	}
	scale = g.Scale.Value.At(0)
	if g.Zero != nil {
		zero = g.Zero.Value.At(0)
	}
	whole := zero == math.Trunc(zero) && math.Abs(zero) <= math.MaxUint16
	return scale, zero, whole && leastScale <= scale && scale <= 1/leastScale
}

// levelledOn returns what is known of q once it is dequantised on a grid, or nil.
func levelledOn(q *Tensor, g Grid) *levelled {
	scale, zero, ok := g.numbers()
	if !ok || !q.IsVariable() || q.Type.IsFloat() || q.Type.Width() > 2 {
		return nil
	}
	return &levelled{scale: scale, zero: zero, typ: q.Type, integers: q}
}

// levelledAfter returns what is known of the result of op, or nil.
func levelledAfter(op network.Op, args []*Tensor) *levelled {
	first := args[0].levels
	if first == nil || !onlyPicks(op) {
		return nil
	}
	differs := func(a *Tensor) bool {
		return a.levels == nil || a.levels.scale != first.scale || a.levels.zero != first.zero || a.levels.typ != first.typ
	}
	if slices.ContainsFunc(args, differs) {
		return nil
	}
	args = slices.Clone(args)
	compute := func(n *Node) *Tensor {
		integers := make([]*Tensor, len(args))
		for i, a := range args {
			integers[i] = n.integersOf(a.levels)
		}
		return n.Apply(op, integers...)
	}
	return &levelled{scale: first.scale, zero: first.zero, typ: first.typ, compute: compute}
}

// onlyPicks reports whether each result of op is an entry of its arguments, and the same one on any grid.
func onlyPicks(op network.Op) bool {
	switch op := op.(type) {
	case network.Reshape, network.MaxPool:
		return true
	case network.Select:
		return !slices.ContainsFunc(op.Index, func(i int32) bool { return i < 0 })
	}
	return false
}

func (n *Node) integersOf(l *levelled) *Tensor {
	if l.integers == nil {
		l.integers = l.compute(n)
	}
	return l.integers
}

// OnGrid returns the integers from least to greatest for which x stands on a grid, if it was dequantised on the same
// one and has only been moved since. Otherwise it returns nil.
func (n *Node) OnGrid(x *Tensor, g Grid, least, greatest float64) *Tensor {
	scale, zero, ok := g.numbers()
	if !ok || n.Failed() || x.levels == nil || x.levels.scale != scale || x.levels.zero != zero {
		return nil
	}
	lo, hi := x.levels.typ.OfLayer().Range()
	if lo < least || hi > greatest || g.Scale.Rank() > x.Rank() {
		return nil
	}
	return n.integersOf(x.levels)
}
