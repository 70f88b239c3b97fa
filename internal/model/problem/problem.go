// Package problem turns networks and a query into what the solver sees: for each distinct input
// box, a graph that ends in margins, and the cases over those margins that are unsafe.
package problem

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Problem is one box of a query. It is immutable.
type Problem struct {
	*Model

	// Graph is the Model's Base plus a last Linear node with a margin for each of Rows, which reads
	// the node before it and perhaps node 0. The problems of a Set that have the same Rows share it.
	Graph *graph.Graph
	// Lo and Hi are finite and enclose the region. InnerLo and InnerHi are the extreme values of the
	// model's element type within it; where an interval holds none, both are the nearest.
	Lo, Hi, InnerLo, InnerHi []float64

	// A point of the region is unsafe if, for some case, each margin listed is ≤ 0 (< 0 if Strict).
	// A case that lists none holds everywhere, and a problem with no cases is safe.
	Cases  [][]int
	Strict []bool
	// Rows are the atoms of Model.Flat behind the margins.
	Rows []property.Formula
	// Pending lists for each case the disjunctions that must hold too, but were too many to expand.
	// Without them a case is a relaxation: its proof stands, but its points may need [Problem.Refine].
	Pending [][]property.Formula
	// Lattice is what the integers and the finite choices leave of the box, or nil if each has one value.
	// No case repeats what it says.
	Lattice *inputset.Lattice
	// Ball holds the region too, or is nil. No case repeats what it says, unless the query has a lattice.
	Ball    *inputset.Ball
	Divided bool // it is a part from [Problem.Divide]

	box     box
	celling *celling // nil unless it comes from [Problem.InCells]
}

// Bounds returns the property's exact bounds on input i. Either is nil if it is only implied by
// other constraints.
func (p *Problem) Bounds(i int) (lower, upper *property.Bound) { return p.box.ends(p.Flat, i) }

// Confines is [Problem.Bounds] for a proof, which must also cover the float nearest to each end unless
// the arithmetic is real: then only Lo and Hi confine the input.
func (p *Problem) Confines(i int) (lower, upper *property.Bound) {
	if p.Arithmetic != Real {
		return nil, nil
	}
	return p.Bounds(i)
}

// A Set is the problems of a query, which holds if and only if one of them has an unsafe point.
// It is safe for concurrent use.
type Set struct {
	*Model
	Group int // the size that it was [Set.GroupedBy], or 0

	box     box
	lo, hi  []float64         // what is known of the inputs besides the box; nil for nothing
	lattice *inputset.Lattice // nil for none
	regions []region
}

// New checks that the networks fit the query, and lowers them. Give a network for each that the
// query declares, in order; those that are equal-to another may all be left out.
func New(ctx context.Context, nets []*network.Network, q *property.Query) (*Set, error) {
	return NewIn(ctx, nets, q, "", 1)
}

// NewIn is [New] in a chosen arithmetic. Lowering and [Model.Run] use up to so many goroutines.
func NewIn(ctx context.Context, nets []*network.Network, q *property.Query, a Arithmetic, threads int) (*Set, error) {
	return NewCompiler().NewIn(ctx, nets, q, a, threads)
}

// NewIn is the function [NewIn], but lowers only what c does not hold yet.
func (c *Compiler) NewIn(
	ctx context.Context, nets []*network.Network, q *property.Query, a Arithmetic, threads int,
) (*Set, error) {
	m, err := strongestModel(ctx, nets, q, a, workshop{threads: threads, compiler: c})
	if err != nil {
		return nil, err
	}
	return m.newSet(ctx)
}

// newSet expands the query into its problems.
func (m *Model) newSet(ctx context.Context) (*Set, error) {
	s := &Set{Model: m, box: make(box, 2*m.Base.Inputs())}
	if m.discrete != nil {
		s.lo, s.hi = m.discrete.lo, m.discrete.hi
		s.lattice = m.discrete.lattice
	}
	s.encloseBall()
	if err := s.expand(ctx, func(e *expansion) { e.root(m.Flat.Root()) }); err != nil {
		return nil, err
	}
	var kept []region
	for i, r := range s.regions {
		if !r.bounded {
			p := s.At(i)
			if len(p.Cases) == 0 {
				continue
			}
			if err := cmp.Or(p.checkBounded(), context.Cause(ctx)); err != nil {
				return nil, err
			}
		}
		kept = append(kept, r)
	}
	s.regions = kept
	if err := s.checkLimits(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Len returns the number of problems. It is zero if the input region is plainly empty.
func (s *Set) Len() int { return len(s.regions) }

// At builds problem i. A query may have 100,000 boxes, so none is built before it is asked for.
func (s *Set) At(i int) *Problem {
	r := &s.regions[i]
	p := &Problem{Model: s.Model, Graph: r.margins.graph(s.Model), Rows: r.margins.rows, box: s.box.with(s.Flat, r.bounds)}
	p.Strict = make([]bool, len(p.Rows))
	for row, f := range p.Rows {
		p.Strict[row] = s.Flat.Atom(f).Strict
	}
	for _, b := range p.enclose(s.lo, s.hi, r.branches) {
		p.Cases, p.Pending = append(p.Cases, r.margins.positions(b.rows)), append(p.Pending, b.pending)
	}
	if s.lattice != nil && !p.fitLattice(s.lattice) {
		p.Cases, p.Pending = nil, nil
	}
	if !p.fitBall() {
		p.Cases, p.Pending = nil, nil
	}
	p.roundInward()
	return p
}

func (p *Problem) checkBounded() error {
	for j := range p.Lo {
		missing := "lower or upper"
		switch below, above := math.IsInf(p.Lo[j], 0), math.IsInf(p.Hi[j], 0); {
		case !below && !above:
			continue
		case !below:
			missing = "upper"
		case !above:
			missing = "lower"
		}
		return fmt.Errorf("input %s has no %s bound; assert a finite range for every input, in every alternative",
			p.name(property.X(j)), missing)
	}
	return nil
}
