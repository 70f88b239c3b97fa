package attack_test

import (
	"math"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// disc is the unit ball of the 2-norm in two inputs. An attack asks it only to project.
type disc struct{ inputset.Shape }

func (disc) FillsBox() bool { return false }

func (disc) Project(_ inputset.Set, x []float64) {
	length := max(1, math.Hypot(x[0], x[1]))
	x[0], x[1] = x[0]/length, x[1]/length
}

// The least value of 3 + x + y is 1 on the square, at a corner, and 3 − √2 on the disc.
func TestAttackFindsTheLeastValueInItsInputSet(t *testing.T) {
	b := network.NewBuilder(network.Float32)
	sum := network.Dense{
		Weight: network.Tensor{Shape: network.Shape{1, 2}, F32: []float32{1, 1}},
		Bias:   network.Tensor{Shape: network.Shape{1}, F32: []float32{3}},
	}
	net := fixture.Must(b.Network(b.Add(sum, b.Input("x", network.Shape{1, 2}))))
	g := fixture.Must(graph.Lower(graph.Source{Network: net}))
	for shape, want := range map[inputset.Shape]float64{nil: 1, disc{}: 3 - math.Sqrt2} {
		compiled := layered.Compile(g)
		compiled.Shape = shape
		r := compiled.Over([]float64{-1, -1}, []float64{1, 1})
		corner := attack.Point{X: []float64{-1, -1}} // a start outside the disc must not count
		for _, from := range [][]attack.Point{nil, {corner}} {
			plan := attack.Plan{Lanes: 8, Steps: 20, First: 0.5, Last: 0.05, Fresh: true, From: from}
			got := attack.New(1, 1).Run(t.Context(), r.Region, [][]int{{0}}, []int{0}, plan)
			if math.Abs(got.Margin-want) > 1e-3 || math.Abs(3+got.X[0]+got.X[1]-want) > 1e-3 {
				t.Errorf("in %T, the best point is %v with %v, but the least value is %v", shape, got.X, got.Margin, want)
			}
		}
	}
}
