package solve

import (
	"context"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/bound/stars"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve/option"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

func TestDomains(t *testing.T) {
	// Y_0 = |x| on [−1, 1], whose least value takes a lower line from each ReLU, and Y_1 = relu(x) − relu(2x)/2 = 0.
	first, second := [][]float64{{1, 0}, {-1, 0}, {2, 0}}, [][]float64{{1, 1, 0, 0}, {1, 0, -0.5, 0}}
	net := fixture.Chain(network.Float64, network.Shape{1, 1}, fixture.Dense(network.Float64, first), network.ReLU, fixture.Dense(network.Float64, second))
	whole, complete := &stars.Refinement{Level: stars.Whole}, &stars.Refinement{Level: 1}
	for _, c := range []struct {
		option.Search
		condition string
		doubt     error
		sat       bool
	}{
		{option.Search{Method: option.MethodInterval}, "(>= Y_0 2.1)", nil, false},
		{option.Search{Method: option.MethodInterval}, "(>= Y_0 1.1)", errLoose, false},
		{option.Search{Method: option.MethodZonotope}, "(>= Y_0 1.1)", nil, false},
		{option.Search{Method: option.MethodDeepPoly}, "(>= Y_0 1.1)", nil, false},
		{option.Search{Method: option.MethodDeepPoly}, "(>= Y_0 0.9)", errLoose, false},
		{option.Search{Method: option.MethodDeepPoly}, "(or (>= Y_0 1.1) (>= Y_1 0.1))", errLoose, false},
		{option.Search{Method: option.MethodDeepPoly}, "(and (>= Y_0 1.1) (>= Y_1 0.1))", nil, false},
		{option.Search{Method: option.MethodStar, Refinement: whole}, "(>= Y_0 0.9)", nil, true},
		{option.Search{Method: option.MethodStar, Refinement: whole}, "(>= Y_1 0.1)", errRough, false},
		{option.Search{Method: option.MethodStar, Refinement: complete}, "(>= Y_1 0.1)", nil, false},
		{option.Search{Method: option.MethodStar}, "(>= Y_1 0.1)", nil, false},
		{option.Search{Method: option.MethodStar}, "(< Y_0 0)", nil, false},
	} {
		q := fixture.Must(vnnlib.Read(strings.NewReader(`(declare-const X_0 Real) (declare-const Y_0 Real) (declare-const Y_1 Real)
			(assert (>= X_0 -1)) (assert (<= X_0 1)) (assert ` + c.condition + ")")))
		set := fixture.Must(problem.New(t.Context(), []*network.Network{net}, q))
		config := oneThread()
		config.Search = c.Search
		got := All(t.Context(), set, config)
		if (got.Witness != nil) != c.sat || !c.sat && (got.Doubt != c.doubt || proved(got) != (c.doubt == nil)) {
			t.Errorf("%+v: got %+v", c, got)
		}
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		if got := All(ended, set, config); got.Doubt != context.Canceled {
			t.Errorf("%+v, out of time: got %+v", c, got)
		}
	}
}
