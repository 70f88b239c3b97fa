package solve

import (
	"context"

	"github.com/lodestar-verifier/lodestar/internal/search"
	"github.com/lodestar-verifier/lodestar/internal/tune"
)

// search alternates branch and bound with attacks, in rounds that grow.
func (j *job) search(ctx context.Context) {
	workers := j.branchers(ctx)
	if workers == nil {
		return
	}
	restarts := j.Restarts
	tree := search.New(j.order(j.net.Free(), j.Seed), workers, j.Memory/2)
	outcome := tree.Run(ctx, 0)
	for round := 0; outcome == search.Paused; round++ {
		size := int64(1) << min(round, 40)
		j.attackRound(ctx, size)
		outcome = tree.Run(ctx, 64*size)
		if tune.Debug > 0 {
			j.result.Margin = tree.Bound()
			j.debug("round %d %+v", round, tree.Stats())
		}
		if outcome == search.Paused && restarts > 0 && round >= 3 {
			j.result.Nodes += tree.Stats().Nodes
			tree = search.New(j.order(j.net.Free(), j.Seed+uint64(restarts)), workers, j.Memory/2)
			restarts--
		}
	}
	j.result.Nodes += tree.Stats().Nodes
	if least := tree.Bound(); least <= 0 {
		j.result.Margin = max(j.result.Margin, least)
	}
	switch outcome {
	case search.Undecided:
		j.result.Doubt = ErrUndecided
	case search.OutOfMemory:
		j.result.Doubt = ErrMemory
	}
}
