package problem

import (
	"maps"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/property"
)

// A real input that only step functions read matters only by the cell that it is in, between their jumps. One value
// can stand for each cell, which makes the input a finite choice.

// Limits on the cells of one input.
const (
	maxJumps    = 1 << 12
	maxCellWork = 1 << 22 // jumps times readers
)

// A cell is the values of an input, within a box, on which its readers are all constant.
type cell struct {
	standIn float64 // has the same steps, and is far from a jump if it can be. It may be outside the box
	member  float64 // is in the box
}

// A celling tells what the stand-ins of a problem stand for.
type celling struct {
	of    *Problem
	cells map[int][]cell // by input, in order
}

// InCells returns a problem that is safe just if p is, in which each input that only step functions read is a
// finite choice. It returns p itself if there is no such input. Otherwise the result is for searching only: its
// box is no part of the region, and [Problem.Near] leads back to p.
func (p *Problem) InCells() *Problem {
	isPending := func(clauses []property.Formula) bool { return len(clauses) > 0 }
	if p.celling != nil || len(p.stepReaders()) == 0 || slices.ContainsFunc(p.Pending, isPending) {
		return p
	}
	if _, isLattice := p.Shape().(*inputset.Lattice); p.Shape() != nil && !isLattice { // which ties inputs together
		return p
	}
	readers := maps.Clone(p.stepReaders())
	for _, f := range p.Rows {
		for v := range p.Flat.Vars(f) {
			if p.Flat.IsInput(v) {
				delete(readers, int(v.Index))
			}
		}
	}
	celled, set := *p, p.InputSet()
	celled.celling = &celling{of: p, cells: map[int][]cell{}}
	celled.Lo, celled.Hi = slices.Clone(p.Lo), slices.Clone(p.Hi)
	celled.box = slices.Clone(p.box)
	var choices []inputset.Choice
	for _, i := range slices.Sorted(maps.Keys(readers)) {
		if set.Fixed(i) || p.Lattice != nil && p.Lattice.Discrete(set.Origin[i]) {
			continue
		}
		cells := p.cellsOf(i, readers[i])
		if len(cells) == 0 {
			continue
		}
		celled.celling.cells[i] = cells
		celled.Lo[i], celled.Hi[i] = cells[0].standIn, cells[len(cells)-1].standIn
		celled.box[2*i], celled.box[2*i+1] = property.True, property.True
		c := inputset.Choice{Inputs: []int32{int32(i)}}
		for _, each := range cells {
			c.Options = append(c.Options, inputset.Option{Entries: []inputset.Entry{{Lo: each.standIn, Hi: each.standIn}}})
		}
		choices = append(choices, c)
	}
	if choices == nil {
		return p
	}
	lattice := p.Lattice
	if lattice == nil {
		lattice = inputset.NewLattice(make([]bool, len(p.Lo)), nil)
	}
	part := celled.within(lattice.And(choices), celled.Lo, celled.Hi)
	part.Divided = p.Divided
	return part
}

// cellsOf returns the cells of input i, or none if it cannot tell them all apart.
func (p *Problem) cellsOf(i int, readers []graph.StepReader) (cells []cell) {
	lo, hi := p.Lo[i], p.Hi[i]
	jumps := jumpsOf(readers, lo, hi)
	if jumps == nil {
		return nil
	}
	alike := func(x, y float64) bool {
		return !slices.ContainsFunc(readers, func(r graph.StepReader) bool {
			_, atX := r.Func.Plateau(r.Sign*x + r.Shift)
			_, atY := r.Func.Plateau(r.Sign*y + r.Shift)
			return atX != atY
		})
	}
	add := func(c cell) {
		if len(cells) == 0 || !alike(cells[len(cells)-1].standIn, c.standIn) {
			cells = append(cells, c)
		}
	}
	between := func(k int) float64 { return jumps[k-1]/2 + jumps[k]/2 }
	lower, upper := p.Confines(i)
	for k := 1; k < len(jumps); k++ {
		from, to := jumps[k-1], jumps[k]
		if !(from < between(k) && between(k) < to) {
			return nil
		}
		if from < hi && to > lo {
			add(cell{standIn: between(k), member: max(from, lo)/2 + min(to, hi)/2})
		}
		if to < lo || to > hi || lower != nil && !lower.Admits(to) || upper != nil && !upper.Admits(to) {
			continue
		}
		at := cell{standIn: to, member: to}
		if alike(to, between(k)) {
			at.standIn = between(k)
		} else if alike(to, between(k+1)) {
			at.standIn = between(k + 1)
		}
		if at.standIn <= to || to == hi { // or the next stretch has it
			add(at)
		}
	}
	return cells
}

// jumpsOf returns, in order, two ends well outside an interval and every value between them at which a reader
// jumps. It returns nil if those are too many, or if one of them may be no float64.
func jumpsOf(readers []graph.StepReader, lo, hi float64) []float64 {
	room := 1 + (math.Abs(lo)+math.Abs(hi))/1024
	jumps := []float64{lo - room, hi + room}
	for _, r := range readers {
		a, b := r.Sign*(lo-room)+r.Shift, r.Sign*(hi+room)+r.Shift
		for z := math.Nextafter(min(a, b), math.Inf(-1)); ; {
			plateau, _ := r.Func.Plateau(z)
			if plateau.Hi > math.Nextafter(max(a, b), math.Inf(1)) {
				break
			}
			if r.Shift != 0 && plateau.Hi != 0 || len(jumps) > maxJumps || len(jumps)*len(readers) > maxCellWork {
				return nil
			}
			jumps = append(jumps, min(max(r.Sign*(plateau.Hi-r.Shift), jumps[0]), jumps[1]))
			z = math.Nextafter(plateau.Hi, math.Inf(1))
		}
	}
	slices.Sort(jumps)
	return slices.Compact(jumps)
}

// members returns x with each stand-in replaced by a value in its cell.
func (c *celling) members(x []float64) []float64 {
	x = slices.Clone(x)
	for i, cells := range c.cells {
		nearest := cells[0]
		for _, other := range cells {
			if math.Abs(other.standIn-x[i]) < math.Abs(nearest.standIn-x[i]) {
				nearest = other
			}
		}
		x[i] = nearest.member
	}
	return x
}
