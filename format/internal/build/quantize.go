package build

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// A Grid is how integers stand for numbers: q is (q − Zero)·Scale. Both broadcast to the tensor.
type Grid struct {
	Scale *Tensor
	Zero  *Tensor // nil for zero
}

// GridAlong shapes a grid for x. Its parts are scalars, or have an entry for each position along an axis, or else one
// for each block of so many positions and the rank of x.
func (n *Node) GridAlong(g Grid, x *Tensor, axis, block int) Grid {
	fit := func(part *Tensor) *Tensor {
		switch {
		case part == nil || n.Failed():
			return part
		case part.Shape.Size() == 1:
			return n.Reshape(part, network.Shape{})
		}
		a := n.Axis(axis, x.Rank())
		if n.Failed() {
			return part
		}
		want := network.Shape{x.Shape[a]}
		if block > 0 {
			want = With(x.Shape, a, (x.Shape[a]+block-1)/block)
		}
		n.Require(slices.Equal(part.Shape, want), "its scale or zero point has shape %v, not %v", part.Shape, want)
		if block > 0 {
			return n.Along(n.Op, part, a, x.Shape[a], func(i int) int { return i / block })
		}
		return n.Reshape(part, slices.Concat(want, slices.Repeat([]int{1}, x.Rank()-a-1)))
	}
	return Grid{fit(g.Scale), fit(g.Zero)}
}

// Quantize returns the integers of a type that are nearest to x on a grid.
func (n *Node) Quantize(x *Tensor, g Grid, to Type) *Tensor {
	n.Require(g.Scale.Type.IsFloat(), "its scale is %v, not floating-point", g.Scale.Type)
	if x.levels != nil && x.levels.typ == to {
		if q := n.OnGrid(x, g, math.Inf(-1), math.Inf(1)); q != nil {
			return q
		}
	}
	return n.Saturate(n.Ratio(network.Div, n.Cast(x, g.Scale.Type), g.Scale), g.Zero, to)
}

// Ratio multiplies or divides x by a scale, before it is rounded to a whole number. Stored weights are quantised
// once and for all, so for them the result is what their own type gives, whatever real arithmetic would.
func (n *Node) Ratio(op network.Binary, x, scale *Tensor) *Tensor {
	y := n.Apply(op, x, scale)
	if x.IsExact() && y.IsConstant && !n.Failed() {
		return Constant(y.Type, network.Tensor{Shape: y.Shape, F32: y.Value.F32, F64: y.Value.F64})
	}
	return y
}

// Saturate rounds x, adds a zero point that may be nil, and keeps the result within an integer type of up to 16 bits.
func (n *Node) Saturate(x, zero *Tensor, to Type) *Tensor {
	if !to.IsComputable() || to.IsFloat() || to == Bool || to.Width() > 2 {
		return n.Refuse("%s to %v", n.Op, to)
	}
	least, greatest := to.OfLayer().Range()
	return n.Cast(n.Levels(x, zero, least, greatest), to)
}

// Levels is [Node.Saturate] between two limits. Its result is floating-point.
func (n *Node) Levels(x, zero *Tensor, least, greatest float64) *Tensor {
	if x.Type == Float16 { // which does not hold every level
		x = n.Cast(x, Float32)
	}
	if zero == nil {
		zero = Scalar(x.Type, 0)
	}
	zero = n.Cast(zero, x.Type)
	zeros := zero.Value.Float64s()
	if !x.IsConstant && zero.IsExact() && len(zeros) > 0 && slices.Min(zeros) == slices.Max(zeros) {
		offset := math.Round(zeros[0])
		return n.offset(network.Add, n.Apply(network.Quantize{Min: least - offset, Max: greatest - offset}, x), zero)
	}
	return n.Apply(network.Clip{Min: least, Max: greatest}, n.offset(network.Add, n.Step(network.Round, x), zero))
}

// offset adds or subtracts a zero point, unless that is nil or zero.
func (n *Node) offset(op network.Binary, x, zero *Tensor) *Tensor {
	shifts := func(z float64) bool { return z != 0 }
	if zero == nil || zero.IsExact() && !slices.ContainsFunc(zero.Value.Float64s(), shifts) {
		return x
	}
	return n.Apply(op, x, n.Cast(zero, x.Type))
}

// Centred returns q less its zero point, which may be nil, as int32.
func (n *Node) Centred(q, zero *Tensor) *Tensor {
	n.Require(!q.Type.IsFloat(), "its input is %v, not integer", q.Type)
	return n.offset(network.Sub, n.Cast(q, Int32), zero)
}

// Dequantize returns the numbers for which integers stand, in the type of the scale.
func (n *Node) Dequantize(q *Tensor, g Grid) *Tensor {
	n.Require(g.Scale.Type.IsFloat(), "its scale is %v, not floating-point", g.Scale.Type)
	levels := levelledOn(q, g)
	if q.Type.Width() > 2 || g.Scale.Type == Float16 {
		q, g.Zero = n.Centred(q, g.Zero), nil
	}
	x := n.Apply(network.Mul, n.offset(network.Sub, n.Cast(q, g.Scale.Type), g.Zero), g.Scale)
	x.levels = levels
	return x
}

// Requantize puts sums of products of integers on a grid, given the scales of their two factors.
func (n *Node) Requantize(sums, left, right *Tensor, g Grid, to Type) *Tensor {
	inFloat := func(x *Tensor) *Tensor { return n.Cast(x, Float32) }
	factor := n.Apply(network.Div, n.Apply(network.Mul, inFloat(left), inFloat(right)), inFloat(g.Scale))
	return n.Saturate(n.Apply(network.Mul, inFloat(sums), factor), g.Zero, to)
}

// FittedGrid returns the grid of uint8 that spans zero and all entries of x.
func (n *Node) FittedGrid(x *Tensor) Grid {
	all, zero := UpTo(x.Rank()), Scalar(x.Type, 0)
	lo := n.Apply(network.Min, n.Reduce(network.Reduce{With: network.Min, Axes: all}, x), zero)
	hi := n.Apply(network.Max, n.Reduce(network.Reduce{With: network.Max, Axes: all}, x), zero)
	width := n.Apply(network.Sub, hi, lo)
	scale := n.WithScalar(network.Div, width, math.MaxUint8)
	scale = n.Apply(network.Add, scale, n.Cast(n.Compare(network.Equal, width, zero), x.Type)) // 1 if x is all zeros
	return Grid{scale, n.Quantize(n.Apply(network.Neg, lo), Grid{Scale: scale}, Uint8)}
}
