package objective

import (
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

func TestParse(t *testing.T) {
	net := fixture.Chain(network.Float32, network.Shape{2}, network.ReLU)
	net.Names = network.Names{Columns: []string{"gap", "net-debt"}, Classes: []string{"go", "stop"}}
	at := property.Point{{2, -3}, {5, 0.5}}
	for text, want := range map[string]string{
		"go - stop - 1":                  "3.5",
		"-gap^2 + 1e-1*|net-debt|/-3":    "-3.9",
		"(X_0 + X_1) * -Y_0 / 3":         "5/3",
		"max(gap, 1) - min(1, go, stop)": "1.5",
		"abs(X_1)^3":                     "27",
	} {
		if e, err := Parse(text, net); err != nil || e.At(at).String() != want {
			t.Errorf("%s is %v, %v; want %s", text, e.At(at), err, want)
		}
	}
	for text, want := range map[string]string{
		"":            "ends too soon",
		"(- Y_0 Y_1)": "an operator between",
		"2 gap":       "an operator between",
		"Y_2":         "not an input or an output",
		"go / gap":    "divisor",
		"go ^ 0.5":    "exponent",
		"sin(go)":     "not a function",

		strings.Repeat("(", 200):                                    "deeper",
		strings.Repeat("abs(", 40) + "go" + strings.Repeat(")", 40): "operations",
	} {
		if _, err := Parse(text, net); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s: got %v, want %q", text, err, want)
		}
	}
}
