package campaign

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
)

// earlier returns the query on slightly different weights and with the point out of reach, so that its
// tree tends to close the very leaf that holds the point. It is nil if the numbers leave their range.
func (in *instance) earlier(random *rand.Rand) *problem.Set {
	changed, net := *in, *in.net
	changed.net, net.Layers = &net, slices.Clone(net.Layers)
	size := [...]float64{0, 1e-6, 1e-3}[random.IntN(3)]
	for i, l := range net.Layers {
		if d, ok := l.Op.(nn.Dense); ok {
			w := slices.Clone(d.Weight.Float64s())
			for k := range w {
				w[k] *= 1 - size*random.Float64()
			}
			d.Weight = nn.NewTensor(l.Type, d.Weight.Shape, w)
			net.Layers[i].Op = d
		}
	}
	set, _ := changed.problems(1e-3)
	return set
}

// recalling returns the search that starts from the saved tree of an earlier model. Half of the time,
// another brancher made that tree.
func recalling(b brancher) method {
	return method{b.name + " from a tree", func(ctx context.Context, set *problem.Set, t turn) solve.Result {
		return recall(ctx, b, func() *problem.Set { return t.instance.earlier(t.Rand) }, set, t)
	}}
}

// recall searches a set from the tree of the one that other returns, unless that is nil.
func recall(ctx context.Context, b brancher, other func() *problem.Set, set *problem.Set, t turn) solve.Result {
	saver, trees := b, &solve.Trees{Made: splits.Tree{Boxes: map[int]*splits.Box{}}}
	if all := branchers(); t.IntN(2) == 0 {
		saver = all[t.IntN(len(all))]
	}
	if earlier := other(); earlier != nil {
		c := saver.config(t)
		c.Trees = trees
		solve.All(ctx, earlier.Grouped(), c)
	}
	if err := trees.From.UnmarshalBinary(fixture.Must(trees.Made.MarshalBinary())); err != nil {
		panic(err)
	}
	c := b.config(t)
	c.Trees = trees
	return solve.All(ctx, set.Grouped(), c)
}

// slicing returns the search in the shortest slices. Parts go as bytes to either of two workers, whose
// roots differ as their seeds and schedules do.
func slicing(b brancher) method {
	return method{b.name + " in slices", func(ctx context.Context, set *problem.Set, t turn) (all solve.Result) {
		set = set.Grouped()
		slicers := [2]*solve.Slicer{solve.NewSlicer(set, b.config(t)), solve.NewSlicer(set, b.config(t))}
		for queue := []solve.Part{slicers[0].Whole()}; len(queue) > 0 && all.Witness == nil; queue = queue[1:] {
			if all.Nodes > 2*maxNodes {
				return solve.Result{Doubt: solve.ErrSpent}
			}
			var part solve.Part
			if err := part.UnmarshalBinary(fixture.Must(queue[0].MarshalBinary())); err != nil {
				panic(err)
			}
			r, rest := slicers[t.IntN(2)].Run(ctx, part, 0)
			all.Witness = r.Witness
			all.Doubt = cmp.Or(all.Doubt, r.Doubt)
			all.Nodes += r.Nodes
			if r.Arithmetic == problem.Real {
				all.Arithmetic = problem.Real
			}
			for _, p := range rest {
				queue = append(queue, p.Deal(1+t.IntN(3))...)
			}
		}
		return all
	}}
}
