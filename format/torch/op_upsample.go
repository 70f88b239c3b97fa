package torch

import (
	"math/big"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

func upsampleModule(c *call) {
	mode := typed(c, "mode", "nearest")
	if mode != "nearest" && !strings.HasSuffix(mode, "linear") {
		c.Fail("the mode %q is not supported, only nearest and linear ones", mode)
	}
	upsample(c, mode != "nearest", c.flag("recompute_scale_factor", false))
}

// upsample resizes the axes after the batch and the channels. Unless recompute is set, a factor
// places the samples itself, and not through the size that it gives.
func upsample(c *call, linear, recompute bool) {
	x, corners := c.self(), c.flag("align_corners", false)
	axes := x.Rank() - 2
	if axes < 1 {
		c.invalid("self")
		return
	}
	factors := c.factors(axes)
	var sizes []int
	for a, f := range factors {
		sizes = append(sizes, int(min(float64(x.Shape[a+2])*f, network.MaxSize)))
	}
	if factors == nil {
		sizes = c.perAxis("output_size", axes)
	}
	for a := 0; a < axes && !c.Failed(); a++ {
		in, out := x.Shape[a+2], sizes[a]
		factor := 0.0
		if factors != nil && !recompute {
			factor = factors[a]
		}
		switch {
		case out < 1:
			c.invalid("output_size")
		case !linear && (out == in || out == 2*in) && factor != 0 && factor != float64(out/in):
			// Some of PyTorch's kernels then ignore the factor, and others do not.
			c.Fail("PyTorch's result for the factor %v on a size of %d depends on the device; give the size instead",
				factor, in)
		case !linear:
			x = c.Along("Resize", x, a+2, out, nearest(in, out, factor))
		case in != out:
			x = c.resampled("Resize", x, a+2, out, interpolation(in, out, factor, corners))
		}
	}
	c.yield(x)
}

// factors returns a scale factor for each axis, or nil.
func (c *call) factors(axes int) []float64 {
	value := c.take("scale_factors")
	if value == nil {
		return nil
	}
	list, ok := value.([]any)
	if !ok {
		list = slices.Repeat([]any{value}, axes)
	}
	factors := make([]float64, axes)
	for a := range factors {
		if len(list) == axes {
			c.args["factor"] = list[a]
		}
		factors[a] = c.number("factor", 0)
		if !(factors[a] > 0 && factors[a] <= network.MaxSize) {
			c.invalid("scale_factors")
			return nil
		}
	}
	return factors
}

// nearest follows PyTorch in working out positions in float32.
func nearest(in, out int, factor float64) func(i int) int {
	step := float32(in) / float32(out)
	if factor != 0 {
		step = float32(1 / factor)
	}
	return func(i int) int { return min(int(float32(i)*step), in-1) }
}

// interpolation returns the taps of linear resizing.
func interpolation(in, out int, factor float64, corners bool) func(i int) []network.Tap {
	scale := big.NewRat(int64(out), int64(in))
	if factor != 0 {
		scale.SetFloat64(factor)
	}
	return func(i int) []network.Tap {
		at := build.AlignCorners(i, in, out)
		if !corners {
			at = build.HalfPixel(i, scale)
		}
		taps, _ := build.Filter{}.Taps(in, at)
		return taps
	}
}

// maxResampled limits the length of an interpolated axis.
const maxResampled = 1 << 16

// rationalCost is the work of one position in rationals, counted in entries.
const rationalCost = 8

// resampled returns the tensor whose position i along an axis is the weighted sum that taps lists.
func (c *call) resampled(kind string, x *tensor, axis, size int, taps func(i int) []network.Tap) *tensor {
	if size > maxResampled {
		c.Fail("an axis of size %d exceeds the limit of %d for interpolation", size, maxResampled)
	}
	if c.Failed() {
		return x
	}
	c.Spend(rationalCost*size + x.Shape[axis])
	if !c.ReserveFrom(build.With(x.Shape, axis, size), x) {
		return x
	}
	op := network.Resample{Kind: kind, Axis: axis, Taps: make([][]network.Tap, size), Rounded: true}
	for i := range op.Taps {
		op.Taps[i] = taps(i)
	}
	return c.Apply(op, x)
}
