package lpsplit

import (
	"context"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
)

// Simplex is the brancher that splits ReLUs and solves each node's linear program. A node stands for
// all of the open cases. With a fixed ranking it is the branch and bound of the Oliva papers.
type Simplex struct {
	probe
	ranking branch.Ranking
	isFixed []bool
}

// A vertex is the state of a node of Simplex.
type vertex struct {
	phases *branch.Path
	cases  []int
	slot   int32 // to split
}

// vertexBytes is about the size of a vertex with its node.
const vertexBytes = 256

// NewSimplex returns one worker's brancher for a goal whose region is folded. With a nil ranking it
// splits the ReLU whose triangle costs the bound the most.
func NewSimplex(g *branch.Goal, ranking branch.Ranking) *Simplex {
	return &Simplex{probe: probe{goal: g}, ranking: ranking}
}

// Batch implements [bab.Brancher].
func (b *Simplex) Batch() int { return 1 }

// Roots implements [bab.Brancher].
func (b *Simplex) Roots(ctx context.Context, out *bab.Harvest) {
	b.visit(ctx, nil, b.goal.Open, out, 0)
}

// Branch implements [bab.Brancher]. The off child comes first.
func (b *Simplex) Branch(ctx context.Context, parents []*bab.Node, out *bab.Harvest) {
	for p, parent := range parents {
		v := parent.State.(*vertex)
		for _, on := range []bool{false, true} {
			if ctx.Err() == nil {
				b.visit(ctx, v.phases.Then(branch.Phase(v.slot), on), v.cases, out, p)
			}
		}
	}
}

func (b *Simplex) visit(ctx context.Context, phases *branch.Path, cases []int, out *bab.Harvest, parent int) {
	r, program := b.goal.Region, &b.program
	if program.region == nil {
		b.load()
	}
	out.Bounded++
	program.fix(phases)
	node, v := &bab.Node{Bound: infinity, Margin: infinity, Bytes: vertexBytes}, &vertex{phases: phases, slot: -1}
	for _, c := range cases {
		result, refuted := program.solve(ctx, c)
		if refuted {
			program.note(phases)
			branch.NoteClosed(r, c, phases, program.fact)
			continue
		}
		node.Margin = min(node.Margin, b.evaluate(c))
		slot := b.choose(phases)
		if slot < 0 || result.Bound >= -branch.TieWidth(r, b.goal.Cases[c]) {
			if program.Settle(ctx, b.goal.Referee, c, phases) {
				branch.NoteClosed(r, c, phases, program.fact)
				continue
			}
		}
		if slot < 0 {
			out.Abandon()
			continue
		}
		v.cases = append(v.cases, c)
		if v.slot < 0 || result.Bound < node.Bound {
			node.Bound, v.slot = result.Bound, slot
		}
	}
	node.State = v
	if len(v.cases) > 0 {
		out.Keep(parent, node)
	}
}

// choose returns the slot to split after a solve, or −1 if every ReLU is fixed.
func (b *Simplex) choose(phases *branch.Path) int32 {
	r := b.goal.Region
	b.isFixed = append(b.isFixed[:0], make([]bool, r.Free())...)
	for s := range phases.All {
		b.isFixed[s.Slot] = true
	}
	if b.ranking != nil {
		return b.ranking.First(func(slot int32) bool { return !b.isFixed[slot] })
	}
	best, top := int32(-1), -1.0
	for _, slot := range b.program.relus {
		if worth := b.program.worth(slot); !b.isFixed[slot] && (worth > top || best < 0) {
			best, top = int32(slot), worth
		}
	}
	return best
}
