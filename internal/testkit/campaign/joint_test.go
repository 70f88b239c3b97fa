package campaign

import (
	"context"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/lpsplit"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	nn "github.com/lodestar-verifier/lodestar/network"
)

// chorded is a wide layer of ReLUs, or two, so that many chords hold a program's optimum up.
func chorded(m *maker, in *instance) (*site, trap) {
	if m.chance(3) {
		m.typ, in.arithmetic = nn.Float32, problem.Float32
	}
	in.name = "chorded"
	s := m.site(2 + m.IntN(5))
	s.features = m.rectified(s.features, pick(m, 4, 8, 12, 40))
	if m.chance(3) {
		s.features = m.rectified(s.features, 4)
	}
	return s, m.trapOf("corner")
}

// jointly grows a short tree of linear programs whose chords are bounded jointly from the first.
func jointly(ctx context.Context, set *problem.Set, _ turn) solve.Result {
	return growFolded(ctx, set, maxNodes, func(goal *branch.Goal) bab.Brancher {
		goal.Tuning = branch.DefaultTuning()
		goal.Tuning.PlainPrograms, goal.Tuning.FlatDive = 0, maxNodes
		return lpsplit.NewLearner(goal)
	})
}

func TestPlantedUnderManyChords(t *testing.T) { hunt(t, 100, chorded, method{"joint chords", jointly}) }

func init() {
	mutate("joint phases", TestPlantedUnderManyChords, 4,
		replace("for j := first; j < all; j++ {", "for j := first + 1; j < all; j++ {"))
	mutate("joint prices", TestPlantedUnderManyChords, 10, replace("g.prices, group.share)", "g.prices, -group.share)"))
	mutate("joint slack", TestPlantedUnderManyChords, 2, replace("middle - 2*r.Slack[j] -", "middle + 4*r.Slack[j] -"))
}
