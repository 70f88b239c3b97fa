package linear

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
)

// A Multiplier multiplies single vectors by maps, in float64 and in any order of summation. It allows for
// no rounding. The zero value is ready, for one caller at a time.
type Multiplier struct {
	// Threads is the most goroutines that may share a large convolution; zero stands for one.
	Threads int

	gathered Balls
	benches  []gangBench // one for each goroutine
}

// Balls are intervals, each with a bound on its magnitude. The three lists are equally long.
type Balls struct{ Centre, Radius, Size []float64 }

// From returns the balls from index i on.
func (b Balls) From(i int) Balls { return Balls{b.Centre[i:], b.Radius[i:], b.Size[i:]} }

// fewColumns is the width of a piece from which the vector kernels pay for their calls.
const fewColumns = 16

func (p *piece) narrow() bool { return len(p.cols) < fewColumns || len(p.rows) == 1 }

// AddAbs adds |m|·src to dst, where |m| has the magnitudes of the entries of m.
func (x *Multiplier) AddAbs(dst []float64, m Map, src []float64) {
	if c := ganged(m); c != nil {
		x.convolve(c, convolution{weights: c.magnitudes(), dst: planes{dst}, src: planes{src}})
		return
	}
	k, stored := kernel.Active[float64](), m.stored()
	p := newCursor(m)
	for p.next() {
		dst, src := dst[p.rowBase:], src[p.colBase:]
		if len(p.cols) <= 2 { // as in a sum of layers, or a round of a maximum
			addAbsShort(dst, &p.piece, stored, src)
			continue
		}
		x.gathered.Size = gather(x.gathered.Size, src, p.cols)
		for r, row := range p.rows {
			dst[row] += k.DotAbs(stored[p.offset+r*p.stride:][:len(p.cols)], x.gathered.Size)
		}
	}
}

// addAbsShort is AddAbs for one piece, a weight at a time.
func addAbsShort(dst []float64, p *piece, stored, src []float64) {
	for r, row := range p.rows {
		sum := 0.0
		for c, col := range p.cols {
			sum += math.Abs(stored[p.offset+r*p.stride+c]) * src[col]
		}
		dst[row] += sum
	}
}

// Twofold is a vector of the twofold numbers of package kernel. The two lists are equally long.
type Twofold struct{ High, Low []float64 }

// AddTwofold adds m·src to dst, by the steps of [kernel.AddTwofold].
func (x *Multiplier) AddTwofold(dst Twofold, m Map, src Twofold) {
	if c := ganged(m); c != nil {
		x.convolve(c, convolution{c.weights, planes{dst.High, dst.Low}, planes{src.High, src.Low}, true})
		return
	}
	stored := m.stored()
	p := newCursor(m)
	for p.next() {
		highs, lows := src.High[p.colBase:], src.Low[p.colBase:]
		for r, row := range p.rows {
			i := p.rowBase + int(row)
			high, low := dst.High[i], dst.Low[i]
			for c, w := range stored[p.offset+r*p.stride:][:len(p.cols)] {
				high, low = kernel.AddTwofold(high, low, w, highs[p.cols[c]], lows[p.cols[c]])
			}
			dst.High[i], dst.Low[i] = high, low
		}
	}
}

// AddBalls adds m times the centres of src to those of dst, and |m| times the radii and the sizes.
func (x *Multiplier) AddBalls(dst Balls, m Map, src Balls) {
	if c := ganged(m); c != nil {
		x.convolve(c, convolution{weights: c.weights, dst: planes{dst.Centre}, src: planes{src.Centre}})
		x.convolve(c, convolution{
			weights: c.magnitudes(), dst: planes{dst.Radius, dst.Size}, src: planes{src.Radius, src.Size},
		})
		return
	}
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
