// Package slopes is branch and bound on a network's gradient. It splits the box while that settles many neurons at
// once, and then the neurons on whose slopes the bound depends most.
package slopes

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/jacobian"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A Goal asks for the greatest measure of the gradient of any of some sums of outputs, over a box.
type Goal struct {
	Graph   *graph.Graph // in real arithmetic
	Net     *layered.Net // compiled from it
	Lo, Hi  []float64
	Inputs  []int       // in which the gradient is taken
	Sums    [][]float64 // each has a weight for every output
	Measure jacobian.Measure
	Referee Referee

	Threads int
	Memory  int64
	Seed    uint64
}

// A Referee says how tight a bound has to be, and takes the steepest points. It is safe for concurrent use.
type Referee interface {
	// Enough returns a bound at which a part of the box needs no more work. It may rise, but never falls.
	Enough() float64
	// Notable returns the measure above which a point is worth an offer.
	Notable() float64
	// Offer is given a point of the box, and the gradient of one of the sums there. The probe is its own meanwhile.
	Offer(p *Probe, sum int, x, gradient []float64)
}

// A Search is the work on one goal.
type Search struct {
	Goal
	root  *layered.Region
	chain *jacobian.Chain
	tree  *bab.Tree
	sides []int // of the box that can be halved

	mu      sync.Mutex
	settled float64 // the greatest bound on a part that is no longer searched
}

// New bounds the neurons on the box. It fails if a function may be undefined there, or the net is too large.
func New(ctx context.Context, g Goal) (*Search, error) {
	fresh := g.Net.Over(g.Lo, g.Hi)
	fresh.Floor(g.Graph)
	s := &Search{Goal: g, root: fresh.Region, settled: math.Inf(-1)}
	tightener := crown.Tightener{Threads: g.Threads}
	if !tightener.Tighten(ctx, s.root, crown.Schedule{}) {
		return nil, errEmpty
	}
	err := s.root.Fault(g.Graph, true)
	if err != nil {
		return nil, err
	}
	s.chain, err = jacobian.NewChain(g.Net, s.root, g.Inputs)
	if err != nil {
		return nil, err
	}
	for i := range g.Lo {
		if !layered.Pinned(g.Lo[i], g.Hi[i]) {
			s.sides = append(s.sides, i)
		}
	}
	var workers []bab.Brancher
	for i := range g.Threads {
		workers = append(workers, newBrancher(s, i))
	}
	s.tree = bab.New(bab.Greedy(bab.Potentiality{}), workers, g.Memory)
	return s, nil
}

// Run bounds about so many more nodes, those with the greatest bounds first.
func (s *Search) Run(ctx context.Context, nodes int64) bab.Outcome { return s.tree.Run(ctx, nodes) }

// Nodes returns how many have been bounded.
func (s *Search) Nodes() int64 { return s.tree.Stats().Nodes }

// Bound returns the least upper bound so far on the measure, over the whole box. Call it between runs.
func (s *Search) Bound() float64 {
	if s.Nodes() == 0 {
		return math.Inf(1)
	}
	return max(s.settled, -s.tree.Bound())
}

func (s *Search) settle(bound float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settled = max(s.settled, bound)
}

// A part is the state of a node. Its region's bounds hold for the points that meet its splits.
type part struct {
	region *layered.Region
	split  []int     // the neurons that have been, in order
	bounds []float64 // on each sum; −Inf once it is settled
	next   int       // the input or the neuron to split
	at     float64
}

func (p *part) half(above bool) *part {
	h := &part{region: p.region.Clone(), split: p.split, bounds: slices.Clone(p.bounds)}
	if above {
		h.region.Lo[p.next] = p.at
	} else {
		h.region.Hi[p.next] = p.at
	}
	if place, found := slices.BinarySearch(p.split, p.next); !found && p.next >= p.region.Inputs() {
		h.split = slices.Insert(slices.Clone(p.split), place, p.next)
	}
	return h
}

// bytes estimates the size of a part with its node.
func (p *part) bytes() int {
	const nodeBytes = 256
	return nodeBytes + 16*p.region.Size() + 8*(len(p.split)+len(p.bounds))
}
