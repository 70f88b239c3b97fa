package domain

import (
	"context"
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/bound/stars"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
)

// Bound returns bounds on the outputs of g over a union of inputs, whose coordinates are their
// variables. Only Star heeds their constraints. It fails if some function of g may be undefined there.
//
// It climbs from cheap domains to the one asked for, and each leaves out the inputs that the one before
// shows to make no difference. If ctx ends, the result is what the domains so far have proved.
func (c Config) Bound(ctx context.Context, g *graph.Graph, inputs []*stars.Star) (Hull, error) {
	if c.Plan != nil {
		if err := stars.CheckFit(*c.Plan, g); err != nil {
			return Hull{}, err
		}
	}
	s := c.newSurvey(g, inputs)
	for _, kind := range c.ladder(len(inputs)) {
		if err := s.sweep(ctx, kind, kind == c.Kind); err != nil && ctx.Err() == nil {
			return Hull{}, err
		}
	}
	return s.total(ctx)
}

// ladder returns the domains to run in turn. A pass that is cut short still bounds its one box.
func (c Config) ladder(inputs int) []Kind {
	switch {
	case c.Kind == Star:
		return []Kind{Interval, DeepPoly, Star}
	case c.Kind == Interval || inputs == 1:
		return []Kind{c.Kind}
	case c.Kind == Optimised:
		return []Kind{Interval, DeepPoly, Optimised}
	}
	return []Kind{Interval, c.Kind}
}

// A survey holds the best bounds so far on each group of inputs.
type survey struct {
	groups  []*group
	engines []*engine
	outputs int
}

// A group is one input, or several where bounds for each would take too much memory.
type group struct {
	inputs []*stars.Star
	bounds Hull // zero until some domain has shown every function to be defined
}

// mostBounds limits the outputs of all groups together.
const mostBounds = 1 << 21

func (c Config) newSurvey(g *graph.Graph, inputs []*stars.Star) *survey {
	s, net := &survey{outputs: g.Output().Size}, c.Nets.compile(g)
	for part := range slices.Chunk(inputs, 1+int(int64(len(inputs))*int64(s.outputs)/mostBounds)) {
		s.groups = append(s.groups, &group{inputs: part})
	}
	workers := 1
	if c.Threads > 1 && len(s.groups) >= 4*c.Threads { // else some would wait for the last
		workers = c.Threads
		c.Threads, c.Memory = 1, c.Memory/int64(workers)
	}
	for range workers {
		s.engines = append(s.engines, c.engine(g, net))
	}
	return s
}

// sweep tightens by one domain the groups that could widen the result. Only the last sweep fails.
func (s *survey) sweep(ctx context.Context, kind Kind, last bool) error {
	s.putOutermostFirst()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var turn sync.Mutex
	done := NewHull(s.outputs)
	parallel.For(len(s.engines), len(s.groups), func(worker, i int) {
		g := s.groups[i]
		turn.Lock()
		needless := g.bounds.Lo != nil && done.holds(g.bounds)
		turn.Unlock()
		if needless {
			return
		}
		if err := s.tighten(ctx, s.engines[worker], kind, g); err == nil {
			turn.Lock()
			done.Add(g.bounds.Lo, g.bounds.Hi)
			turn.Unlock()
		} else if last {
			fail(err)
		}
	})
	return context.Cause(ctx)
}

// putOutermostFirst leads with the groups that set the bounds so far, so that more of the others are needless.
func (s *survey) putOutermostFirst() {
	var leaders []*group
	for i := range min(s.outputs, len(s.groups)/2) {
		lowest, highest := s.groups[0], s.groups[0]
		for _, g := range s.groups {
			if g.bounds.Lo == nil {
				return
			}
			if g.bounds.Lo[i] < lowest.bounds.Lo[i] {
				lowest = g
			}
			if g.bounds.Hi[i] > highest.bounds.Hi[i] {
				highest = g
			}
		}
		leaders = append(leaders, lowest, highest)
	}
	seen := map[*group]bool{}
	s.groups = slices.DeleteFunc(append(leaders, s.groups...), func(g *group) bool {
		again := seen[g]
		seen[g] = true
		return again
	})
}

// tighten bounds a group by one domain. After an error its bounds are as they were.
func (s *survey) tighten(ctx context.Context, e *engine, kind Kind, g *group) (err error) {
	h := NewHull(s.outputs)
	for _, input := range g.inputs {
		switch {
		case ctx.Err() != nil:
			err = context.Cause(ctx)
		case kind == Star:
			err = e.extendByStars(ctx, h, input)
		default:
			err = e.extendByPass(ctx, kind, h, input.Lower, input.Upper, false)
		}
		if err != nil {
			return err
		}
	}
	h.intersect(g.bounds)
	g.bounds = h
	return nil
}

// total joins the groups' bounds. Those that time did not reach get one pass of intervals, on the box
// around them all. If a function may be undefined on that, nothing is known of them.
func (s *survey) total(ctx context.Context) (Hull, error) {
	e := s.engines[0]
	h, rest := NewHull(s.outputs), NewHull(e.graph.Inputs())
	for _, g := range s.groups {
		if g.bounds.Lo != nil {
			h.Add(g.bounds.Lo, g.bounds.Hi)
			continue
		}
		for _, input := range g.inputs {
			rest.Add(input.Lower, input.Upper)
		}
	}
	if !rest.IsEmpty() && e.extendByPass(ctx, Interval, h, rest.Lo, rest.Hi, false) != nil {
		return Hull{}, context.Cause(ctx)
	}
	return h, nil
}
