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
		"no method":        {Search: lodestar.Search{Method: "exact"}},
		"no order":         {Search: lodestar.Search{Order: "dfs"}},
		"negative":         {Threads: -1},
		"lambda":           {Search: lodestar.Search{Lambda: new(math.NaN())}},
		"cooling":          {Search: lodestar.Search{Cooling: 2}},
		"restarts":         {Search: lodestar.Search{Restarts: 1}},
		"splitting":        {Search: lodestar.Search{Method: lodestar.MethodInputs, Bound: lodestar.BoundLP}},
		"trial":            {Search: lodestar.Search{Bound: lodestar.BoundLP, Branch: lodestar.BranchTrial}},
		"method star":      {Search: lodestar.Search{Refinement: new(star.Refinement)}},
		"certificates":     {Proof: io.Discard, Search: lodestar.Search{Method: lodestar.MethodStar}},
		"search tree":      {SaveTree: true, Search: lodestar.Search{Method: lodestar.MethodInterval}},
		"an order applies": {Search: lodestar.Search{Method: lodestar.MethodDeepPoly, Order: lodestar.OrderBFS}},
	} {
		_, late := lodestar.Verify(t.Context(), net, q, o)
		if early := o.Validate(); early == nil || late == nil || early.Error() != late.Error() || !strings.Contains(early.Error(), want) {
			t.Errorf("%s: Validate gives %v, and Verify %v", want, early, late)
		}
	}
}
