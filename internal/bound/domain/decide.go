package domain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/bound/exact"
	"github.com/lodestar-verifier/lodestar/internal/bound/stars"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/internal/solve"
)

// The doubts of this package.
var (
	errLoose = errors.New("one pass of this domain does not rule out the unwanted case; the default method would search further")
	errRough = errors.New("a star meets the unwanted case, but the network does not at that input; refine more neurons")
	errTie   = errors.New("a star that cannot be refined meets the unwanted case, but no input of the model's type was found that does")
)

// smoothDoubt takes the place of errRough for a function and its node.
const smoothDoubt = "a star meets the unwanted case, but the network does not at that input; stars are exact only for piecewise-linear networks, " +
	"whatever the analysis, and this one has the %s of node %q; use the analysis adaptive, higher levels or the default method"

// Decide checks each problem of the set in turn. Only Star finds witnesses. An error means that the
// plan does not fit the network.
func (c Config) Decide(ctx context.Context, set *problem.Set) (solve.Result, error) {
	if c.Plan != nil {
		if err := stars.CheckFit(*c.Plan, set.Base); err != nil {
			return solve.Result{}, err
		}
	}
	trunks := map[*graph.Graph]*layered.Trunk{}
	return solve.Each(ctx, set, solve.Config{Threads: 1, NoAttack: true}, func(ctx context.Context, p *problem.Problem) solve.Result {
		if trunks[p.Base] == nil {
			trunks[p.Base] = layered.CompileTrunk(p.Base, c.Threads)
		}
		d := decision{Config: c, Result: solve.Result{Margin: math.Inf(1)}, rough: roughness(p.Base), trunk: trunks[p.Base]}
		if err := cmp.Or(d.problem(ctx, p), context.Cause(ctx)); err != nil && d.Witness == nil {
			d.Doubt, d.Margin = err, math.Inf(-1)
		}
		return d.Result
	}), nil
}

// A decision gathers the result. Its lock guards that against the stars' goroutines.
type decision struct {
	Config
	solve.Result
	sync.Mutex
	rough error // the doubt that a star leaves if it could have been cut further
	trunk *layered.Trunk
}

// engineFor returns an engine for p. The problems of a set differ only in their margins.
func (d *decision) engineFor(p *problem.Problem) *engine {
	return d.engine(p.Graph, d.trunk.With(p.Graph.Output()))
}

// roughness returns the doubt that a relaxed star of g leaves, with the remedy that there is for g.
func roughness(g *graph.Graph) error {
	for i := range g.Nodes {
		switch n := &g.Nodes[i]; {
		case n.Kind == graph.Product:
			return fmt.Errorf(smoothDoubt, "product", n.Name)
		case n.Kind == graph.Function && n.Func != relax.ReLU{}:
			return fmt.Errorf(smoothDoubt, n.Func.Name(), n.Name)
		}
	}
	return errRough
}

func (d *decision) problem(ctx context.Context, p *problem.Problem) error {
	switch {
	case len(p.Cases) == 0:
		return nil
	case d.Kind == Star:
		return d.byStars(ctx, p)
	}
	h := NewHull(len(p.Rows))
	if err := d.engineFor(p).extendByPass(ctx, d.Kind, h, p.Lo, p.Hi, true); err != nil || ctx.Err() != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	d.Nodes++
	for _, rows := range p.Cases {
		margin := math.Inf(-1)
		for _, row := range rows {
			margin = max(margin, h.Lo[row])
		}
		if d.Margin = min(d.Margin, margin); !(margin > 0) {
			d.Doubt = errLoose
		}
	}
	return nil
}

// A finding is a point at which the walk must end: a witness, or one that asks for a case to be split.
type finding struct{ witness.Replayed }

func (finding) Error() string { return "a star has a point that meets a case" }

func (d *decision) byStars(ctx context.Context, p *problem.Problem) error {
	job := &d.engineFor(p).job
	job.Lo, job.Hi, job.Refinable = p.Lo, p.Hi, d.Plan == nil
	refuted := make([]func() bool, len(p.Cases))
	for c := range refuted {
		refuted[c] = sync.OnceValue(func() bool {
			answer, _, _ := exact.Decide(ctx, p, c, p.Lo, p.Hi, nil, nil)
			return answer == exact.Empty
		})
	}
	job.Visit = func(leaf *stars.Leaf) error { d.Monitor.Count(1); return d.check(p, leaf, refuted) }
	stars, err := job.Walk(ctx)
	d.Nodes += stars
	found, ok := err.(finding)
	if !ok {
		return err
	}
	if found.Witness != nil {
		d.Witness, d.Margin = deepen(ctx, p, found.Replayed), math.Inf(-1)
		return nil
	}
	parts, err := p.Refine(ctx, found.Case, found.X)
	for _, part := range append(parts, p.Without(found.Case)) {
		if err == nil && d.Witness == nil {
			err = d.problem(ctx, part)
		}
	}
	return err
}

// deepen looks near a witness, which may only graze its case, for one with more margin.
func deepen(ctx context.Context, p *problem.Problem, found witness.Replayed) *witness.Witness {
	if rows := p.Cases[found.Case]; len(rows) > 0 {
		plan := attack.Plan{Lanes: 8, Steps: 16, First: 0.1, Last: 0.01, From: []attack.Point{{X: found.X, Case: found.Case}}}
		better := attack.New(0, 0).Run(ctx, layered.Compile(p.Graph).Over(p.Lo, p.Hi).Region, p.Cases, nil, plan)
		if better.Margin < 0 {
			return cmp.Or(witness.Replay(p, better.X).Witness, found.Witness)
		}
	}
	return found.Witness
}

// grazing is the depth up to which a star may meet a case by rounding alone.
const grazing = 1e-6

// check intersects a star with every case, and runs the input of each meeting point through the network.
// A case that it only grazes may yet be refuted in exact arithmetic.
func (d *decision) check(p *problem.Problem, leaf *stars.Leaf, refuted []func() bool) error {
	margin, doubt := math.Inf(1), error(nil)
	for c, rows := range p.Cases {
		x, least := leaf.Meet(rows)
		if x != nil && least > -grazing && refuted[c]() {
			x, least = nil, 0
		}
		if margin = min(margin, least); x == nil {
			continue
		}
		if replayed := witness.Replay(p, x); replayed.Status != witness.Fails {
			return finding{replayed}
		}
		if d.Plan == nil && leaf.Refine() {
			return nil // its two halves will answer for it
		}
		if doubt = d.rough; d.Plan == nil || leaf.Exact() {
			doubt = errTie
		}
	}
	d.Lock()
	defer d.Unlock()
	if d.Margin = min(d.Margin, margin); d.Doubt != d.rough {
		d.Doubt = cmp.Or(doubt, d.Doubt)
	}
	return nil
}
