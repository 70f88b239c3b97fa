package proof

import "math"

// A curve is a continuous function that is convex or concave from each of its joints to the next. On such an arc,
// a·f(z) − λ·z is least at an end, or else it is convex and lies above each of its tangents.
type curve struct {
	// at returns f(z) and f′(z). Each errs by at most relative times its magnitude, plus absolute.
	at                 func(z float64) (value, slope float64)
	relative, absolute float64

	joints []float64 // in order
	// A wave has its joints at (k + phase)·π instead, for every whole k.
	wave  bool
	phase float64

	values interval            // holds all of them
	open   bool                // without its ends
	domain func(interval) bool // nil if it is defined everywhere
}

// A wave is followed over a little more than a period, and no further from zero than its joints can be placed.
const longestWave, farthestWave = 7, 1 << 24

func (f *curve) defined(z interval) bool { return f.domain == nil || f.domain(z) }

// hasArcs reports whether f can be followed from joint to joint over all of z.
func (f *curve) hasArcs(z interval) bool {
	return f.defined(z) && (!f.wave || z.hi-z.lo < longestWave && z.reach() < farthestWave)
}

// slopes takes those at the ends and at the joints, since f′ is monotone in between.
func (f *curve) slopes(z interval) interval {
	if f.wave && f.domain == nil && !f.hasArcs(z) { // a sine or a cosine
		return unitBall
	}
	all := interval{math.Inf(1), math.Inf(-1)}
	for at := z.lo; f.hasArcs(z); at = min(f.jointAfter(at), z.hi) {
		p := tilted{f, 1, 0}.point(at)
		if p.doubt-p.doubt != 0 {
			break
		}
		all = interval{min(all.lo, p.slope-p.doubt), max(all.hi, p.slope+p.doubt)}
		if !(at < z.hi) {
			return all
		}
	}
	return everything
}

func (f *curve) span(z stretch) interval {
	return f.values.common(interval{f.least(1, 0, z), -f.least(-1, 0, z)})
}

func (f *curve) least(a, lambda float64, z stretch) float64 {
	level := sumFloor(least(a, f.values), least(-lambda, z.interval))
	if a == 0 || !f.hasArcs(z.interval) {
		return level
	}
	g := tilted{f, a, lambda}
	left := g.point(z.lo)
	bound := left.floor
	for left.z < z.hi {
		right := g.point(min(f.jointAfter(left.z), z.hi))
		bound = min(bound, g.onArc(left, right))
		left = right
	}
	return max(bound, level)
}

// jointAfter returns the first joint beyond z, or +Inf. One that is off by δ leaves a piece that bends the wrong
// way, but only by a curvature of the order of δ. The slopes then move by δ², which their own error covers.
func (f *curve) jointAfter(z float64) float64 {
	for k := math.Floor(z/math.Pi) - 1; f.wave; k++ {
		if joint := (k + f.phase) * math.Pi; joint > z {
			return joint
		}
	}
	for _, joint := range f.joints {
		if joint > z {
			return joint
		}
	}
	return math.Inf(1)
}

// tilted is the function a·f(z) − λ·z.
type tilted struct {
	f         *curve
	a, lambda float64
}

// A point of a tilted curve has at least the value floor, and a slope within doubt of the given one.
type point struct{ z, floor, loss, slope, doubt float64 }

// huge is less than any value or slope that overflows.
const huge = 0x1p1000

func (g tilted) point(z float64) point {
	value, slope := g.f.at(z)
	if math.IsInf(value, 0) && g.a*value > 0 {
		value = math.Copysign(huge, value)
	}
	if math.IsInf(slope, 0) && !(math.Abs(g.a)*huge > 2*math.Abs(g.lambda)) { // not even the sign of g′ is known
		slope = math.NaN()
	}
	height, tilt := g.a*value, least(g.lambda, interval{z, z})
	relative, absolute := g.f.relative+2*unit, math.Abs(g.a)*g.f.absolute+tiny
	p := point{z: z, slope: g.a*slope - g.lambda}
	p.loss = relative*math.Abs(height) + 2*unit*math.Abs(tilt) + absolute
	p.doubt = relative*math.Abs(g.a*slope) + 2*unit*math.Abs(g.lambda) + absolute
	p.floor = height - tilt - p.loss
	if !(p.floor <= math.MaxFloat64) {
		p.floor = math.Inf(-1)
	}
	return p
}

// mostSteps limits the search for the tangent that is level.
const mostSteps = 100

// onArc bounds g from below between two points with no joint in between. Any tangent would do, so the secant
// steps that look for a good one need not be right.
func (g tilted) onArc(left, right point) float64 {
	ends := min(left.floor, right.floor)
	if left.slope >= left.doubt || right.slope <= -right.doubt { // it is concave, or it does not turn
		return ends
	}
	best, bracket := math.Inf(-1), interval{left.z, right.z}
	before, p := left, right
	for step, slow := 0, false; step < mostSteps && best < ends; step++ {
		z := p.z - p.slope*(p.z-before.z)/(p.slope-before.slope)
		if slow || !(bracket.lo < z && z < bracket.hi) {
			z = bracket.nearest(bracket.lo/2 + bracket.hi/2)
		}
		before, p = p, g.point(z)
		drop := max((p.slope+p.doubt)*(z-left.z), (p.doubt-p.slope)*(right.z-z))
		best = max(best, sumFloor(p.floor, -drop*(1+2*unit)))
		if !(drop > p.loss && math.Abs(p.slope) > p.doubt && bracket.lo < z && z < bracket.hi) {
			break
		}
		slow = !slow && !(math.Abs(p.slope) < math.Abs(before.slope)/4)
		if p.slope < 0 {
			bracket.lo = z
		} else {
			bracket.hi = z
		}
	}
	return min(ends, best)
}
