package campaign

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/dual"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/bound/stars"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/compute/cuda"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/internal/solve/option"
)

// A method tries to prove a set of problems safe.
type method struct {
	name string
	run  func(ctx context.Context, set *problem.Set, t turn) solve.Result
}

// A turn is what varies from one run of a method to the next.
type turn struct {
	*rand.Rand
	instance *instance
	exact    bool          // let ties go to rationals, which is slow unless the numbers are short
	gpu      *cuda.Session // nil for none
}

func (t turn) device() crown.Device {
	if t.gpu == nil {
		return nil
	}
	return t.gpu.Stream(0)
}

const (
	memory   = 1 << 26
	maxNodes = 200
)

// A brancher is one way to steer branch and bound.
type brancher struct {
	name   string
	split  option.Method
	bound  option.Bound
	branch option.Branch
}

func branchers() []brancher {
	return []brancher{
		{name: "default"},
		{name: "input", split: option.MethodInputs},
		{"lp", option.MethodBaB, option.BoundLP, ""},
		{"lp fixed", option.MethodBaB, option.BoundLP, option.BranchFixed},
		{"dual trial", option.MethodBaB, option.BoundDual, option.BranchTrial},
		{"dual score", option.MethodBaB, option.BoundDual, option.BranchScore},
		{"dual fixed", option.MethodBaB, option.BoundDual, option.BranchFixed},
	}
}

// config draws the rest of a search. Its first tree is small, so that cuts and refinement come into play.
func (b brancher) config(t turn) solve.Config {
	c, first := solve.Defaults(), float64(int(1)<<t.IntN(6))
	c.Method, c.Bound, c.Branch = b.split, b.bound, b.branch
	c.Threads, c.Memory, c.Cooling, c.Seed, c.NoAttack = 1, memory, 0.9, t.Uint64(), true
	c.Budget.FirstTree, c.Budget.Nodes = first, maxNodes
	c.GPU = t.gpu
	if !t.exact {
		c.Budget.Exact = 0
	}
	switch t.IntN(16) {
	case 0:
		c.Threads = 2
	case 1:
		c.Memory = 1 << 14 // so that it dives
	}
	return c
}

// searching returns branch and bound in each order.
func searching(b brancher) (all []method) {
	orders := []option.Order{"", option.OrderBFS, option.OrderGreedy, option.OrderAnneal, option.OrderMCTS}
	for _, order := range orders {
		name := strings.TrimSpace(b.name + " " + string(order))
		all = append(all, method{name, func(ctx context.Context, set *problem.Set, t turn) solve.Result {
			c := b.config(t)
			c.Order = order
			return solve.All(ctx, set.Grouped(), c)
		}})
	}
	return all
}

// passing returns the method of the domain that is the first word of its name.
func passing(name string, refinement *stars.Refinement) method {
	return method{name, func(ctx context.Context, set *problem.Set, _ turn) solve.Result {
		c := solve.Defaults()
		c.Threads, c.Memory = 1, memory
		c.Method, c.Refinement = option.Method(strings.Fields(name)[0]), refinement
		return solve.All(ctx, set, c)
	}}
}

func methods() (all []method) {
	for _, b := range branchers() {
		all = append(append(all, searching(b)...), recalling(b), slicing(b))
	}
	learner := searching(brancher{"learner", option.MethodBaB, option.BoundLP, ""})[0]
	return append(all, learner, learner, learner, // it runs only in the default order, so it gets more turns
		passing("interval", nil), passing("zonotope", nil),
		passing("deeppoly", nil), passing("optimised", nil),
		passing("star adaptive", nil), passing("star complete", &stars.Refinement{Level: 1}),
		passing("star mixed", &stars.Refinement{Level: stars.Whole, Best: 1}),
		passing("star overapprox", &stars.Refinement{Level: stars.Whole}),
		method{"stages", stages}, method{"batch", batch})
}

// stages strengthens each problem in every way that comes before a tree, whatever the way gains.
func stages(ctx context.Context, set *problem.Set, t turn) (result solve.Result) {
	device := t.device()
	for i := range set.Len() {
		for _, r := range regions(ctx, set.At(i), device) {
			if r == nil || len(open(ctx, set.At(i), r, device).Open) == 0 {
				result.Doubt = cmp.Or(ctx.Err(), set.CheckOverflow(ctx))
				return result
			}
		}
		result.Doubt = solve.ErrUndecided
	}
	return result
}

