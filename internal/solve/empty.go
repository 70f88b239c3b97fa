package solve

import (
	"context"
	"fmt"

	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/internal/bound/exact"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// EmptyRegion says which of a query's constraints on the inputs clash, or returns "" if it finds no clash.
// It decides linear ones exactly. With products or float32 sums of inputs it verifies the region by itself.
func EmptyRegion(ctx context.Context, set *problem.Set) string {
	clash := exact.Clash(ctx, set)
	if clash != "" || len(set.Query.Products())+len(set.Query.Operations()) == 0 || set.HoldsCentre() {
		return clash
	}
	q, derived := set.Query.Region()
	if len(derived) == 0 {
		return ""
	}
	region, err := problem.NewIn(ctx, set.Networks, q, problem.Real, 1) // operations keep their own allowances
	if err != nil {
		return ""
	}
	c := Defaults()
	c.Threads = 1
	c.Budget.Nodes = emptinessNodes
	if verdict, _ := All(ctx, region, c).Verdict(ctx); verdict != Unsat {
		return ""
	}
	left, relation, right := q.Sides(derived[0])
	return words.Printable(fmt.Sprintf("%.200s %v %.200s and the other constraints on the inputs cannot hold together",
		q.Spell(left), relation, q.Spell(right)))
}
