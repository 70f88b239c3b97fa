package linear

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
)

// A Multiplier multiplies single vectors by maps, in float64 and in any order of summation. It allows for
// no rounding. The zero value is ready, for one goroutine.
type Multiplier struct{ gathered Balls }

// Balls are intervals, each with a bound on its magnitude. The three lists are equally long.
type Balls struct{ Centre, Radius, Size []float64 }

// From returns the balls from index i on.
func (b Balls) From(i int) Balls { return Balls{b.Centre[i:], b.Radius[i:], b.Size[i:]} }

// fewColumns is the width of a piece from which the vector kernels pay for their calls.
const fewColumns = 16

func (p *piece) narrow() bool { return len(p.cols) < fewColumns || len(p.rows) == 1 }

// AddAbs adds |m|·src to dst, where |m| has the magnitudes of the entries of m.
func (x *Multiplier) AddAbs(dst []float64, m Map, src []float64) {
	k, stored := kernel.Active[float64](), m.stored()
	p := newCursor(m)
	for p.next() {
		dst, src := dst[p.rowBase:], src[p.colBase:]
		x.gathered.Size = gather(x.gathered.Size, src, p.cols)
		for r, row := range p.rows {
			dst[row] += k.DotAbs(stored[p.offset+r*p.stride:][:len(p.cols)], x.gathered.Size)
		}
	}
}

// AddBalls adds m times the centres of src to those of dst, and |m| times the radii and the sizes.
func (x *Multiplier) AddBalls(dst Balls, m Map, src Balls) {
	k, stored := kernel.Active[float64](), m.stored()
	g := &x.gathered
	p := newCursor(m)
	for p.next() {
		if p.narrow() {
			addNarrow(&dst, &p.piece, stored, &src)
			continue
		}
		g.Centre = gather(g.Centre, src.Centre[p.colBase:], p.cols)
		g.Radius = gather(g.Radius, src.Radius[p.colBase:], p.cols)
		g.Size = gather(g.Size, src.Size[p.colBase:], p.cols)
		for r, row := range p.rows {
			i, weights := p.rowBase+int(row), stored[p.offset+r*p.stride:][:len(p.cols)]
			dst.Centre[i] += k.Dot(weights, g.Centre)
			dst.Radius[i] += k.DotAbs(weights, g.Radius)
			dst.Size[i] += k.DotAbs(weights, g.Size)
		}
	}
}

// addNarrow is AddBalls for one piece, a weight at a time.
func addNarrow(dst *Balls, p *piece, stored []float64, src *Balls) {
	cols, centres := p.cols, src.Centre
	radii, sizes := src.Radius[:len(centres)], src.Size[:len(centres)]
	for r, row := range p.rows {
		var centre, radius, size float64
		for c, w := range stored[p.offset+r*p.stride:][:len(cols)] {
			j := p.colBase + int(cols[c])
			centre += w * centres[j]
			radius += math.Abs(w) * radii[j]
			size += math.Abs(w) * sizes[j]
		}
		i := p.rowBase + int(row)
		dst.Centre[i] += centre
		dst.Radius[i] += radius
		dst.Size[i] += size
	}
}

// gather returns the entries of src at the given indices, in scratch if that has room.
func gather(scratch, src []float64, indices []int32) []float64 {
	dst := kernel.Resize(scratch, len(indices))
	for i, at := range indices {
		dst[i] = src[at]
	}
	return dst
}
