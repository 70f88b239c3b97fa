package relax

import "math"

// SShaped reports whether f rises, and is convex up to zero and concave from there on.
func SShaped(f Func) bool { return f == Sigmoid{} || f == Tanh{} }

// A Facet is a line that bounds a function from below, or from above if Upper.
type Facet struct {
	Line
	Upper bool
}

// Facets appends to dst lines that, with f.Range, enclose f on [l, u] in a polygon. For ReLU that is the
// triangle. For an S-shaped function on one side of zero it is the chord and the tangents at both ends;
// across zero, its band and the lines that leave the least area.
func Facets(dst []Facet, f Func, l, u float64) []Facet {
	r, reach := f.Relax(l, u), reachOf(l, u)
	switch {
	case f == ReLU{}:
		return append(dst, Facet{r.Lower.At(1), false}, Facet{r.Upper.At(0), true})
	case SShaped(f) && u <= 0:
		return append(r.Upper.facets(dst, true, reach), tangent(f, l, false, reach), tangent(f, u, false, reach))
	case SShaped(f) && l >= 0:
		return append(r.Lower.facets(dst, false, reach), tangent(f, l, true, reach), tangent(f, u, true, reach))
	case SShaped(f):
		band := Band(f, l, u)
		return append(dst, Facet{band.Lower.At(0), false}, Facet{band.Upper.At(0), true},
			r.Lower.facet(r.Lower.Start, false, reach), r.Upper.facet(r.Upper.Start, true, reach))
	}
	return r.Upper.facets(r.Lower.facets(dst, false, reach), true, reach)
}

// facets appends the pencil's first, last and starting lines, as far as they differ.
func (p Pencil) facets(dst []Facet, upper bool, reach float64) []Facet {
	for i, alpha := range [...]float64{p.Start, 0, 1} {
		if i == 0 || p.DSlope != 0 && alpha != p.Start {
			dst = append(dst, p.facet(alpha, upper, reach))
		}
	}
	return dst
}

// facet returns the line for alpha, moved past its rounding.
func (p Pencil) facet(alpha float64, upper bool, reach float64) Facet {
	size := math.Abs(p.Intercept) + math.Abs(p.DIntercept) + math.Abs(p.Bend)
	return outward(p.At(alpha), upper, slack(size, math.Abs(p.Slope)+math.Abs(p.DSlope), reach))
}

func tangent(f Func, z float64, upper bool, reach float64) Facet {
	value, slope := f.Eval(z)
	return outward(Line{slope, value - slope*z}, upper, slack(value, slope, reach))
}

func outward(line Line, upper bool, by float64) Facet {
	if !upper {
		by = -by
	}
	return Facet{Line{line.Slope, line.Intercept + by}, upper}
}

// Band relaxes f on [l, u] by two parallel lines. For the S-shaped functions they are those of DeepZ
// (Singh et al., 2018).
func Band(f Func, l, u float64) Relaxation {
	slope, lo, hi := band(f, l, u)
	return Relaxation{Pencil{Slope: slope, Intercept: lo}, Pencil{Slope: slope, Intercept: hi}}.orLevel(f, l, u)
}

func band(f Func, l, u float64) (slope, lo, hi float64) {
	reach := reachOf(l, u)
	if SShaped(f) { // with the least slope, f less the line rises
		_, atL := f.Eval(l)
		_, atU := f.Eval(u)
		slope = max(below(min(atL, atU)), 0)
		lo, hi = f.Range(l, u)
		return slope, lo - slope*l - slack(lo, slope, reach), hi - slope*u + slack(hi, slope, reach)
	}
	return Parallel(f, l, u)
}

// Parallel returns lines with slope·z + lo ≤ f(z) ≤ slope·z + hi on [l, u], as close together as it can find.
func Parallel(f Func, l, u float64) (slope, lo, hi float64) {
	if _, squares := f.(Square); squares && reachOf(l, u) < squarable { // attention has thousands
		slope = l + u
		room := max(l*l, u*u)*pad + tiny
		return slope, -slope*slope/4 - room, -l*u + room
	}
	r := f.Relax(l, u)
	if f == (ReLU{}) {
		return r.Upper.Slope, 0, r.Upper.Intercept
	}
	// Take the slope of the side that has no choice, and the nearest that the other side has to it.
	slope = r.Upper.At(r.Upper.Start).Slope
	if r.Lower.DSlope == 0 {
		slope = r.Lower.Slope
	}
	return slope, r.Lower.floor(slope, l, u), -r.Upper.scaled(-1, 1).floor(-slope, l, u)
}

// floor returns an intercept at which a line of the given slope is below one of p's on all of [l, u].
func (p Pencil) floor(slope, l, u float64) float64 {
	if p.DSlope != 0 {
		p.Start = max(0, min((slope-p.Slope)/p.DSlope, 1))
	}
	line := p.facet(p.Start, false, reachOf(l, u))
	tilt := line.Slope - slope
	return line.Intercept + min(tilt*l, tilt*u) - slack(line.Intercept, tilt, reachOf(l, u))
}
