package build

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bound/domain"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// Runtimes give −π for y = −0 and a negative x, and a region that starts at 0 holds −0.
func TestAtan2InFloat32CoversANegativeZero(t *testing.T) {
	for _, c := range []struct {
		name  string
		lower func(...graph.Source) (*graph.Graph, error)
		from  float64 // the least y
		below bool    // the angle may be −π
	}{
		{"float32", graph.LowerFloat32, 0, true},
		{"float32, off the axis", graph.LowerFloat32, 1e-6, false},
		{"real", graph.Lower, 0, false},
	} {
		n, y := testNode(t.Context())
		angle := n.Atan2(y, n.WithScalar(network.Sub, y, 1))
		if n.Failed() {
			t.Fatal(n.Err)
		}
		g := fixture.Must(c.lower(graph.Source{Network: fixture.Must(n.Layers.Network(angle.Layer))}))
		lo, hi := slices.Repeat([]float64{c.from}, 4), slices.Repeat([]float64{0.01}, 4)
		hull := fixture.Must(domain.Config{Kind: domain.Interval}.Pass(t.Context(), g, layered.Compile(g), lo, hi))
		if least := hull.Lo[0]; c.below && least > -math.Pi || !c.below && least < 3 {
			t.Errorf("%s: the angle is said to be at least %v", c.name, least)
		}
	}
}

func TestAtan2KeepsTheSignOfAZero(t *testing.T) {
	ys := []float64{math.Copysign(0, -1), 0, -0.5, 0.5}
	for _, x := range []float64{-1, 1} {
		n, y := testNode(t.Context())
		layered := n.Atan2(y, Scalar(Float32, x))
		folded := n.Atan2(ConstantOf(Float32, y.Shape, ys...), Scalar(Float32, x))
		if n.Failed() {
			t.Fatal(n.Err)
		}
		for i, got := range fixture.Must(n.Layers.Network(layered.Layer)).Eval(ys) {
			want := math.Atan2(ys[i], x)
			if math.Abs(got-want) > 1e-6 || math.Abs(folded.Value.At(i)-want) > 1e-6 {
				t.Errorf("atan2(%v, %v) is %v, or folded %v; want %v", ys[i], x, got, folded.Value.At(i), want)
			}
		}
	}
}

func TestAConstantThatItsTypeCannotHoldIsNamed(t *testing.T) {
	n, _ := testNode(t.Context())
	n.Cast(Scalar(Float32, 300), Int8)
	if n.Err == nil || !strings.Contains(n.Err.Error(), "comes to 300, which int8 cannot hold") {
		t.Errorf("the error is %v", n.Err)
	}
}
