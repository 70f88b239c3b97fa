package relax

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// This file has what the step functions share: [Jump] and [Stairs].

// A Stepped function is constant from each of its breakpoints to the next.
type Stepped interface {
	Piecewise
	// Plateau returns the longest interval round z on which the function is constant, and its value there.
	Plateau(z float64) (in Interval, value float64)
	// OnGrain returns the function for an argument that has the given grain, as well as its own.
	OnGrain(g Grain) Stepped

	grain() Grain
	// extremes returns the least and the greatest value from one argument to another.
	extremes(first, last float64) (lo, hi float64)
	// corners returns points, from left to right, whose convex hull holds the graph on a stretch.
	corners(s stretch) outline
	// divide returns the best break between two arguments that are on different plateaus, if there is one.
	divide(first, last float64) (Break, bool)
}

// A Grain is a power of two of which the true argument of a step function is a multiple, or zero if none is known.
// Ranges and lines then hold only at its multiples, and bounds that rounding has blurred still tell a tie.
type Grain float64

// nearest returns the multiple that is nearest to z.
func (g Grain) nearest(z float64) float64 { return g.round(z, math.Round) }

func (g Grain) round(z float64, whole func(float64) float64) float64 {
	if g == 0 || !(math.Abs(z) < 0x1p52*float64(g)) { // a larger number is a multiple already
		return z
	}
	if 0 < math.Abs(z) && math.Abs(z) < float64(g)/4 { // the quotient must not underflow
		z = math.Copysign(float64(g)/4, z)
	}
	return whole(z/float64(g)) * float64(g)
}

// finestGrain is the least share of a breakpoint by which it may be moved between two multiples.
const finestGrain = 0x1p-40

// between moves a break off the multiples, so that a multiplier can tell its sides apart.
func (g Grain) between(b Break) Break {
	switch half := float64(g) / 2; {
	case half <= finestGrain*math.Abs(b.At) || g.nearest(b.At) != b.At:
	case b.Strict == StrictBelow:
		b.At -= half
	default:
		b.At += half
	}
	return b
}

// A stretch is the arguments from l to u. Its first and its last plateau are those of first and last, which differ
// from l and u only at an open end.
type stretch struct{ l, first, last, u float64 }

// stretchOf returns the part of an interval that a true argument can take.
func stretchOf(in Interval, g Grain) stretch {
	s := stretch{in.Lo, in.Lo, in.Hi, in.Hi}
	if in.OpenLo {
		s.first = math.Nextafter(in.Lo, in.Hi)
	}
	if in.OpenHi {
		s.last = math.Nextafter(in.Hi, in.Lo)
	}
	if s.first > s.last { // no float64 lies within
		s.first, s.last = s.last, s.first
	}
	first, last := g.round(s.first, math.Ceil), g.round(s.last, math.Floor)
	if g == 0 || !(first <= last) {
		return s
	}
	// A number that is too large to be moved may have multiples between it and an open end.
	if math.Abs(first) < 0x1p52*float64(g) {
		s.l = first
	}
	if math.Abs(last) < 0x1p52*float64(g) {
		s.u = last
	}
	s.first, s.last = first, last
	return s
}

func rangeOf(f Stepped, in Interval) (lo, hi float64) {
	if math.IsNaN(in.Lo) || math.IsNaN(in.Hi) {
		return f.extremes(math.Inf(-1), math.Inf(1))
	}
	s := stretchOf(in, f.grain())
	return f.extremes(s.first, s.last)
}

func breakpointOf(f Stepped, in Interval) (Break, bool) {
	s := stretchOf(in, f.grain())
	if lo, hi := f.extremes(s.first, s.last); !(lo < hi) {
		return Break{}, false
	}
	b, ok := f.divide(s.first, s.last)
	return f.grain().between(b), ok
}

// endOf returns the break at the upper end of a plateau.
func endOf(plateau Interval) Break {
	if plateau.OpenHi {
		return Break{plateau.Hi, StrictBelow}
	}
	return Break{plateau.Hi, StrictAbove}
}

// A confined is a step function whose argument keeps off the open ends of an interval.
type confined struct {
	Stepped
	in Interval
}

func (c confined) part(l, u float64) Interval {
	return Interval{l, u, c.in.OpenLo && l == c.in.Lo, c.in.OpenHi && u == c.in.Hi}
}

// Eval implements [Func].
func (c confined) Eval(z float64) (value, slope float64) {
	s := stretchOf(c.in, c.grain())
	return c.Stepped.Eval(min(max(z, s.first), s.last))
}

// Range implements [Func].
func (c confined) Range(l, u float64) (lo, hi float64) { return rangeOf(c.Stepped, c.part(l, u)) }