// batch bounds each problem as one of many small boxes.
func batch(ctx context.Context, set *problem.Set, _ turn) (result solve.Result) {
	result.Doubt = set.CheckOverflow(ctx)
	boxes := forward.NewBoxes(layered.CompileTrunk(context.Background(), set.Base, 1))
	for i := range set.Len() {
		p := set.At(i)
		boxes.Bound(context.Background(), [][]float64{p.Lo}, [][]float64{p.Hi}, len(p.Lo))
		least := boxes.Least(0, p.Graph.Output())
		for _, rows := range p.Cases {
			if least == nil || !slices.ContainsFunc(rows, func(row int) bool { return crown.Proves(least[row]) }) {
				result.Doubt = solve.ErrUndecided
			}
		}
	}
	return result
}

// regions returns p bounded in several ways. One is nil if it was found empty.
func regions(ctx context.Context, p *problem.Problem, device crown.Device) (all []*layered.Region) {
	fresh := func() *layered.Fresh { return layered.Compile(p.Graph).Over(p.Lo, p.Hi) }
	pruned := func(r *layered.Region, inhabited bool) *layered.Region {
		if !inhabited {
			return nil
		}
		return new(reduce.Pruner).Prune(r).Region
	}
	affine, refined, refiner := fresh().Region, fresh().Region, dual.NewRefiner([]crown.Device{device}, 1<<30)
	folded, outcome := (&reduce.Folder{Tighten: new(crown.Narrower).NarrowLast}).FoldFresh(ctx, fresh())
	if outcome == layered.Open {
		all = append(all, folded.Region)
	} else {
		all = append(all, nil)
	}
	refiner.Memo = dual.NewMemo(branch.NewNamer(p.Graph), memory)
	tightener := crown.Tightener{Refine: func(r *layered.Region, k int) bool { return refiner.Refine(ctx, r, k, 4) }}
	refined = pruned(refined, tightener.Tighten(ctx, refined, crown.Schedule{Steps: 4, Rate: 0.3, Decay: 0.9}))
	inhabited := forward.Zonotope{Memory: memory}.Enclose(ctx, affine) != layered.Empty
	if all = append(all, pruned(affine, inhabited), refined); inhabited {
		all = append(all, pruned(forward.Linearise(affine), true))
	}
	if refined == nil {
		return all
	}
	repeated := fresh().Region
	refiner.Lemmas = refiner.Memo.Lemmas()
	all = append(all, pruned(repeated, tightener.Tighten(ctx, repeated, crown.Schedule{Steps: 1, Rate: 0.3})))
	if goal := open(ctx, p, refined, device); len(goal.Open) > 0 {
		if cut := dual.Separate(ctx, goal, 1); cut != nil {
			all = append(all, cut)
		}
	}
	return all
}

// open returns the goal whose open cases are those that no bound at the root refutes.
func open(ctx context.Context, p *problem.Problem, r *layered.Region, device crown.Device) *branch.Goal {
	g := &branch.Goal{Region: r, Cases: p.Cases, Referee: absent{}}
	for c := range p.Cases {
		g.Open = append(g.Open, c)
	}
	leads, _ := dual.AlphaCROWN(ctx, g, device)
	g.Open = nil
	for _, lead := range leads {
		g.Open = append(g.Open, lead.Case)
	}
	return g
}

// absent is a referee that settles nothing.
type absent struct{}

func (absent) Offer(*layered.Region, attack.Point) {}

func (absent) Refute(context.Context, *layered.Region, int, map[graph.Neuron]relax.Interval) (record.Fact, bool) {
	return 0, false
}

// excluded returns a neuron whose bounds, in the box or in one of the regions, leave out its value at the point.
// That is a false claim even where it does not lead to a false verdict.
func (in *instance) excluded(
	ctx context.Context, p *problem.Problem, device crown.Device,
) (neuron graph.Neuron, found bool) {
	for i, x := range in.point {
		if x.outside(p.Lo[i], p.Hi[i]) {
			return graph.Neuron{Index: int32(i)}, true
		}
	}
	if in.values == nil {
		return neuron, false
	}
	for _, r := range regions(ctx, p, device) {
		if r == nil {
			continue
		}
		if at, found := in.excludedBy(r, p.Graph); found {
			return at, true
		}
	}
	return neuron, false
}
