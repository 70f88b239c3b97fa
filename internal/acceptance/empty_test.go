package acceptance

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

func TestAnEmptyRegionIsUnsatAndSaysWhy(t *testing.T) {
	const unreachable = "(<= Y[0] -1)"
	manyClauses := strings.Repeat("(or (<= X[0] 0.75) (>= X[0] 0.25))", 40)
	for _, c := range []struct{ conditions, want string }{
		{"(<= 1 X[0] 0) (<= 0 X[1] 1)", "X[0] >= 1 and X[0] <= 0 cannot hold together"},
		{unitSquare + "(> X[1] 1)", "X[1] > 1 and X[1] <= 1"},
		{unitSquare + "(>= (+ X[0] X[1]) 3)", "X[0] + X[1] >= 3, X[0] <= 1 and X[1] <= 1"},
		{unitSquare + "(> (+ X[0] X[1]) 2)", "X[0] + X[1] > 2, X[0] <= 1 and X[1] <= 1"},
		{unitSquare + "(< X[0] X[1]) (< X[1] X[0])", "X[0] < X[1] cannot hold"},
		{unitSquare + "false", "never holds"},
		{unitSquare + "(< (+ X[0] X[1]) 1) (>= (+ X[0] X[1]) 1)", "X[0] + X[1] < 1 and X[0] + X[1] >= 1"},
		{unitSquare + "(or (<= X[0] -1) (and (>= X[1] 2) (>= Y[0] 0)))",
			"every alternative is empty: X[0] >= 0 and X[0] <= -1"},
		{unitSquare + manyClauses + "(or (< X[1] 0) (> X[1] 1))", "every alternative is empty"},
		{unitSquare + "(or (< X[0] 0.1) (> X[0] 0.9)) (or (== X[0] 0.4) (== X[0] 0.6))", "every alternative is empty"},
		{unitSquare + unreachable, ""},
		{unitSquare + unreachable + manyClauses, ""},
		{unitSquare + unreachable + "(>= (+ X[0] X[1]) 2)", ""},
		{unitSquare + "(or (<= X[0] -1) " + unreachable + ")", ""},
		{unitSquare + "(<= Y[0] 0.25) (>= Y[0] 0.5)", ""},
	} {
		conditions, want := c.conditions, c.want
		net, q := onReLU(t, "real", conditions)
		r, err := lodestar.Verify(t.Context(), net, q, lodestar.Options{Threads: 1})
		explained := strings.Contains(r.Empty, want) && (want == "") == (r.Empty == "")
		if err != nil || r.Verdict != lodestar.Unsat || !explained {
			t.Errorf("%s: %v, empty %q, %v; want %q", conditions, r.Verdict, r.Empty, err, want)
		}
		_, err = lodestar.Bounds(t.Context(), net, q, lodestar.BoundsOptions{})
		if want != "" && !errors.Is(err, lodestar.ErrEmptyRegion) {
			t.Errorf("%s: bounds give the error %v", conditions, err)
		}
	}
}

func TestARegionWithNoFloat32IsEmpty(t *testing.T) {
	for _, conditions := range []string{"(< 1 X[0] 1.00000012) (== X[1] 0)", unitSquare + "(>= (+ X[0] X[1]) 2.1)"} {
		net, q := onReLU(t, "float32", conditions)
		if r, err := lodestar.Verify(t.Context(), net, q, lodestar.Options{}); err != nil || r.Empty == "" {
			t.Errorf("%s: %v, empty %q, %v", conditions, r.Verdict, r.Empty, err)
		}
	}
}

func TestARegionThatIsNotLinearCanBeEmpty(t *testing.T) {
	const disc, sum = "(<= (+ (* X[0] X[0]) (* X[1] X[1])) 1)", "(+ X[0] X[1])"
	for _, c := range []struct {
		element, conditions string
		empty               bool
	}{
		{"real", "(<= 0.8 X[0] 1) (<= 0.8 X[1] 1)" + disc, true},
		{"real", "(<= 0.7 X[0] 1) (<= 0.7 X[1] 1)" + disc, false},
		{"float32", unitSquare + "(< " + sum + " 1) (>= " + sum + " 1)", true},
		{"float32", unitSquare + "(<= " + sum + " 1) (>= " + sum + " 1)", false},
	} {
		net, q := onReLU(t, c.element, c.conditions+"(<= Y[0] -1)")
		r, err := lodestar.Verify(t.Context(), net, q, lodestar.Options{})
		if err != nil || r.Verdict != lodestar.Unsat || (r.Empty != "") != c.empty {
			t.Errorf("%s: %v, empty %q, %v", c.conditions, r.Verdict, r.Empty, err)
		}
	}
}

func TestOnlyTheConstraintsThatClashAreNamed(t *testing.T) {
	const inputs = 40
	text := fmt.Sprintf("(declare-network f (declare-input X real [%[1]d]) (declare-output Y real [%[1]d]))", inputs)
	for i := range inputs {
		text += fmt.Sprintf("(assert (<= -9 X[%d] 9)) (assert (<= (+ X[%[1]d] X[%d]) 5))", i, (i+1)%inputs)
	}
	net := fixture.Chain(network.Float32, network.Shape{inputs}, network.ReLU)
	r, err := lodestar.Verify(t.Context(), net, parseQuery(t, text+"(assert (> (+ X[7] X[8]) 5))"), lodestar.Options{})
	if want := "X[7] + X[8] <= 5 and X[7] + X[8] > 5 cannot hold together"; err != nil || r.Empty != want {
		t.Errorf("%v, empty %q, %v", r.Verdict, r.Empty, err)
	}
}
