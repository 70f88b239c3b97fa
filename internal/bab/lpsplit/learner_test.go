package lpsplit

import (
	"context"
	"math"
	"math/rand/v2"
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

// An affineMap is rows of weights, each with its bias last.
type affineMap [][]float64

// foldedPerceptron returns the folded region, on the unit box, of maps with ReLUs between them.
func foldedPerceptron(maps ...affineMap) *layered.Region {
	inputs := len(maps[0][0]) - 1
	g := &graph.Graph{Nodes: []graph.Node{{Kind: graph.Input, Size: inputs}}}
	for k, rows := range maps {
		if k > 0 {
			g.Nodes = append(g.Nodes, graph.Node{Kind: graph.Function, Size: len(maps[k-1]), Func: relax.ReLU{}, Args: [2]int{len(g.Nodes) - 1}})
		}
		var weights, bias []float64
		for _, row := range rows {
			weights, bias = append(weights, row[:len(row)-1]...), append(bias, row[len(row)-1])
		}
		term := graph.Term{From: len(g.Nodes) - 1, Matrix: linear.NewDense(len(rows), len(rows[0])-1, weights)}
		g.Nodes = append(g.Nodes, graph.Node{Kind: graph.Linear, Size: len(rows), Terms: []graph.Term{term}, Bias: bias})
	}
	var folder reduce.Folder
	r, _ := folder.FoldFresh(context.Background(), layered.Compile(g).Over(make([]float64, inputs), slices.Repeat([]float64{1}, inputs)))
	return r.Region
}

// A lenientReferee takes any point that nearly meets its case, and never refutes.
type lenientReferee struct {
	cases [][]int
	stop  context.CancelFunc
}

func (r lenientReferee) Offer(region *layered.Region, p attack.Point) {
	var net layered.Lanes[float64]
	net.Load(region.Net)
	net.SetLanes(1)
	for i, x := range p.X {
		net.Values[i*net.Width] = x
	}
	net.Evaluate()
	if margin, _ := net.Worst(0, r.cases[p.Case]); margin <= 1e-9 {
		r.stop()
	}
}

func (lenientReferee) Refute(context.Context, *layered.Region, int, exact.Splits) (record.Fact, bool) {
	return 0, false
}

// searchAll searches every case with two workers, or with one if an order is given.
func searchAll(t *testing.T, r *layered.Region, cases [][]int, order bab.Order, build func(*branch.Goal) bab.Brancher) (safe bool, nodes int64) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	g := &branch.Goal{Region: r, Cases: cases, Referee: lenientReferee{cases, stop}}
	for c := range cases {
		g.Open = append(g.Open, c)
	}
	workers := []bab.Brancher{build(g)}
	if order == nil {
		order, workers = bab.Diving(), append(workers, build(g))
	}
	tree := bab.New(order, workers, 1<<30)
	outcome := tree.Run(ctx, math.MaxInt64)
	if outcome != bab.Closed && outcome != bab.Stopped {
		t.Fatalf("the search ended with outcome %d", outcome)
	}
	return outcome == bab.Closed, tree.Stats().Nodes
}

func learning(g *branch.Goal) bab.Brancher { return NewLearner(g) }

// booleanNet has two outputs, which are both at most zero just at the corners that meet none of the sets.
func booleanNet(variables int, sets [][]literal) *layered.Region {
	var hidden affineMap
	width := len(sets) + 2*variables + 1
	broken, fractional := make([]float64, width), make([]float64, width)
	for _, set := range sets {
		row := make([]float64, variables+1)
		row[variables] = 1
		for _, l := range set {
			if row[l.variable()] = -1; l.value() {
				row[l.variable()], row[variables] = 1, row[variables]-1
			}
		}
		broken[len(hidden)], hidden = 1, append(hidden, row)
	}
	for v := range variables {
		x, excess := make([]float64, variables+1), make([]float64, variables+1)
		x[v], excess[v], excess[variables] = 1, 2, -1
		fractional[len(hidden)], fractional[len(hidden)+1] = 1, -1
		hidden = append(hidden, x, excess)
	}
	return foldedPerceptron(hidden, affineMap{broken, fractional})
}

