package report

import (
	"cmp"
	"slices"
)

// A polygon is convex, and may be a segment or a point.
type polygon = []point

// hull returns the convex hull of points, which it reorders.
func hull(points []point) (outline polygon) {
	slices.SortFunc(points, func(a, b point) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) })
	points = slices.Compact(points)
	if len(points) < 3 {
		return points
	}
	for range 2 { // the lower chain, then the upper
		first := len(outline)
		for _, v := range points {
			for n := len(outline); n >= first+2 && turn(outline[n-2], outline[n-1], v) <= 0; n-- {
				outline = outline[:n-1]
			}
			outline = append(outline, v)
		}
		outline = outline[:len(outline)-1]
		slices.Reverse(points)
	}
	return outline
}

// turn is positive if the way from a through b to c bends to the left.
func turn(a, b, c point) float64 { return (b[0]-a[0])*(c[1]-a[1]) - (b[1]-a[1])*(c[0]-a[0]) }

// clip returns the part of a polygon where normal·v ≤ limit.
func clip(outline polygon, normal point, limit float64) (part polygon) {
	excess := func(v point) float64 { return normal[0]*v[0] + normal[1]*v[1] - limit }
	for i, a := range outline {
		b := outline[(i+1)%len(outline)]
		if excess(a) <= 0 {
			part = append(part, a)
		}
		if (excess(a) <= 0) != (excess(b) <= 0) {
			t := excess(a) / (excess(a) - excess(b))
			part = append(part, point{a[0] + t*(b[0]-a[0]), a[1] + t*(b[1]-a[1])})
		}
	}
	return part
}

// The most polygons, and vertices in all, that a cover holds.
const (
	maxPolygons = 4096
	maxVertices = 100_000
)

// A cover holds any number of polygons in a fixed size, by joining neighbours in their hulls.
type cover struct {
	polygons        []polygon
	added, vertices int
	doublings       int // a polygon stands for two to this power of those added
}

func (c *cover) add(outline polygon) {
	if last := len(c.polygons) - 1; c.added%(1<<c.doublings) != 0 {
		c.vertices -= len(c.polygons[last])
		outline, c.polygons = hull(slices.Concat(c.polygons[last], outline)), c.polygons[:last]
	}
	c.polygons = append(c.polygons, outline)
	c.added = c.added + 1
	c.vertices = c.vertices + len(outline)
	for len(c.polygons) > maxPolygons || c.vertices > maxVertices && len(c.polygons) > 1 {
		var joined []polygon
		c.vertices = 0
		for pair := range slices.Chunk(c.polygons, 2) {
			joined = append(joined, hull(slices.Concat(pair...)))
			c.vertices += len(joined[len(joined)-1])
		}
		c.polygons, c.doublings = joined, c.doublings+1
	}
}
