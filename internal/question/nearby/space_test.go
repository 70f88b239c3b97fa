package nearby

import (
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

func rectifier(shape network.Shape) *network.Network {
	b := network.NewBuilder(network.Float32)
	return fixture.Must(b.Network(b.Add(network.ReLU, b.Input("x", shape))))
}

func TestAPatchDoesNotTakeRowsForChannels(t *testing.T) {
	for _, c := range []struct {
		shape   network.Shape
		refused bool
	}{{network.Shape{8, 8, 4}, true}, {network.Shape{4, 8, 8}, false}, {network.Shape{3, 2, 2}, false}} {
		s := Space{Network: rectifier(c.shape), Perturbation: Perturbation{Patch: 2}}
		err := s.Fit(&dataset.Set{Shape: c.shape, Inputs: make([]float32, c.shape.Size()), Image: true})
		if (err != nil) != c.refused {
			t.Errorf("shape %v: error %v", c.shape, err)
		}
	}
}

func TestABallTooSmallToChangeACategoryIsRefused(t *testing.T) {
	net := rectifier(network.Shape{2})
	net.Names.Features = &feature.Table{Inputs: []feature.Input{
		{Name: "rent", Max: 1, Group: "housing"}, {Name: "own", Max: 1, Group: "housing"},
	}}
	for norm, least := range map[property.Norm]float64{property.LInf: 1, property.L2: 1.42, property.L1: 2} {
		fit := func(epsilon float64) error {
			s := Space{Network: net, Epsilon: epsilon, Perturbation: Perturbation{Norm: norm}}
			return s.Fit(&dataset.Set{Shape: []int{2}, Inputs: []float32{1, 0}})
		}
		if err := fit(least); err != nil {
			t.Errorf("norm %v, epsilon %v: %v", norm, least, err)
		}
		if err := fit(least - 0.01); err == nil || !strings.Contains(err.Error(), "no input can move") {
			t.Errorf("norm %v, epsilon below %v: error %v", norm, least, err)
		}
	}
}
