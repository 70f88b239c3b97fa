package build

import (
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// Each operand holds 1, 2, 3 and so on.
func TestMatMulFollowsNumPyWhicheverSideIsConstant(t *testing.T) {
	checkMatMul(t, false)
	checkMatMul(t, true)
}

func checkMatMul(t *testing.T, stacked bool) {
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
			g := NewGraph(Float64, &Budget{Context: t.Context(), Left: 1 << 16}, Dialect{
				StackedWeights: stacked, MaxVariable: 64, MaxConstant: 64, Cost: (*network.Layer).Parameters,
			})
			var inputs []float64
			operand := func(name string, shape network.Shape) *Tensor {
				values := make([]float64, shape.Size())
				for i := range values {
					values[i] = float64(i + 1)
				}
				if name == fixed {
					return ConstantOf(Float64, shape, values...)
				}
				inputs = append(inputs, values...)
				return fixture.Must(g.Input(name, g.Type, shape))
			}
			n := g.Node("MatMul", "y")
			y := n.MatMul(operand("left", c.left), operand("right", c.right))
			if n.Failed() != (c.want == nil) {
				t.Errorf("%v @ %v with %q fixed: error %v", c.left, c.right, fixed, n.Err)
			} else if !n.Failed() {
				got := fixture.Must(g.Layers.Network(y.Layer)).Eval(inputs)
				if !slices.Equal(got, c.want) || !slices.Equal(y.Shape, c.shape) {
					t.Errorf("%v @ %v with %q fixed is %v of shape %v", c.left, c.right, fixed, got, y.Shape)
				}
			}
		}
	}
}
