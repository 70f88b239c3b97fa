package acceptance

import (
	"io"
	"math"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/star"
)

func TestValidateForetellsVerify(t *testing.T) {
	net, q := strays(perceptron(2, 4, 2), 1, 1, 0.1, 1)
	for want, o := range map[string]lodestar.Options{
		"no method":        {Method: "exact"},
		"no order":         {Order: "dfs"},
		"negative":         {Threads: -1},
		"lambda":           {Lambda: new(math.NaN())},
		"cooling":          {Cooling: 2},
		"restarts":         {Restarts: 1},
		"splitting":        {Method: lodestar.MethodInputs, Bound: lodestar.BoundLP},
		"trial":            {Bound: lodestar.BoundLP, Branch: lodestar.BranchTrial},
		"method star":      {Refinement: new(star.Refinement)},
		"certificates":     {Method: lodestar.MethodStar, Proof: io.Discard},
		"search tree":      {Method: lodestar.MethodInterval, SaveTree: true},
		"an order applies": {Method: lodestar.MethodDeepPoly, Order: lodestar.OrderBFS},
	} {
		_, late := lodestar.Verify(t.Context(), net, q, o)
		if early := o.Validate(); early == nil || late == nil || early.Error() != late.Error() || !strings.Contains(early.Error(), want) {
			t.Errorf("%s: Validate gives %v, and Verify %v", want, early, late)
		}
	}
}
