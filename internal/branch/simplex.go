package branch

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/layered"
	"github.com/lodestar-verifier/lodestar/internal/lp"
	"github.com/lodestar-verifier/lodestar/internal/search"
	"github.com/lodestar-verifier/lodestar/internal/tune"
)

// Simplex is the brancher that splits ReLUs and solves each node's linear program. A node stands for
// all of the open cases. With a fixed ranking it is the branch and bound of the Oliva papers.
type Simplex struct {
	goal    *Goal
	ranking Ranking
	program triangles
	net     layered.Lanes[float64]
	isFixed []bool
	point   []float64
	duals   []float64
}

// A vertex is the state of a node of Simplex.
type vertex struct {
	phases *split
	cases  []int
	slot   int32 // to split
}

// NewSimplex returns one worker's brancher for a goal whose region is folded. With a nil ranking it
// splits the ReLU whose triangle costs the bound the most.
func NewSimplex(g *Goal, ranking Ranking) *Simplex { return &Simplex{goal: g, ranking: ranking} }

// Batch implements [search.Brancher].
func (b *Simplex) Batch() int { return 1 }

// Roots implements [search.Brancher].
func (b *Simplex) Roots(ctx context.Context, out *search.Harvest) {
	b.visit(ctx, nil, b.goal.Open, out, 0)
}

// Branch implements [search.Brancher]. The off child comes first.
func (b *Simplex) Branch(ctx context.Context, parents []*search.Node, out *search.Harvest) {
	for p, parent := range parents {
		v := parent.State.(*vertex)
		for _, on := range []bool{false, true} {
			if ctx.Err() == nil {
				b.visit(ctx, &split{v.phases, v.slot, on}, v.cases, out, p)
			}
		}
	}
}

func (b *Simplex) visit(ctx context.Context, phases *split, cases []int, out *search.Harvest, parent int) {
	r, program := b.goal.Region, &b.program
	if program.region == nil {
		program.build(r, b.goal.Cases)
		b.net.Load(r.Net)
		b.net.SetLanes(1)
	}
	out.Bounded++
	program.fix(phases)
	node, v := &search.Node{Bound: infinity, Margin: infinity, Bytes: 256}, &vertex{phases: phases, slot: -1}
	for _, c := range cases {
		result, refuted := program.solve(ctx, c)
		if refuted {
			continue
		}
		node.Margin = min(node.Margin, b.evaluate(c))
		slot := b.choose(phases, result.Status == lp.Optimal)
		if slot < 0 || result.Bound >= -blur(r, b.goal.Cases[c]) {
			if program.settle(ctx, b.goal.Referee, c, phases) {
				continue
			}
		}
		if slot < 0 {
			out.Abandon()
			continue
		}
		if v.cases = append(v.cases, c); v.slot < 0 || result.Bound < node.Bound {
			node.Bound, v.slot = result.Bound, slot
		}
	}
	if node.State = v; len(v.cases) > 0 {
		out.Keep(parent, node)
	}
}

// evaluate returns the true margin at the program's optimum, which it offers if that is low enough.
func (b *Simplex) evaluate(c int) float64 {
	r, net := b.goal.Region, &b.net
	b.point = b.program.Point(b.point[:0])
	for i, v := range b.point[:r.Inputs()] {
		net.Values[i*net.Width] = v
	}
	net.Evaluate()
	margin, _ := net.Worst(0, b.goal.Cases[c])
	if margin <= 0 {
		b.goal.Referee.Offer(r, attack.Point{X: net.Point(net.Values, 0), Case: c, Margin: margin})
	}
	return margin
}

// choose returns the slot to split after a solve, or −1 if every ReLU is fixed.
func (b *Simplex) choose(phases *split, solved bool) int32 {
	r := b.goal.Region
	b.isFixed = append(b.isFixed[:0], make([]bool, r.Free())...)
	for s := range phases.all {
		b.isFixed[s.slot] = true
	}
	if b.ranking != nil {
		return b.ranking.first(func(slot int32) bool { return !b.isFixed[slot] })
	}
	b.duals = b.program.Duals(b.duals[:0])
	best, top := int32(-1), -1.0
	for k := range r.Layers {
		l := &r.Layers[k]
		for i := 0; i < l.Free && l.IsReLU(); i++ {
			slot, j := l.Slot+i, l.Start+i
			if b.isFixed[slot] || r.State(l, j) != layered.Unstable {
				continue
			}
			score := 0.0
			if solved {
				score = b.cost(l, slot, j)
			}
			if score > top {
				best, top = int32(slot), score
			}
		}
	}
	return best
}

// cost estimates what splitting a ReLU gains: how far the optimum must move to reach either phase,
// times the price of the chord that holds it up.
func (b *Simplex) cost(l *layered.Layer, slot, j int) float64 {
	r, h := b.goal.Region, b.point[j]
	z := r.Bias[j] + b.net.Kernels.Dot(l.Terms[0].Weights[(j-l.Start)*l.Start:][:l.Start], b.point)
	price := math.Abs(b.duals[b.program.floor[slot]+1])
	switch tune.LPScore {
	case 1:
		return (price + 1e-6) * max(min(h, h-z), 0)
	case 2:
		return (price + 1e-6) * math.Sqrt(max(h*(h-z), 0))
	}
	return (price + 1e-6*max(min(h, h-z), 0)) * r.Hi[j] * -r.Lo[j] / (r.Hi[j] - r.Lo[j])
}
