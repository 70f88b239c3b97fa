package campaign

import (
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve/option"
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

func TestPlantedUnderManyChords(t *testing.T) {
	hunt(t, 100, chorded, searching(brancher{"learner", option.MethodBaB, option.BoundLP, ""})[0])
}

func init() {
	mutate("joint phases", TestPlantedUnderManyChords, 0,
		replace("for j := first; j < all; j++ {", "for j := first + 1; j < all; j++ {"))
	mutate("joint prices", TestPlantedUnderManyChords, 0, replace("g.prices, group.share)", "g.prices, -group.share)"))
	mutate("joint slack", TestPlantedUnderManyChords, 0, replace("middle - 2*r.Slack[j] -", "middle + 4*r.Slack[j] -"))
}
