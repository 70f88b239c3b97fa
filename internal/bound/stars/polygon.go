package stars

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/lp"
)

// Polygon returns the vertices, counterclockwise, of the projection of s on coordinates i and j: one for
// a point, two for a segment, and none if s is empty. It is for drawing: it leaves out Radius, and
// vertices that stand out by less than a ten-millionth of the polygon's size.
func (s *Star) Polygon(i, j int) [][2]float64 { return s.CoarsePolygon(i, j, 1e-7) }

// CoarsePolygon is [Star.Polygon] without the vertices that stand out by less than a given share of
// the size. A star with many relaxed neurons has hundreds, and each costs a linear program.
func (s *Star) CoarsePolygon(i, j int, share float64) [][2]float64 {
	p := projection{star: s, solver: s.solver(), axes: [2]int{i, j}, flat: share}
	var corners [][2]float64
	for _, direction := range [...][2]float64{{1, 0}, {0, 1}, {-1, 0}, {0, -1}} {
		v, ok := p.support(direction)
		if !ok {
			return nil
		}
		corners = append(corners, v)
	}
	for k := range p.size {
		// Never zero, and never so small that rounding passes for shape.
		p.size[k] = max(corners[k][k]-corners[k+2][k], 1e-7*math.Abs(corners[k][k]), 1e-100)
	}
	var outline [][2]float64
	for k, v := range corners {
		outline = p.expand(append(outline, v), v, corners[(k+1)%4], 0)
	}
	return p.simplify(outline)
}

type projection struct {
	star   *Star
	solver *lp.Solver
	axes   [2]int
	size   [2]float64 // the unit of length on each axis
	flat   float64    // the least length that counts
}

// support returns a point that is farthest in a direction.
func (p *projection) support(direction [2]float64) (v [2]float64, ok bool) {
	x, y := p.star.Basis[p.axes[0]], p.star.Basis[p.axes[1]]
	objective := make([]float64, len(x))
	for k := range objective {
		objective[k] = -direction[0]*x[k] - direction[1]*y[k]
	}
	a := minimiser(p.solver, objective)
	if a == nil {
		return v, false
	}
	return [2]float64{p.star.Center[p.axes[0]] + dot(x, a), p.star.Center[p.axes[1]] + dot(y, a)}, true
}

// offset returns b − a in the projection's units.
func (p *projection) offset(a, b [2]float64) (x, y float64) {
	return (b[0] - a[0]) / p.size[0], (b[1] - a[1]) / p.size[1]
}

// bulges reports whether v lies clearly to the right of the line from a to b.
func (p *projection) bulges(a, v, b [2]float64) bool {
	x, y := p.offset(a, b)
	vx, vy := p.offset(a, v)
	return vx*y-vy*x > p.flat*math.Hypot(x, y)
}

// expand appends the vertices that lie between a and b.
func (p *projection) expand(outline [][2]float64, a, b [2]float64, depth int) [][2]float64 {
	x, y := p.offset(a, b)
	if math.Hypot(x, y) <= p.flat || depth > 64 {
		return outline
	}
	v, ok := p.support([2]float64{y / p.size[0], -x / p.size[1]})
	if !ok || !p.bulges(a, v, b) {
		return outline
	}
	return p.expand(append(p.expand(outline, a, v, depth+1), v), v, b, depth+1)
}

// simplify drops repeated points, and those in the middle of an edge.
func (p *projection) simplify(outline [][2]float64) [][2]float64 {
	for k := 0; k < len(outline) && len(outline) > 1; {
		n := len(outline)
		a := outline[(k+n-1)%n]
		v := outline[k]
		b := outline[(k+1)%n]
		inX, inY := p.offset(a, v)
		outX, outY := p.offset(v, b)
		if math.Hypot(outX, outY) <= p.flat || math.Hypot(inX, inY) > p.flat && inX*outX+inY*outY > 0 && !p.bulges(a, v, b) {
			outline, k = slices.Delete(outline, k, k+1), max(k-1, 0)
		} else {
			k++
		}
	}
	return outline
}
