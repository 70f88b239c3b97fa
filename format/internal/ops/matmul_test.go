package ops

import (
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

func multiplier(b *network.Builder) Multiplier[network.Value] {
	return Multiplier[network.Value]{
		Apply: b.Add,
		Reshape: func(x network.Value, shape network.Shape) network.Value {
			return b.Add(network.Reshape{Shape: shape}, x)
		},
		Transpose: func(x network.Value) network.Value {
			last := len(b.Shape(x)) - 1
			return b.Add(fixture.Must(network.Transpose(b.Shape(x), append(UpTo(last-1), last, last-1))), x)
		},
		Describe: func(x network.Value) (network.Shape, *network.Tensor) {
			if c, fixed := b.Layer(x).Op.(network.Constant); fixed {
				return b.Shape(x), &c.Value
			}
			return b.Shape(x), nil
		},
	}
}

// Each operand holds 1, 2, 3 and so on.
func TestMatMulFollowsNumPyWhicheverSideIsConstant(t *testing.T) {
	for _, c := range []struct {
		left, right, shape network.Shape
		want               []float64
	}{
		{network.Shape{3}, network.Shape{3}, network.Shape{}, []float64{14}},
		{network.Shape{2}, network.Shape{2, 3}, network.Shape{3}, []float64{9, 12, 15}},
		{network.Shape{3, 2}, network.Shape{2}, network.Shape{3}, []float64{5, 11, 17}},
		{network.Shape{2, 3}, network.Shape{3, 2}, network.Shape{2, 2}, []float64{22, 28, 49, 64}},
		{network.Shape{2}, network.Shape{2, 2, 2}, network.Shape{2, 2}, []float64{7, 10, 19, 22}},
		{network.Shape{2, 2, 2}, network.Shape{2}, network.Shape{2, 2}, []float64{5, 11, 17, 23}},
		{network.Shape{2, 2}, network.Shape{2, 2, 1}, network.Shape{2, 2, 1}, []float64{5, 11, 11, 25}},
		{network.Shape{2, 1, 1, 2}, network.Shape{2, 2, 1}, network.Shape{2, 2, 1, 1}, []float64{5, 11, 11, 25}},
		{left: network.Shape{2, 1}, right: network.Shape{3, 2}},
		{left: network.Shape{2, 1, 1}, right: network.Shape{3, 1, 1}},
	} {
		for _, fixed := range []string{"", "left", "right"} {
			b, inputs := network.NewBuilder(network.Float64), []float64{}
			operand := func(name string, shape network.Shape) network.Value {
				values := make([]float64, shape.Size())
				for i := range values {
					values[i] = float64(i + 1)
				}
				if name == fixed {
					return b.Add(network.Constant{Value: network.NewTensor(network.Float64, shape, values)})
				}
				inputs = append(inputs, values...)
				return b.Input(name, shape)
			}
			y, err := multiplier(b).MatMul(operand("left", c.left), operand("right", c.right))
			if (err != nil) != (c.want == nil) {
				t.Errorf("%v @ %v with %q fixed: error %v", c.left, c.right, fixed, err)
			} else if err == nil {
				if got := fixture.Must(b.Network(y)).Eval(inputs); !slices.Equal(got, c.want) || !slices.Equal(b.Shape(y), c.shape) {
					t.Errorf("%v @ %v with %q fixed is %v of shape %v", c.left, c.right, fixed, got, b.Shape(y))
				}
			}
		}
	}
}
