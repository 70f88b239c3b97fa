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

// A Model is a network as a function of real inputs, since a segment between two whole ones leaves the lattice.
type Model struct {
	graph *graph.Graph
	net   *layered.Net
}

// Compile returns the model of a graph in real arithmetic. It serves any number of goals.
func Compile(g *graph.Graph) Model {
	g = g.WithoutGrains()
	return Model{g, layered.Compile(g)}
}

// over returns the net on a box, with only what is known without a pass.
func (m Model) over(lo, hi []float64) *layered.Region {
	fresh := m.net.Over(lo, hi)
	fresh.Floor(m.graph)
	fresh.Confine(m.graph)
	return fresh.Region
}

// Jumps reports whether the network has a step function. No part that holds one of its jumps is ever closed.
func (m Model) Jumps() bool {
	steps, _ := m.net.Steps()
	return steps > 0
}

// A Goal asks for the greatest measure of the gradient of any of some sums of outputs, over a box.
type Goal struct {
	Model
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

// New bounds the neurons on the box. It fails if the net is too large, or if a function may be undefined there or,
// outside a softmax, overflow.
func New(ctx context.Context, g Goal) (*Search, error) {
	s := &Search{Goal: g, root: g.over(g.Lo, g.Hi), settled: math.Inf(-1)}
	tightener := crown.Tightener{Threads: g.Threads}
	if !tightener.Tighten(ctx, s.root, crown.Schedule{}) {
		return nil, errEmpty
	}
	var err error
	s.chain, err = jacobian.NewChain(g.net, s.root, g.Inputs)
	if err != nil {
		return nil, err
	}
	err = s.root.FaultWhere(g.graph, func(j int) bool { return !s.chain.Pooled(j) })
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
func (s *Search) Run(ctx context.Context, nodes int64) bab.Outcome {
	outcome := s.tree.Run(ctx, nodes)
	if outcome == bab.Closed && s.settled > s.Referee.Enough() { // some part could not be split
		return bab.Undecided
	}
	return outcome
}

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
