package acceptance

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
)

// verifyAssertions verifies VNN-LIB assertions about net by default, but with no attack, so that a false proof shows.
func verifyAssertions(t *testing.T, net *nn.Network, assertions ...string) lodestar.Result {
	t.Helper()
	var text strings.Builder
	for i := range net.Inputs() {
		fmt.Fprintf(&text, "(declare-const X_%d Real)", i)
	}
	for j := range net.Size(net.Out[0]) {
		fmt.Fprintf(&text, "(declare-const Y_%d Real)", j)
	}
	for _, a := range assertions {
		fmt.Fprintf(&text, "(assert %s)", a)
	}
	var o lodestar.Options
	o.Threads, o.NoAttack = 1, true
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	result, err := lodestar.Verify(ctx, net, fixture.Must(vnnlib.Read(strings.NewReader(text.String()))), o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestAnExecutionThatBreaksThePropertyIsNotClaimed(t *testing.T) {
	for name, c := range map[string]struct {
		net        *nn.Network
		assertions []string
	}{
		"the float64 nearest to an end is past it": {
			fixture.Chain(nn.Float64, nn.Shape{1}, nn.ReLU),
			[]string{"(>= X_0 0.05)", "(<= X_0 0.1)", "(>= Y_0 0.100000000000000001)"},
		},
		"the float16 nearest to an end is past it": {
			fixture.Chain(nn.Float16, nn.Shape{1}, nn.Cast{To: nn.Float32}, nn.ReLU),
			[]string{"(>= X_0 0.3)", "(<= X_0 0.3)", "(>= Y_0 0.30004)"},
		},
	} {
		r := verifyAssertions(t, c.net, c.assertions...)
		if r.Verdict != lodestar.Sat && (r.Verdict != lodestar.Unsat || r.Arithmetic != lodestar.ArithmeticReal) {
			t.Errorf("%s: got %v in %s, want sat, or unsat in real arithmetic", name, r.Verdict, r.Arithmetic)
		}
	}
}

func TestACastOfTheInputRounds(t *testing.T) {
	net := fixture.Chain(nn.Float64, nn.Shape{1}, nn.Cast{To: nn.Float32}, nn.ReLU)
	q := fixture.Must(vnnlib.Read(strings.NewReader(`(declare-const X_0 Real) (declare-const Y_0 Real)
		(assert (>= X_0 1)) (assert (<= X_0 2)) (assert (>= (- Y_0 X_0) 1e-9))`)))
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	r, err := lodestar.Verify(ctx, net, q, lodestar.Options{Arithmetic: lodestar.ArithmeticFloat32})
	if err == nil || !strings.Contains(err.Error(), "float64, not in float32") {
		t.Errorf("got %v in %s and the error %v, want a refusal", r.Verdict, r.Arithmetic, err)
	}
}

// The output is infinite only where x₀·x₁ is above 3.4.
func TestAnOverflowCountsOnlyInsideTheRegion(t *testing.T) {
	b := nn.NewBuilder(nn.Float32)
	x := b.Input("x", nn.Shape{1, 2})
	product := b.Add(nn.Reduce{With: nn.Mul, Axes: []int{1}, KeepDims: true}, x)
	net := fixture.Must(b.Network(b.Add(fixture.Dense(nn.Float32, [][]float64{{1e38, 0}}), product)))
	for limit, want := range map[string]lodestar.Verdict{"2": lodestar.Unsat, "8": lodestar.Unknown} {
		r := verifyAssertions(t, net, "(>= X_0 1)", "(<= X_0 4)", "(>= X_1 1)", "(<= X_1 4)",
			"(<= (* X_0 X_1) "+limit+")", "(<= Y_0 -1e39)")
		if r.Verdict != want {
			t.Errorf("with the product up to %s: got %v (%s), want %v", limit, r.Verdict, r.Reason, want)
		}
	}
}
