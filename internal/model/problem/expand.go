package problem

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/property"
)

const (
	smallDNF = 256     // a conjunction of disjunctions is multiplied out if it has at most this many cases
	maxCases = 1 << 20 // or, up to this many, if it is just one disjunction times another
	maxWork  = 1 << 27 // atoms in all cases together, each counted wherever it appears
)

// A region is the branches that share a box.
type region struct {
	bounds   []property.Formula // where its box differs from the Set's, in order of handle
	bounded  bool               // the box has all of its bounds
	branches []branch
	margins  *margins
}

// A branch is a conjunction of atoms, in order of handle, and of disjunctions.
type branch struct{ rows, pending []property.Formula }

// An expansion walks the disjunctive normal form depth first, adding each branch to a Set.
type expansion struct {
	*Set
	ctx  context.Context
	err  error
	work int

	// The current branch. The Set's box is changed in place, and restored from the trail.
	trail         []change
	missing       int // empty slots of the box
	rows, pending []property.Formula

	byBox   map[uint64]int
	scratch []property.Formula
	// region is that of the box as it stands, once a branch has been added to it, and otherwise -1.
	region int
}

type change struct {
	slot     int32
	old, new property.Formula
}

// expand fills s.regions with the branches that start visits.
func (s *Set) expand(ctx context.Context, start func(*expansion)) error {
	e := &expansion{Set: s, ctx: ctx, byBox: map[uint64]int{}, region: -1}
	for _, f := range s.box {
		if f == property.True {
			e.missing++
		}
	}
	start(e)
	if e.err != nil {
		return e.err
	}
	shareMargins(s.regions)
	return nil
}

// root expands a whole query.
func (e *expansion) root(f property.Formula) {
	e.trail = make([]change, 0, len(e.box))
	if !e.assume(f) {
		return
	}
	e.trail = e.trail[:0] // these bounds are common to all regions
	if e.discrete != nil {
		isStated := func(f property.Formula) bool { return e.discrete.stated[f] }
		e.rows, e.pending = slices.DeleteFunc(e.rows, isStated), slices.DeleteFunc(e.pending, isStated)
	}
	var widest, second float64 = 1, 1
	for _, clause := range e.pending {
		width := float64(len(e.Flat.Parts(clause)))
		widest, second = max(widest, width), max(second, min(widest, width))
	}
	if e.size(e.pending...) <= max(smallDNF, min(widest*second, maxCases)) {
		e.multiply(0)
		return
	}
	// Expand the clause that says most about the outputs, and leave the others for Refine.
	best, bestWidth := 0, 0
	for i, clause := range e.pending {
		if width := len(e.Flat.Parts(clause)); width > bestWidth && !e.Flat.OnInputs(clause) {
			best, bestWidth = i, width
		}
	}
	if bestWidth == 0 && len(e.pending) > 1 {
		e.emit()
		return
	}
	e.split(best, e.Flat.Parts(e.pending[best]))
}

// size returns the number of cases in the disjunctive normal form of a conjunction.
func (e *expansion) size(conjuncts ...property.Formula) float64 {
	product := 1.0
	for _, f := range conjuncts {
		switch f.Kind() {
		case property.And:
			product *= e.size(e.Flat.Parts(f)...)
		case property.Or:
			parts, sum := e.Flat.Parts(f), 0.0
			for i := range parts {
				sum += e.size(parts[i : i+1]...)
			}
			product *= max(sum, 1)
		}
	}
	return product
}

// split replaces pending clause i with each of its alternatives in turn, whose own disjunctions
// are multiplied out only if that is cheap.
func (e *expansion) split(i int, alternatives []property.Formula) {
	e.pending = slices.Delete(e.pending, i, i+1)
	kept := len(e.pending)
	e.each(alternatives, func() {
		if e.size(e.pending[kept:]...) <= smallDNF {
			e.multiply(kept)
		} else {
			e.emit()
		}
	})
}