func TestLearnerDecidesBooleanNets(t *testing.T) {
	const variables = 12
	rng, answers := rand.New(rand.NewPCG(2, 0)), map[bool]int{}
	for trial := range 60 {
		sets := randomNogoods(rng, variables, 60)
		want := len(modelsOf(variables, sets)) == 0
		answers[want]++
		if safe, _ := searchAll(t, booleanNet(variables, sets), [][]int{{0, 1}}, nil, learning); safe != want {
			t.Fatalf("trial %d: safe should be %v", trial, want)
		}
	}
	if min(answers[false], answers[true]) < 10 {
		t.Errorf("the answers are lopsided: %v", answers)
	}
}

func TestRacingLearnersDecideBooleanNets(t *testing.T) {
	const variables = 12
	rng, raced := rand.New(rand.NewPCG(3, 0)), 0
	for trial := range 40 {
		sets := randomNogoods(rng, variables, 60)
		var team *Team
		join := func(g *branch.Goal) bab.Brancher {
			if team == nil {
				g.Tuning = branch.DefaultTuning()
				g.Tuning.FlatRestart = 1
				team = NewTeam(g, 3)
			}
			return team.NewLearner()
		}
		want := len(modelsOf(variables, sets)) == 0
		if safe, _ := searchAll(t, booleanNet(variables, sets), [][]int{{0, 1}}, nil, join); safe != want {
			t.Fatalf("trial %d: safe should be %v", trial, want)
		}
		raced += min(len(team.spare), 1)
	}
	if raced < 10 {
		t.Errorf("only %d searches had a race", raced)
	}
}

// randomDeepNet returns a net with three outputs, raised by the given offset.
func randomDeepNet(seed uint64, offset float64) *layered.Region {
	rng, sizes := rand.New(rand.NewPCG(seed, 3)), []int{4, 9, 9, 3}
	maps := make([]affineMap, len(sizes)-1)
	for k := range maps {
		for range sizes[k+1] {
			row := make([]float64, sizes[k]+1)
			for i := range row {
				row[i] = rng.NormFloat64() / 2
			}
			if maps[k] = append(maps[k], row); k == len(maps)-1 {
				row[sizes[k]] += offset
			}
		}
	}
	return foldedPerceptron(maps...)
}

// Bisection takes each net to the edge of safety, where one wrong nogood changes the answer.
func TestLearnerAgreesWithPlainSearchNearTheEdge(t *testing.T) {
	cases := [][]int{{0}, {1}, {2}, {0, 2}}
	for seed := range uint64(40) {
		for lo, hi := -16.0, 16.0; hi-lo > 1e-3; {
			mid := (lo + hi) / 2
			r := randomDeepNet(seed, mid)
			want, _ := searchAll(t, r, cases, bab.Diving(), func(g *branch.Goal) bab.Brancher { return NewSimplex(g, nil) })
			if safe, _ := searchAll(t, r, cases, nil, learning); safe != want {
				t.Fatalf("seed %d, offset %g: safe should be %v", seed, mid, want)
			}
			if want {
				hi = mid
			} else {
				lo = mid
			}
		}
	}
}

func TestFixedRankingGrowsOneTreeInAnyOrder(t *testing.T) {
	p, branched := bab.Potentiality{Lambda: 0.5, MaxDepth: 18}, 0
	for seed := range uint64(40) {
		r := randomDeepNet(seed, 1.5)
		fixed := func(g *branch.Goal) bab.Brancher { return NewSimplex(g, branch.Scores{}.Rank(r)) }
		safe, want := searchAll(t, r, [][]int{{0}}, bab.BreadthFirst(), fixed)
		if !safe || want == 1 {
			continue
		}
		branched++
		for i, order := range []bab.Order{bab.Greedy(p), bab.Annealing(p, 0.99, seed), bab.MCTS(p), bab.Diving()} {
			if _, nodes := searchAll(t, r, [][]int{{0}}, order, fixed); nodes != want {
				t.Errorf("seed %d: order %d bounds %d nodes, and breadth first %d", seed, i, nodes, want)
			}
		}
	}
	if branched < 3 {
		t.Errorf("only %d nets needed a tree", branched)
	}
}
