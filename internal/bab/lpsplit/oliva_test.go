package lpsplit

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bound/exact"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// stopper ends a search at the first point that it is offered.
type stopper struct {
	stop  context.CancelFunc
	point attack.Point
}

func (s *stopper) Offer(_ *layered.Region, p attack.Point) {
	s.point = p
	s.stop()
}

func (*stopper) Refute(context.Context, *layered.Region, int, exact.Splits) (record.Fact, bool) {
	return 0, false
}

// olivaDemo is the example of Zhang et al. (ECOOP 2025), with their interval bounds.
func olivaDemo(t *testing.T) *layered.Region {
	dense := func(from int, bias []float64, w ...float64) graph.Node {
		m := linear.NewDense(len(w)/2, 2, w)
		return graph.Node{Kind: graph.Linear, Size: len(w) / 2, Bias: bias, Terms: []graph.Term{{From: from, Matrix: m}}}
	}
	relu := func(from int) graph.Node {
		return graph.Node{Kind: graph.Function, Size: 2, Func: relax.ReLU{}, Args: [2]int{from}}
	}
	g := &graph.Graph{Nodes: []graph.Node{
		{Kind: graph.Input, Size: 2}, dense(0, nil, 1.88, -3, 1, -2), relu(1), dense(2, nil, 2, -2, 0.6, -3), relu(3), dense(4, []float64{2.5}, -1.61, 0.505),
	}}
	r, _ := new(reduce.Folder).FoldFresh(t.Context(), layered.Compile(g).Over([]float64{0, 0}, []float64{1, 1}))
	return r.Region
}

// tracer records the bound of each node that an order is given.
type tracer struct {
	bab.Order
	bounds []float64
}

func (o *tracer) Add(parent *bab.Node, children []*bab.Node) {
	for _, c := range children {
		o.bounds = append(o.bounds, c.Bound)
	}
	o.Order.Add(parent, children)
}

func TestOlivaWorkedExample(t *testing.T) {
	potentiality := bab.Potentiality{Lambda: 0.5, MaxDepth: 4}
	for name, want := range map[string]struct {
		order  bab.Order
		nodes  int64
		bounds []float64
	}{
		"breadth first": {bab.BreadthFirst(), 7, []float64{-2.077680, -1.944406, -2.077680, -0.285543}},
		"greedy":        {bab.Greedy(potentiality), 5, []float64{-2.077680, -1.944406, -2.077680}},
		"mcts":          {bab.MCTS(potentiality), 5, []float64{-2.077680, -1.944406, -2.077680}},
	} {
		ctx, stop := context.WithCancel(t.Context())
		referee, order := &stopper{stop: stop}, &tracer{Order: want.order}
		g := &branch.Goal{Region: olivaDemo(t), Cases: [][]int{{0}}, Open: []int{0}, Referee: referee}
		tree := bab.New(order, []bab.Brancher{NewSimplex(g, branch.Ranking{1, 0, 2, 3})}, 1<<20)
		tree.Run(ctx, 100)
		stop()
		near := func(a, b float64) bool { return math.Abs(a-b) < 1e-5 }
		if nodes := tree.Stats().Nodes; nodes != want.nodes || !slices.EqualFunc(order.bounds, want.bounds, near) {
			t.Errorf("%s: %d nodes with open bounds %v, want %d with %v", name, nodes, order.bounds, want.nodes, want.bounds)
		}
		if p := referee.point; !slices.EqualFunc(p.X, []float64{1, 0}, near) || !near(p.Margin, -0.3336) {
			t.Errorf("%s: found %+v, want margin -0.3336 at (1, 0)", name, p)
		}
	}
}
