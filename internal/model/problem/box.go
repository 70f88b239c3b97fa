package problem

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A box holds the exact bounds of each input i: the lower in slot 2i, the upper in slot 2i+1, and
// True for none.
type box []property.Formula

func slotOf(b *property.Bound) int {
	if b.Upper {
		return 2*int(b.Var.Index) + 1
	}
	return 2 * int(b.Var.Index)
}

// with returns x with some of its bounds replaced.
func (x box) with(q *property.Query, bounds []property.Formula) box {
	if len(bounds) > 0 {
		x = slices.Clone(x)
	}
	for _, f := range bounds {
		x[slotOf(q.Bound(f))] = f
	}
	return x
}

func (x box) ends(q *property.Query, i int) (lower, upper *property.Bound) {
	if f := x[2*i]; f != property.True {
		lower = q.Bound(f)
	}
	if f := x[2*i+1]; f != property.True {
		upper = q.Bound(f)
	}
	return lower, upper
}

// isEmpty reports whether no real number meets both bounds of input i.
func (x box) isEmpty(q *property.Query, i int) bool {
	lower, upper := x.ends(q, i)
	return lower != nil && upper != nil && lower.Excludes(upper)
}

// roundInward sets InnerLo and InnerHi.
func (p *Problem) roundInward() {
	p.InnerLo, p.InnerHi = make([]float64, len(p.Lo)), make([]float64, len(p.Lo))
	for i, t := range p.types {
		lo, hi := p.Lo[i], p.Hi[i]
		lower, upper := p.Bounds(i)
		if lower != nil {
			lo = max(lo, lower.Edge())
		}
		if upper != nil {
			hi = min(hi, upper.Edge())
		}
		lo, hi = p.Ceil(i, lo), p.Floor(i, hi)
		if !(lo <= hi) {
			lo = t.Round(p.Lo[i]/2 + p.Hi[i]/2)
			if lower != nil && t == network.Float64 {
				lo, _ = lower.Value.Rat().Float64()
			}
			hi = lo
		}
		p.InnerLo[i], p.InnerHi[i] = lo, hi
	}
}

func ceilFloat32(x float64) float64 {
	f := float32(max(x, -math.MaxFloat32))
	if float64(f) < x {
		f = math.Nextafter32(f, float32(math.Inf(1)))
	}
	return float64(f)
}

// Round returns the value that is nearest to x of those that input i can take: those of its element type,
// and only the whole ones if it is an integer.
func (m *Model) Round(i int, x float64) float64 {
	if m.IsInteger(i) {
		x = math.Round(x) + 0 // which is never −0
	}
	return m.types[i].Round(x)
}

// Floor returns the greatest such value that is at most x.
func (m *Model) Floor(i int, x float64) float64 { return 0 - m.Ceil(i, -x) }

// Ceil returns the least such value that is at least x.
func (m *Model) Ceil(i int, x float64) float64 {
	if m.IsInteger(i) {
		x = math.Ceil(x) + 0
	}
	switch m.types[i] {
	case network.Float32:
		return ceilFloat32(x)
	case network.Float16:
		x = max(x, -65504)
		_, exp := math.Frexp(x)
		step := math.Ldexp(1, max(exp-11, -24))
		return network.Float16.Round(math.Ceil(x/step) * step)
	case network.Float64:
		return x
	}
	return math.Ceil(x)
}
