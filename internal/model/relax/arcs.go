package relax

import "math"

// This file relaxes any function from its derivatives and its joints, so that a new one need only list those.

// An arcs is a continuous function that is convex or concave from each of its joints to the next. On
// such an arc |f″| must have no local minimum but at the ends. The errors of Eval and curvature must be
// far below loose·(1 + |result|).
type arcs interface {
	Eval(z float64) (value, slope float64)
	curvature(z float64) float64
	// joint returns the first joint after z, or +Inf.
	joint(z float64) float64
}

const loose = 0x1p-40

// after returns the first of some ascending joints that lies after z.
func after(z float64, joints ...float64) float64 {
	for _, j := range joints {
		if j > z {
			return j
		}
	}
	return math.Inf(1)
}

// A side is sign·f on [l, u], to be bounded from below.
type side struct {
	arcs
	sign, l, u float64
}

func (s side) at(z float64) point {
	value, slope := s.Eval(z)
	return point{z, s.sign * value, s.sign * slope}
}

// support returns the intercept of the highest line with the given slope that stays below.
func (s side) support(slope float64) float64 {
	least := math.Inf(1)
	for a := s.l; ; {
		b := min(s.joint(a), s.u)
		// The slopes are taken just inside, because a joint may be a corner.
		first, last := s.at(math.Nextafter(a, b)), s.at(math.Nextafter(b, a))
		least = min(least, s.at(a).under(slope), s.at(b).under(slope))
		if first.slope < slope && slope < last.slope {
			p := s.touch(first, last, slope)
			tilt := p.slope - slope
			least = min(least, p.under(slope)-max(tilt*(p.z-a), tilt*(p.z-b)))
		}
		a = b
		if !(a < s.u) {
			return least - loose*(1+math.Abs(slope))*(s.u-s.l)
		}
	}
}

// under returns the intercept of a line that passes just under p.
func (p point) under(slope float64) float64 {
	return p.f - slope*p.z - loose*(1+math.Abs(p.f)+math.Abs(slope*p.z))
}

// touch finds about where a convex arc has the given slope, by Newton steps within a bracket.
func (s side) touch(a, b point, slope float64) point {
	width, p := b.z-a.z, s.at(middle(a.z, b.z))
	for range 60 {
		if math.Abs(p.slope-slope)*width < loose*(1+math.Abs(p.f)) {
			break
		}
		if p.slope < slope {
			a = p
		} else {
			b = p
		}
		z := p.z - (p.slope-slope)/(s.sign*s.curvature(p.z))
		if !(z > a.z && z < b.z) {
			z = middle(a.z, b.z)
		}
		p = s.at(z)
	}
	return p
}

func (s side) lines() Pencil {
	mid := s.at(middle(s.l, s.u))
	chord := chordBelow(s.at(s.l), s.at(s.u)).Slope
	if s.joint(s.l) >= s.u {
		if s.sign*s.curvature(mid.z) > 0 {
			return s.tangents(mid)
		}
		return Pencil{Slope: chord, Intercept: s.support(chord)}
	}
	// Across a joint, mix the two lines that are best if the side is mostly concave or mostly convex.
	a, b := Line{chord, s.support(chord)}, Line{mid.slope, s.support(mid.slope)}
	p := Pencil{Slope: a.Slope, DSlope: b.Slope - a.Slope, Intercept: a.Intercept, DIntercept: b.Intercept - a.Intercept}
	intercepts, slopes := math.Abs(a.Intercept)+math.Abs(b.Intercept), math.Abs(a.Slope)+math.Abs(b.Slope)
	p.Intercept -= slack(intercepts, slopes, reachOf(s.l, s.u))
	if p.DSlope*mid.z+p.DIntercept > 0 {
		p.Start = 1
	}
	return p
}

// tangents returns lines below a convex arc: the tangents of a parabola that touches it at p, and that
// bends no more than it does within a distance of p.
func (s side) tangents(p point) Pencil {
	distance := 0.4 * (s.u - s.l)
	bend := min(s.sign*s.curvature(p.z-distance), s.sign*s.curvature(p.z+distance))
	bend = max(bend-loose*(1+bend), 0)
	turn, drop := bend*distance, bend*distance*distance/2 // of the last line, at p
	lines := Pencil{
		Slope: p.slope - turn, DSlope: 2 * turn, Start: 0.5,
		Intercept: p.under(p.slope) + turn*p.z - drop, DIntercept: 4*drop - 2*turn*p.z, Bend: -4 * drop,
	}
	lines.Intercept -= loose * (turn*reachOf(s.l, s.u) + (1+math.Abs(p.slope))*(s.u-s.l))
	return lines
}

// rangeOfArcs implements Func.Range, given bounds on f everywhere.
func rangeOfArcs(f arcs, l, u, floor, ceiling float64) (lo, hi float64) {
	if least := (side{f, 1, l, u}).support(0); least > floor {
		floor = least
	}
	if most := -(side{f, -1, l, u}).support(0); most < ceiling {
		ceiling = most
	}
	return floor, ceiling
}

// relaxArcs implements Func.Relax.
func relaxArcs(f interface {
	Func
	arcs
}, l, u float64) Relaxation {
	if !(reachOf(l, u) < 1e100) {
		return level(f.Range(l, u))
	}
	return Relaxation{side{f, 1, l, u}.lines(), side{f, -1, l, u}.lines().scaled(-1, 1)}.orLevel(f, l, u)
}