// Relax implements [Func].
func (c confined) Relax(l, u float64) Relaxation { return hullOf(c.Stepped, c.part(l, u)) }

// An outline is a few points of a plane, from left to right.
type outline struct {
	points [14]corner
	count  int
}

type corner struct{ z, f float64 }

// addPlateau appends a level stretch, unless it is empty.
func (o *outline) addPlateau(from, to, value float64) {
	if from <= to {
		o.points[o.count], o.points[o.count+1] = corner{from, value}, corner{to, value}
		o.count += 2
	}
}

func (o outline) negated() outline {
	for i := range o.count {
		o.points[i].f = -o.points[i].f
	}
	return o
}

// steepest limits the slope of an edge, as a multiple of the height of the graph over its width. A steeper line
// helps on next to none of the interval, and its rounding is large.
const steepest = 1024

// hullOf relaxes f by the edges of the convex hull of its graph.
func hullOf(f Stepped, in Interval) Relaxation {
	lo, hi := rangeOf(f, in)
	s := stretchOf(in, f.grain())
	if lo == hi || !roundoff.Finite(s.u-s.l, hi-lo) || max(-lo, hi) > highestStair {
		return level(lo, hi)
	}
	o, limit := f.corners(s), steepest*(hi-lo)/(s.u-s.l)
	stairs, _ := f.(Stairs)
	r := Relaxation{o.below(limit, stairs.Apart), o.negated().below(limit, stairs.Apart).scaled(-1, 1)}
	return r.orLevel(f, in.Lo, in.Hi)
}

// below returns the lines under o that lie between two edges of its hull. They start from the edge under the middle,
// which leaves the least area, or else from the level line.
func (o outline) below(limit float64, startLevel bool) Pencil {
	main, other := o.edges(limit)
	if startLevel {
		main, other = 0, main
	}
	p, q := o.under(min(main, other)), o.under(max(main, other))
	pencil := Pencil{Slope: p.Slope, DSlope: q.Slope - p.Slope, DIntercept: q.Intercept - p.Intercept}
	reach := reachOf(o.points[0].z, o.points[o.count-1].z)
	size := math.Abs(p.Intercept) + math.Abs(q.Intercept) + math.Abs(o.points[0].f) + math.Abs(o.points[o.count-1].f)
	pencil.Intercept = p.Intercept - slack(size+1, math.Abs(main)+math.Abs(other), 2*reach)
	if main > other {
		pencil.Start = 1
	}
	return pencil
}

// edges returns the slope of the lower hull's edge under the middle, and that of its nearer neighbour. Each is zero
// if there is none within the limit. Any slope gives a valid line, so nothing here need be exact.
func (o outline) edges(limit float64) (main, other float64) {
	hull := o.points[:0] // o is a copy
	for _, p := range o.points[:o.count] {
		for n := len(hull); n > 1 && !turnsUp(hull[n-2], hull[n-1], p); n-- {
			hull = hull[:n-1]
		}
		if n := len(hull); n == 1 && hull[0].z == p.z {
			hull[0].f = min(hull[0].f, p.f)
		} else if n == 0 || hull[n-1].z < p.z {
			hull = append(hull, p)
		}
	}
	slope := func(i int) (_ float64, usable bool) {
		if i < 0 || i+1 >= len(hull) {
			return 0, false
		}
		s := (hull[i+1].f - hull[i].f) / (hull[i+1].z - hull[i].z)
		if math.Abs(s) <= limit {
			return s, true
		}
		return 0, false
	}
	mid, at := middle(hull[0].z, hull[len(hull)-1].z), 0
	for at+2 < len(hull) && hull[at+1].z <= mid {
		at++
	}
	main, _ = slope(at)
	left, hasLeft := slope(at - 1)
	right, hasRight := slope(at + 1)
	// A level edge is the bound of intervals, which is worth more than a steep one.
	if hasRight && (!hasLeft || left != 0 && (right == 0 || hull[at+1].z-mid < mid-hull[at].z)) {
		return main, right
	}
	return main, left
}

// turnsUp reports whether b lies below the line from a to c, or c straight above b.
func turnsUp(a, b, c corner) bool { return (b.f-a.f)*(c.z-a.z) < (c.f-a.f)*(b.z-a.z) }

// under returns the highest line of a slope under all of o, rounded to nearest.
func (o *outline) under(slope float64) Line {
	line := Line{slope, math.Inf(1)}
	for _, p := range o.points[:o.count] {
		line.Intercept = min(line.Intercept, p.f-slope*p.z)
	}
	return line
}
