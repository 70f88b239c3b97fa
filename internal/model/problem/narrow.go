package problem

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/property"
)

// enclose sets Lo and Hi from the exact box, from lo and hi unless they are nil, and from what the
// branches imply about the inputs. It returns the branches that it cannot show to be empty.
func (p *Problem) enclose(lo, hi []float64, branches []branch) []branch {
	n := narrower{q: p.Flat, Arithmetic: p.Arithmetic, ends: slices.Repeat([]float64{math.Inf(1)}, len(p.box))}
	for slot, f := range p.box {
		if f != property.True {
			n.ends[slot] = n.outerEnd(p.Flat.Bound(f))
		}
	}
	for i := range lo {
		n.ends[2*i], n.ends[2*i+1] = min(n.ends[2*i], -lo[i]), min(n.ends[2*i+1], hi[i])
	}
	var kept []branch
	n.hull(len(branches), func(i int) bool {
		inhabited := n.settle(branches[i])
		if inhabited && n.jointly(branches[i].rows) {
			inhabited = n.settle(branches[i])
		}
		if inhabited {
			kept = append(kept, branches[i])
		}
		return inhabited
	})
	p.Lo, p.Hi = make([]float64, len(p.box)/2), make([]float64, len(p.box)/2)
	for i := range p.Lo {
		p.Lo[i], p.Hi[i] = 0-n.ends[2*i], n.ends[2*i+1]
		if p.Lo[i] > p.Hi[i] {
			kept = nil
		}
	}
	return kept
}

// A narrower propagates constraints on the inputs through intervals, rounding outward.
type narrower struct {
	Arithmetic
	q     *property.Query
	ends  []float64 // by the slots of a box, with lower bounds negated: less is always tighter
	trail []oldEnd
}

type oldEnd struct {
	slot int
	end  float64
}

// set tightens a slot, and reports whether its interval is still inhabited. It ignores a NaN.
func (n *narrower) set(slot int, end float64) bool {
	if end < n.ends[slot] {
		n.trail = append(n.trail, oldEnd{slot, n.ends[slot]})
		n.ends[slot] = end
	}
	return -n.ends[slot^1] <= n.ends[slot]
}

// maxRounds limits the passes over a branch. Only a shuffled chain of inequalities needs many.
const maxRounds = 100

// settle applies a branch twice, and then for as long as inputs gain bounds that they lacked. It
// goes back and forth, so that a bound travels either way along a chain in one pass.
func (n *narrower) settle(b branch) bool {
	conjuncts := slices.Concat(b.rows, b.pending)
	for round := range maxRounds {
		mark := len(n.trail)
		if !n.all(conjuncts) {
			return false
		}
		gained := slices.ContainsFunc(n.trail[mark:], func(old oldEnd) bool { return math.IsInf(old.end, 1) })
		if len(n.trail) == mark || round > 0 && !gained {
			break
		}
		slices.Reverse(conjuncts)
	}
	return true
}

func (n *narrower) all(formulas []property.Formula) bool {
	return !slices.ContainsFunc(formulas, func(f property.Formula) bool { return !n.apply(f) })
}

// apply narrows the box to where f may hold, and reports false if that is nowhere.
func (n *narrower) apply(f property.Formula) bool {
	switch {
	case f.Kind() == property.And:
		return n.all(n.q.Parts(f))
	case f.Kind() == property.Or:
		parts := n.q.Parts(f)
		return n.hull(len(parts), func(i int) bool { return n.apply(parts[i]) })
	case !n.q.OnInputs(f):
		return true
	case f.Kind() == property.Bounding:
		return n.set(slotOf(n.q.Bound(f)), n.outerEnd(n.q.Bound(f)))
	}
	return n.linear(n.q.Atom(f))
}

// hull narrows the box to the hull of what each alternative leaves of it.
func (n *narrower) hull(alternatives int, apply func(i int) bool) (inhabited bool) {
	mark := len(n.trail)
	var widest []oldEnd // the slots that every inhabited alternative so far has tightened
	for i := range alternatives {
		if apply(i) {
			if !inhabited {
				for _, old := range n.trail[mark:] {
					widest = append(widest, oldEnd{old.slot, math.Inf(-1)})
				}
			}
			inhabited = true
			for k, w := range widest {
				widest[k].end = max(w.end, n.ends[w.slot])
			}
		}
		for _, old := range slices.Backward(n.trail[mark:]) {
			n.ends[old.slot] = old.end
		}
		n.trail = n.trail[:mark]
		widest = slices.DeleteFunc(widest, func(w oldEnd) bool { return w.end >= n.ends[w.slot] })
	}
	for _, w := range widest {
		n.set(w.slot, w.end)
	}
	return inhabited
}

func up(x float64) float64 { return math.Nextafter(x, math.Inf(1)) }

// linear bounds each term of a by its limit less the least values of the other terms.
func (n *narrower) linear(a property.Atom) bool {
	type term struct {
		slot        int     // of the end that the atom bounds
		small, big  float64 // around the coefficient's magnitude
		mostNegated float64 // at least minus the term
	}
	terms := make([]term, len(a.Terms))
	_, room := a.Limit.Enclose() // at least the limit plus each finite mostNegated
	open := 0
	for i, t := range a.Terms {
		e := term{slot: 2*int(t.Var.Index) + 1}
		e.small, e.big = t.Coefficient.Enclose()
		if e.small < 0 {
			e.slot--
			e.small, e.big = -e.big, -e.small
		}
		far := n.ends[e.slot^1]
		e.mostNegated = up(max(e.small*far, e.big*far))
		if math.IsInf(e.mostNegated, 1) {
			open++
		} else {
			room = up(room + e.mostNegated)
		}
		terms[i] = e
	}
	for _, e := range terms {
		own := room
		if open == 0 {
			own = up(room - e.mostNegated)
		} else if open > 1 || !math.IsInf(e.mostNegated, 1) {
			continue
		}
		if !n.set(e.slot, up(max(own/e.small, own/e.big))) {
			return false
		}
	}
	return true
}
