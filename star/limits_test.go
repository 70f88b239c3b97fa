package star_test

import (
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/star"
)

func TestReachKeepsToTheLimits(t *testing.T) {
	b := network.NewBuilder(network.Float64)
	net, err := b.Network(b.Add(network.ReLU, b.Input("x", network.Shape{1})))
	if err != nil {
		t.Fatal(err)
	}
	net.Limits = network.Limits{{Lower: -0.5, Upper: 0.5}}
	for upper, refused := range map[float64]bool{0.5: false, 1500: true} {
		box, err := star.Box([]float64{0}, []float64{upper})
		if err != nil {
			t.Fatal(err)
		}
		_, err = star.Image(t.Context(), net, star.Union{box}, star.Options{})
		if refused != (err != nil) || refused && !strings.Contains(err.Error(), "the option Physical") {
			t.Errorf("up to %v: got %v", upper, err)
		}
	}
}
