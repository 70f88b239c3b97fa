package inputset

import (
	"math"
	"slices"
)

// A view is a choice as a set has it.
type view struct {
	*Choice
	lo, hi  []float64 // the set's box
	sides   []int32   // of each member, or −1
	nonzero int       // members whose side leaves out zero
}

func (l *Lattice) view(k int, s Set, sides []int32) view {
	c := &l.choices[k]
	v := view{Choice: c, lo: s.Lo, hi: s.Hi, sides: sides[c.first:][:len(c.Inputs)]}
	for _, i := range v.sides {
		if i >= 0 && v.excludesZero(i) {
			v.nonzero++
		}
	}
	return v
}

func (v view) excludesZero(i int32) bool { return v.lo[i] > 0 || v.hi[i] < 0 }

// options yields those that meet the box.
func (v view) options(yield func(*Option) bool) {
	for k := range v.Options {
		if v.fits(&v.Options[k]) && !yield(&v.Options[k]) {
			return
		}
	}
}

func (v view) fits(o *Option) bool {
	listed := 0
	for _, e := range o.Entries {
		i := v.sides[e.Member]
		if i < 0 {
			continue
		}
		if e.Hi < v.lo[i] || e.Lo > v.hi[i] {
			return false
		}
		if v.excludesZero(i) {
			listed++
		}
	}
	return listed == v.nonzero
}

// narrow shrinks the box to the hull of the options that meet it, and reports whether there are any.
func (v view) narrow() bool {
	type hull struct {
		lo, hi float64
		listed int
	}
	const few = 32
	hulls := slices.Grow(make([]hull, 0, few), len(v.sides))
	for range v.sides {
		hulls = append(hulls, hull{lo: math.Inf(1), hi: math.Inf(-1)})
	}
	count := 0
	for o := range v.options {
		count++
		for _, e := range o.Entries {
			h := &hulls[e.Member]
			*h = hull{min(h.lo, e.Lo), max(h.hi, e.Hi), h.listed + 1}
		}
	}
	if count == 0 {
		return false
	}
	for member, i := range v.sides {
		h := hulls[member]
		if h.listed < count {
			h.lo, h.hi = min(h.lo, 0), max(h.hi, 0)
		}
		if i >= 0 {
			v.lo[i], v.hi[i] = max(v.lo[i], h.lo), min(v.hi[i], h.hi)
		}
	}
	return true
}

// nearest returns the option that is nearest to x, or nil if none fits.
func (v view) nearest(x []float64) (best *Option) {
	// Distances are summed in full, since a difference of squares cannot tell close values apart.
	least, all := 0.0, 0.0
	for _, i := range v.sides {
		if i >= 0 {
			all += x[i] * x[i]
		}
	}
	for o := range v.options {
		distance, listed := 0.0, 0.0
		for _, e := range o.Entries {
			if i := v.sides[e.Member]; i >= 0 {
				distance += (x[i] - e.value()) * (x[i] - e.value())
				listed += x[i] * x[i]
			}
		}
		distance += all - listed
		if best == nil || distance < least {
			best, least = o, distance
		}
	}
	return best
}

// write gives x the values of an option, which may be nil.
func (v view) write(o *Option, x []float64) {
	for _, i := range v.sides {
		if i >= 0 {
			x[i] = 0
		}
	}
	if o == nil {
		return
	}
	for _, e := range o.Entries {
		if i := v.sides[e.Member]; i >= 0 {
			x[i] = min(max(e.value(), v.lo[i]), v.hi[i])
		}
	}
}

// mayBeZero reports whether some option of a one-hot group sets none of the inputs that the set has.
func (v view) mayBeZero() bool {
	for o := range v.options {
		if len(o.Entries) == 0 || v.sides[o.Entries[0].Member] < 0 {
			return true
		}
	}
	return false
}

// ontoSimplex projects the members of a one-hot group, by the method of Michelot (1986).
func (v view) ontoSimplex(x []float64) {
	shift := math.Inf(-1)
	for range v.sides {
		sum, count := 0.0, 0.0
		for _, i := range v.sides {
			if i >= 0 && v.hi[i] > 0 && x[i] > shift {
				sum += x[i]
				count++
			}
		}
		if count == 0 || (sum-1)/count <= shift {
			break
		}
		shift = (sum - 1) / count
	}
	if v.mayBeZero() {
		shift = max(shift, 0)
	}
	for _, i := range v.sides {
		if i >= 0 {
			x[i] = min(max(x[i]-shift, v.lo[i]), v.hi[i])
		}
	}
}

// Groups yields the sides of s in each one-hot group of its lattice, if it has one. They sum to at most 1, and to
// exactly 1 if full is true. The slice is valid until the next.
func (s Set) Groups(yield func(sides []int, full bool) bool) {
	l, ok := s.Shape.(*Lattice)
	if !ok {
		return
	}
	var sides []int
	located := l.locate(s, make([]int32, 0, fewMembers))
	for k, c := range l.choices {
		if !c.OneHot {
			continue
		}
		v := l.view(k, s, located)
		sides = sides[:0]
		for _, i := range v.sides {
			if i >= 0 {
				sides = append(sides, int(i))
			}
		}
		if len(sides) > 1 && !yield(sides, !v.mayBeZero()) {
			return
		}
	}
}
