package lpsplit

import (
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// The slope of exp(x + 2600) near 702, times that bias, overflows. The row's side must then say nothing.
func TestProgramSurvivesAnOverflowingSide(t *testing.T) {
	g := &graph.Graph{Nodes: []graph.Node{
		{Kind: graph.Input, Size: 1},
		{Kind: graph.Linear, Size: 1, Terms: []graph.Term{{From: 0}}, Bias: []float64{2600}},
		{Kind: graph.Function, Size: 1, Func: relax.Exp{}, Args: [2]int{1}},
		{Kind: graph.Linear, Size: 1, Terms: []graph.Term{{From: 2, Scale: []float64{-1e-300}}}},
	}}
	folded, _ := new(reduce.Folder).FoldFresh(t.Context(), layered.Compile(g).Over([]float64{-1898}, []float64{-1897.99}))
	var program Program
	program.Build(folded, [][]int{{0}})
	if result, refuted := program.solve(t.Context(), 0); refuted {
		t.Errorf("an output that is negative everywhere is proved positive: %+v", result)
	}
}
