package acceptance

import (
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

func TestAnArgumentThatIsDroppedMustStillBeDefined(t *testing.T) {
	zero := network.NewTensor(network.Float64, network.Shape{1}, []float64{0})
	apply := func(op network.Op) layerFunc {
		return func(b *network.Builder, x network.Value) network.Value { return b.Add(op, x) }
	}
	for name, drop := range map[string]layerFunc{
		"softmax":     apply(network.Softmax{}),
		"log softmax": apply(network.Softmax{Log: true}),
		"power":       apply(network.Power{}),
		"clip":        apply(network.Clip{}),
		"dense":       apply(fixture.Dense(network.Float64, [][]float64{{0, 0}})),
		"difference":  func(b *network.Builder, x network.Value) network.Value { return b.Add(network.Sub, x, x) },
		"product": func(b *network.Builder, x network.Value) network.Value {
			return b.Add(network.Mul, x, b.Add(network.Constant{Value: zero}))
		},
	} {
		net := built(t, 1, func(b *network.Builder, x network.Value) network.Value {
			return drop(b, b.Add(network.Log, x))
		})
		for lo, want := range map[float64]lodestar.Verdict{-2: lodestar.Unknown, 1: lodestar.Unsat} {
			q := atMost(t, net, []float64{lo}, []float64{lo + 1}, -0.5)
			if got := verifyWithin(t, net, q, lodestar.Options{}).Verdict; got != want {
				t.Errorf("%s from %v: got %v, want %v", name, lo, got, want)
			}
		}
	}
}

// The entries of a unit vector that are not negative add up to at least 1, but those of zero do not.
func TestNormalisingZeroGivesZero(t *testing.T) {
	for _, typ := range []network.Type{network.Float32, network.Float64} {
		for _, p := range []int{1, 2} {
			sum := network.Reduce{Axes: []int{0}}
			net := fixture.Chain(typ, network.Shape{2}, network.ReLU, network.LpNorm{P: p}, sum)
			for lo, want := range map[float64]lodestar.Verdict{-1: lodestar.Sat, 0.5: lodestar.Unsat} {
				q := atMost(t, net, []float64{lo, lo}, []float64{1, 1}, 0.5)
				if got := verifyWithin(t, net, q, lodestar.Options{}).Verdict; got != want {
					t.Errorf("%v, p = %d, from %v: got %v, want %v", typ, p, lo, got, want)
				}
			}
		}
	}
}

// The graph adds a little to each norm, and its bounds must still hold a vector far smaller than that.
func TestNormalisingATinyVectorGivesAUnitOne(t *testing.T) {
	for _, p := range []int{1, 2} {
		net := fixture.Chain(network.Float64, network.Shape{1}, network.LpNorm{P: p})
		q := atMost(t, net, []float64{-2e-22}, []float64{-1e-22}, -0.9)
		if got := verifyWithin(t, net, q, lodestar.Options{}).Verdict; got == lodestar.Unsat {
			t.Errorf("p = %d: the output is proved to stay above -0.9, but it is -1", p)
		}
	}
}

func TestACastOutOfRangeIsNamed(t *testing.T) {
	net := fixture.Chain(network.Float32, network.Shape{1}, network.Cast{To: network.Int8}, network.Cast{To: network.Float32})
	got := verifyWithin(t, net, atMost(t, net, []float64{0}, []float64{300}, -1), lodestar.Options{})
	if got.Verdict != lodestar.Unknown || !strings.Contains(got.Reason, "to int8, which cannot hold it") {
		t.Errorf("got %v, because %s", got.Verdict, got.Reason)
	}
}
