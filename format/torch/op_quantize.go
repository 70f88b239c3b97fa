package torch

import (
	"strings"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// quantizationNamed looks up an operator of the namespace quantized_decomposed, in which PyTorch exports a
// quantised model.
func quantizationNamed(name string) operator {
	switch name {
	case "quantize_per_tensor", "quantize_per_channel":
		return func(c *call) {
			x := c.tensorOf("self", c.Type)
			c.yield(c.levels(x, c.grid(x)))
		}
	case "dequantize_per_tensor", "dequantize_per_channel":
		return func(c *call) {
			q := c.unconverted("self")
			c.ignore("quant_min", "quant_max")
			c.yield(c.Dequantize(q, c.grid(q).Grid))
		}
	}
	return nil
}

// A grid also has the factor by which PyTorch multiplies, where ONNX divides by the scale.
type grid struct {
	build.Grid
	inverse *tensor
}

// grid returns the call's scale and zero point, shaped for x.
func (c *call) grid(x *tensor) grid {
	scale, zero := "scale", "zero_point"
	if c.has("scales") {
		scale, zero = "scales", "zero_points"
	}
	number, isNumber := c.args[scale].(float64)
	parts := build.Grid{Scale: c.tensorOf(scale, c.Type)}
	if c.has(zero) {
		parts.Zero = c.tensorOf(zero, build.Int32)
	}
	g := grid{Grid: c.GridAlong(parts, x, c.integer("axis", 0), 0)}
	if isNumber && !c.fakes() { // Python inverts it, in float64
		g.inverse = build.Scalar(c.Type, 1/number)
	} else {
		g.inverse = c.Ratio(network.Div, build.Scalar(c.Type, 1), g.Scale)
	}
	return g
}

// fakes reports whether the call quantises and dequantises at once.
func (c *call) fakes() bool { return strings.Contains(c.Op, "fake_quantize") }

func (c *call) levels(x *tensor, g grid) *tensor {
	least, greatest := c.number("quant_min", 0), c.number("quant_max", 0)
	if q := c.OnGrid(x, g.Grid, least, greatest); q != nil {
		return c.Cast(q, x.Type)
	}
	return c.Levels(c.Ratio(network.Mul, x, g.inverse), g.Zero, least, greatest)
}

func fakeQuantize(c *call, x *tensor) *tensor {
	g := c.grid(x)
	return c.Dequantize(c.Cast(c.levels(x, g), build.Int32), g.Grid)
}