// multiply expands all pending clauses but the first few.
func (e *expansion) multiply(kept int) {
	if len(e.pending) == kept {
		e.emit()
		return
	}
	last := len(e.pending) - 1
	clause := e.pending[last]
	e.pending = e.pending[:last]
	e.each(e.Flat.Parts(clause), func() { e.multiply(kept) })
	e.pending = append(e.pending, clause)
}

// each calls visit under each of the alternatives that leaves the box inhabited.
func (e *expansion) each(alternatives []property.Formula, visit func()) {
	start := e.mark()
	for _, f := range alternatives {
		e.err = cmp.Or(e.err, e.ctx.Err())
		if e.err != nil {
			return
		}
		if e.assume(f) {
			visit()
		}
		e.restore(start)
	}
}

// A mark is the extent of the current branch.
type mark struct{ trail, missing, rows, pending int }

func (e *expansion) mark() mark { return mark{len(e.trail), e.missing, len(e.rows), len(e.pending)} }

// restore takes back what was assumed after a mark.
func (e *expansion) restore(m mark) {
	for _, c := range slices.Backward(e.trail[m.trail:]) {
		e.box[c.slot] = c.old
		e.region = -1
	}
	e.trail = e.trail[:m.trail]
	e.missing = m.missing
	e.rows = e.rows[:m.rows]
	e.pending = e.pending[:m.pending]
}

// assume adds f to the branch, and reports false if that plainly leaves it empty.
func (e *expansion) assume(f property.Formula) bool {
	e.work++
	switch q := e.Flat; {
	case f == property.False:
		return false
	case f.Kind() == property.And:
		for _, part := range q.Parts(f) {
			if !e.assume(part) {
				return false
			}
		}
	case f.Kind() == property.Or:
		e.pending = append(e.pending, f)
	case f.Kind() == property.Linear || !q.IsInput(q.Bound(f).Var):
		e.rows = append(e.rows, f)
	default:
		slot := slotOf(q.Bound(f))
		old := e.box[slot]
		if old == property.True {
			e.missing--
		} else if q.Bound(old).Implies(q.Bound(f)) {
			return true
		}
		e.box[slot] = f
		e.region = -1
		e.trail = append(e.trail, change{int32(slot), old, f})
		return !e.box.isEmpty(q, slot/2)
	}
	return true
}

// emit adds the current branch to the region of its box.
func (e *expansion) emit() {
	if e.region < 0 {
		e.region = e.regionOfBox()
	}
	e.work += len(e.rows) + len(e.pending)
	if e.work > maxWork {
		e.err = fmt.Errorf("the property's cases have more comparisons in all than the limit of %d; "+
			"split it into several", maxWork)
		return
	}
	r := &e.regions[e.region]
	r.branches = append(r.branches, branch{distinct(slices.Clone(e.rows)), slices.Clone(e.pending)})
}

// regionOfBox returns the region that has the current box, and adds it if there is none.
func (e *expansion) regionOfBox() int {
	e.work += len(e.trail)
	bounds := e.scratch[:0]
	for _, c := range e.trail {
		if e.box[c.slot] == c.new {
			bounds = append(bounds, c.new)
		}
	}
	slices.Sort(bounds)
	e.scratch = bounds
	key := fingerprint(bounds)
	i, seen := e.byBox[key]
	if !seen || !slices.Equal(e.regions[i].bounds, bounds) {
		i = len(e.regions)
		e.byBox[key] = i
		e.regions = append(e.regions, region{bounds: slices.Clone(bounds), bounded: e.missing == 0})
	}
	return i
}

func distinct(list []property.Formula) []property.Formula {
	slices.Sort(list)
	return slices.Compact(list)
}

// fingerprint hashes a list. A collision only costs some sharing.
func fingerprint(list []property.Formula) (h uint64) {
	for _, f := range list {
		h = (h ^ h>>32 ^ uint64(f)) * 0x9e3779b97f4a7c15
	}
	return h
}
