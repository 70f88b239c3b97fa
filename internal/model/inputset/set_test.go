package inputset_test

import (
	"math"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
)

func square(shape inputset.Shape) inputset.Set {
	return inputset.Set{Lo: []float64{-1, -1}, Hi: []float64{1, 1}, Origin: make([]graph.Neuron, 2), Shape: shape}
}

func TestSplitsAndSnapsFollowTheLattice(t *testing.T) {
	s := square(sample.Integers{})
	for _, c := range []struct{ at, below, above float64 }{
		{0, 0, 1}, {0.5, 0, 1}, {-1e-300, -1, 0}, {-2.5, -3, -2}, {0x1p60, 0x1p60, 0x1p60},
	} {
		if below, above := s.Split(0, c.at); below != c.below || above != c.above {
			t.Errorf("a split at %v leaves up to %v and from %v", c.at, below, above)
		}
	}
	if lo, hi := s.Snap(0, -1.5, 2); lo != -1 || hi != 2 {
		t.Errorf("[-1.5, 2] snaps to [%v, %v]", lo, hi)
	}
	if lo, hi := s.Snap(0, 0.2, 0.8); lo <= hi {
		t.Errorf("[0.2, 0.8] snaps to [%v, %v]", lo, hi)
	}
	s.Hi[0] = -1
	if _, divides := s.Middle(0); divides {
		t.Error("a single point divides")
	}
}

func TestLanesAskTheShape(t *testing.T) {
	width := kernel.Width[float64](1)
	for _, c := range []struct {
		shape     inputset.Shape
		least, x0 float64
	}{{nil, -7, -1}, {sample.Ball{Radius: 1}, -5, -0.6}, {sample.Integers{}, -7, -1}} {
		var lanes inputset.Lanes[float64]
		lanes.Load(square(c.shape))
		a, bounds := make([]float64, 2*width), make([]float64, width)
		a[0], a[width] = 3, -4
		lanes.AddLeast(bounds, a, width)
		lanes.Minimise(a, width)
		box := lanes.OverBox(bounds)[0]
		if bounds[0] > c.least || bounds[0] < c.least-1e-9 || math.Abs(box+7) > 1e-9 || math.Abs(a[0]-c.x0) > 1e-9 {
			t.Errorf("%T: the bound is %v at x0 = %v, and %v over the box", c.shape, bounds[0], a[0], box)
		}
	}
}
