// Package lipschitz brackets how fast a network's outputs can change on a region.
package lipschitz

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/slopes"
	"github.com/lodestar-verifier/lodestar/internal/bound/jacobian"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/question/region"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Question asks for the greatest |f(a) − f(b)|/‖a − b‖ of any of some outputs f, in real arithmetic, where a and b
// lie in one of the boxes that enclose a region.
type Question struct {
	Network  *network.Network
	Compiler *problem.Compiler
	Outputs  []int
	Dual     jacobian.Kind // the norm of the gradient
	Gap      float64       // the share of the lower end by which the upper one may pass it
	Limit    *float64      // if set, the work ends once the bracket lies on one side of it
	Solver   solve.Config
}

// A Bracket encloses the constant.
type Bracket struct {
	Lower, Upper float64
	Points       [2][]float64 // at which Lower is attained, in the model's element type; nil if it is 0
	Nodes        int64
}

// turn is the nodes that each box gets before the next.
const turn = 256

// Answer narrows the bracket until it is good enough, cannot be narrowed, or ctx ends.
func (q *Question) Answer(ctx context.Context, query *property.Query) (Bracket, error) {
	boxes, err := q.boxes(ctx, query)
	if err != nil {
		return Bracket{}, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	best := &record{question: q, stop: stop}
	searches, err := q.start(ctx, boxes, best)
	if err != nil {
		return Bracket{}, err
	}
	for open, nodes := slices.Clone(searches), int64(0); len(open) > 0 && ctx.Err() == nil; nodes = turn {
		open = slices.DeleteFunc(open, func(s *slopes.Search) bool {
			return s.Run(ctx, nodes) != bab.Paused || s.Bound() <= best.enough()
		})
	}
	b := best.Bracket
	for _, s := range searches {
		b.Upper, b.Nodes = max(b.Upper, s.Bound()), b.Nodes+s.Nodes()
	}
	if len(searches) < boxes.Len() {
		b.Upper = math.Inf(1)
	}
	return b, nil
}

func (q *Question) boxes(ctx context.Context, query *property.Query) (*problem.Set, error) {
	inputs, err := region.Of(q.Network, query)
	if err != nil {
		return nil, err
	}
	flat, err := inputs.Query(q.Network, property.True)
	if err != nil {
		return nil, err
	}
	set, err := q.Compiler.NewIn(ctx, []*network.Network{q.Network}, flat, problem.Real, q.Solver.Threads)
	if err != nil {
		return nil, err
	}
	if clash := solve.EmptyRegion(ctx, set); clash != "" || set.Len() == 0 {
		return nil, fmt.Errorf("%w: %s", region.ErrEmpty, clash)
	}
	if set.Len() > mostBoxes {
		return nil, fmt.Errorf("the region has more than %d boxes; give one box round them", mostBoxes)
	}
	return set, nil
}

// mostBoxes limits the searches that are held at once.
const mostBoxes = 1024

// start returns a search for each box, or for those before ctx ends.
func (q *Question) start(ctx context.Context, boxes *problem.Set, best *record) ([]*slopes.Search, error) {
	g, err := q.Compiler.Lower(ctx, graph.Source{Network: q.Network, Values: q.Network.Out, Threads: q.Solver.Threads})
	if err != nil {
		return nil, err
	}
	goal := slopes.Goal{
		Model: slopes.Compile(g), Measure: jacobian.Measure{Kind: q.Dual},
		Threads: q.Solver.Threads, Memory: q.Solver.Memory / 2 / int64(boxes.Len()), Seed: q.Solver.Seed,
	}
	for j := range q.Network.Outputs() {
		if len(q.Outputs) == 0 || slices.Contains(q.Outputs, j) {
			weights := make([]float64, q.Network.Outputs())
			weights[j] = 1
			goal.Sums = append(goal.Sums, weights)
		}
	}
	var searches []*slopes.Search
	for k := 0; k < boxes.Len() && ctx.Err() == nil; k++ {
		judge := newReferee(best, boxes.At(k))
		if len(judge.moving) == 0 && boxes.Len() == 1 {
			return nil, errors.New("the region is one point, so no two inputs can be compared; let some input move")
		}
		goal.Lo, goal.Hi = judge.lo, judge.hi
		goal.Inputs, goal.Referee = judge.moving, judge
		s, err := slopes.New(ctx, goal)
		if err != nil {
			return nil, err
		}
		searches = append(searches, s)
	}
	return searches, nil
}

// A record holds the steepest pair of points so far, for all the boxes.
type record struct {
	question *Question
	stop     func() // ends the work

	mu sync.Mutex
	Bracket
}

func (r *record) enough() float64 {
	if r.question.Limit != nil {
		return *r.question.Limit
	}
	return r.lower() * (1 + r.question.Gap)
}

func (r *record) lower() float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.Lower
}

func (r *record) add(quotient float64, points [2][]float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if quotient > r.Lower {
		r.Lower, r.Points = quotient, points
	}
	if limit := r.question.Limit; limit != nil && r.Lower > *limit {
		r.stop()
	}
}
