package onnx

import (
	"math/big"

	"github.com/lodestar-verifier/lodestar/network"
)

// The weights of linear and cubic resizing are computed in rationals, so that each is rounded once.

func whole(n int) *big.Rat         { return big.NewRat(int64(n), 1) }
func exactly(x float64) *big.Rat   { return new(big.Rat).SetFloat64(x) }
func plus(a, b *big.Rat) *big.Rat  { return new(big.Rat).Add(a, b) }
func minus(a, b *big.Rat) *big.Rat { return new(big.Rat).Sub(a, b) }
func times(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }
func over(a, b *big.Rat) *big.Rat  { return new(big.Rat).Quo(a, b) }

// rationalTapCost is the work of one tap in rationals, counted in entries of a tensor.
const rationalTapCost = 1 << 10

// interpolate resamples one axis after another.
func (n *node) interpolate(r resizing, x *value, axes []resizedAxis) *value {
	for a, axis := range axes {
		if r.keeps(axis) {
			continue
		}
		shrink, reach := whole(1), 1.0
		if r.antialias && axis.scale.Cmp(shrink) < 0 {
			shrink = axis.scale
		}
		if r.mode == "cubic" {
			reach = 2
		}
		stretch, _ := shrink.Float64()
		radius := clampInt(reach/stretch) + 1
		if !n.room(network.Shape{axis.out, 2 * radius, rationalTapCost}) {
			break
		}
		op := network.Resample{Kind: n.op, Axis: a, Taps: make([][]network.Tap, axis.out)}
		for i := range op.Taps {
			first, weights := r.weights(axis, r.coordinate(axis, i), shrink, radius)
			for k, w := range weights {
				if weight, exact := w.Float64(); w.Sign() != 0 {
					op.Taps[i], op.Rounded = append(op.Taps[i], network.Tap{From: first + k, Weight: weight}), op.Rounded || !exact
				}
			}
		}
		x = n.apply(op, x)
	}
	return x
}

// coordinate is exactly where output position i lies in the input.
func (r resizing) coordinate(a resizedAxis, i int) *big.Rat {
	half, last := big.NewRat(1, 2), whole(a.in-1)
	centre := over(plus(whole(i), half), a.scale)
	switch r.transform {
	case "asymmetric":
		return over(whole(i), a.scale)
	case "tf_half_pixel_for_nn":
		return centre
	case "half_pixel_symmetric":
		centre = plus(centre, times(half, minus(whole(a.in), over(whole(a.out), a.scale))))
	case "tf_crop_and_resize":
		part := half
		if a.out > 1 {
			part = over(whole(i), whole(a.out-1))
		}
		at := times(last, plus(exactly(a.start), times(part, minus(exactly(a.end), exactly(a.start)))))
		if at.Sign() < 0 { // outside the input, where the value is replaced anyway
			return whole(0)
		} else if at.Cmp(last) > 0 {
			return last
		}
		return at
	case "align_corners":
		return over(times(whole(i), last), whole(max(a.out-1, 1)))
	}
	if r.transform == "pytorch_half_pixel" && a.out == 1 {
		return whole(0)
	}
	return minus(centre, half)
}

// weights returns the weights of the input positions from first on, for a sample at a coordinate.
// They sum to one. Positions beyond the input count as its edge, unless they are excluded.
func (r resizing) weights(a resizedAxis, at, shrink *big.Rat, radius int) (first int, weights []*big.Rat) {
	middle := int(new(big.Int).Div(at.Num(), at.Denom()).Int64())
	inside := func(p int) int { return min(max(p, 0), a.in-1) }
	first, total := inside(middle-radius+1), whole(0)
	for range inside(middle+radius) - first + 1 {
		weights = append(weights, whole(0))
	}
	for p := middle - radius + 1; p <= middle+radius; p++ {
		if p == inside(p) || !r.excludeOutside {
			distance := times(minus(whole(p), at), shrink)
			w := r.filter(distance.Abs(distance))
			weights[inside(p)-first], total = plus(weights[inside(p)-first], w), plus(total, w)
		}
	}
	if total.Sign() == 0 { // all that has weight was excluded
		return inside(middle), []*big.Rat{whole(1)}
	}
	for k, w := range weights {
		weights[k] = over(w, total)
	}
	return first, weights
}

// filter is the weight of a sample at distance d: a triangle, or Keys' cubic.
func (r resizing) filter(d *big.Rat) *big.Rat {
	one, a := whole(1), exactly(r.cubicA)
	near := d.Cmp(one) <= 0
	switch {
	case r.mode != "cubic" && near:
		return minus(one, d)
	case r.mode != "cubic" || d.Cmp(whole(2)) >= 0:
		return whole(0)
	case near:
		return plus(one, times(times(d, d), minus(times(plus(a, whole(2)), d), plus(a, whole(3)))))
	}
	far := minus(d, whole(2))
	return times(times(a, minus(d, one)), times(far, far))
}
