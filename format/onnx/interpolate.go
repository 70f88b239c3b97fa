package onnx

import (
	"math/big"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

func whole(n int) *big.Rat       { return big.NewRat(int64(n), 1) }
func exactly(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }

// rationalTapCost is the work of one tap in rationals, counted in entries of a tensor.
const rationalTapCost = 1 << 10

// interpolate resamples one axis after another.
func (n *node) interpolate(r resizing, x *value, axes []resizedAxis) *value {
	for a, axis := range axes {
		if r.keeps(axis) {
			continue
		}
		filter := build.Filter{ExcludeOutside: r.excludeOutside}
		if r.antialias && axis.scale.Cmp(whole(1)) < 0 {
			filter.Shrink = axis.scale
		}
		if r.mode == "cubic" {
			filter.Cubic = exactly(r.cubicA)
		}
		if !n.Reserve(network.Shape{axis.out, 2 * filter.Radius(), rationalTapCost}) {
			break
		}
		op := network.Resample{Kind: n.op, Axis: a, Taps: make([][]network.Tap, axis.out)}
		for i := range op.Taps {
			taps, rounded := filter.Taps(axis.in, r.coordinate(axis, i))
			op.Taps[i], op.Rounded = taps, op.Rounded || rounded
		}
		x = n.Apply(op, x)
	}
	return x
}

// coordinate is exactly where output position i lies in the input.
func (r resizing) coordinate(a resizedAxis, i int) *big.Rat {
	at, half := build.HalfPixel(i, a.scale), big.NewRat(1, 2)
	switch r.transform {
	case "asymmetric":
		return at.Quo(whole(i), a.scale)
	case "tf_half_pixel_for_nn":
		return at.Add(at, half)
	case "half_pixel_symmetric":
		spare := new(big.Rat).Quo(whole(a.out), a.scale)
		return at.Add(at, spare.Mul(spare.Sub(whole(a.in), spare), half))
	case "tf_crop_and_resize":
		return a.inRegion(i)
	case "align_corners":
		return build.AlignCorners(i, a.in, a.out)
	}
	if r.transform == "pytorch_half_pixel" && a.out == 1 {
		return whole(0)
	}
	return at
}

// inRegion spreads the outputs over the region of interest. It keeps them inside the input, since the
// values outside are replaced anyway.
func (a resizedAxis) inRegion(i int) *big.Rat {
	part := big.NewRat(1, 2)
	start := exactly(a.start)
	at := exactly(a.end)
	if a.out > 1 {
		part.SetFrac64(int64(i), int64(a.out-1))
	}
	at.Add(start, at.Mul(part, at.Sub(at, start)))
	if at.Sign() < 0 {
		return whole(0)
	} else if at.Cmp(whole(1)) > 0 {
		return whole(a.in - 1)
	}
	return at.Mul(at, whole(a.in-1))
}
