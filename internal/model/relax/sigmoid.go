package relax

import "math"

// Sigmoid is σ(z) = 1/(1 + e^−z). It is convex up to zero and concave from there on.
type Sigmoid struct{}

// Name implements [Func].
func (Sigmoid) Name() string { return "sigmoid" }

// Eval implements [Func].
func (Sigmoid) Eval(z float64) (value, slope float64) {
	p, _ := sigmoidAt(z)
	return p.f, p.slope
}

// sigmoidAt returns the points at z and at −z. Going through e^−|z| avoids overflow and cancellation.
func sigmoidAt(z float64) (at, opposite point) {
	e := math.Exp(-math.Abs(z))
	high := 1 / (1 + e)
	low := e * high
	slope := low * high
	if z < 0 {
		high, low = low, high
	}
	return point{z, high, slope}, point{-z, low, slope}
}

// Range implements [Func].
func (Sigmoid) Range(l, u float64) (lo, hi float64) {
	a, _ := sigmoidAt(l)
	b, _ := sigmoidAt(u)
	return max(below(a.f), 0), min(above(b.f), 1)
}

// Relax implements [Func]. Each side is the chord where that is valid, and else the tangents that are,
// starting from the one that leaves the least area.
func (f Sigmoid) Relax(l, u float64) Relaxation {
	if !(reachOf(l, u) < 1e100) {
		return level(f.Range(l, u))
	}
	a, minusA := sigmoidAt(l)
	b, minusB := sigmoidAt(u)
	mid, minusMid := sigmoidAt(middle(l, u))
	upper := sigmoidBelow(minusB, minusMid, minusA).scaled(-1, -1) // σ(z) = 1 − σ(−z)
	upper.Intercept = above(upper.Intercept + 1)
	return Relaxation{sigmoidBelow(a, mid, b), upper}
}

func sigmoidBelow(l, mid, u point) Pencil {
	last, excess := u, 0.0
	if u.z > 0 {
		// With a slope up to σ′(l), σ less the line rises and then falls, so it is least at an end.
		if chord := chordBelow(l, u); l.z >= 0 || chord.Slope <= l.slope {
			return chord
		}
		// A tangent to the convex part is below the concave part if it is at u, and earlier ones are lower there.
		last = lastTangent(l, u)
		excess = max(0, overshoot(last, u)+slack(2, last.slope, u.z-last.z))
	}
	if mid.z > last.z {
		mid = last
	}
	lines := tangentsBelow(l, mid, last, mid.slope*(1-2*mid.f-pad), reachOf(l.z, u.z))
	lines.Intercept -= excess
	return lines
}

// overshoot returns how far the tangent at p passes above u.
func overshoot(p, u point) float64 { return p.f + p.slope*(u.z-p.z) - u.f }

// lastTangent returns a point of [l.z, 0] whose tangent passes through u or just under it.
// It takes Newton steps from −asinh(u/2), which is right for small and for large u.
func lastTangent(l, u point) point {
	half := u.z / 2
	z := -math.Log(half + math.Sqrt(1+half*half))
	for steps := 0; ; steps++ {
		if !(z > l.z) {
			return l
		}
		p, _ := sigmoidAt(min(z, 0))
		miss := overshoot(p, u)
		step := miss / (p.slope * (1 - 2*p.f) * (u.z - p.z))
		if math.Abs(miss) < pad || step < 0 && step > 2e-3*max(z, -1) || steps == 8 {
			return p
		}
		z = p.z - step - step*step/(2*min(1, -z)) // errs towards the safe side
	}
}
