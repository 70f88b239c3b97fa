package build

import (
	"math/big"

	"github.com/lodestar-verifier/lodestar/network"
)

// The weights of linear and cubic resizing are computed in rationals, so that each is rounded once.

func whole(n int) *big.Rat         { return big.NewRat(int64(n), 1) }
func exactly(x float64) *big.Rat   { return new(big.Rat).SetFloat64(x) }
func plus(a, b *big.Rat) *big.Rat  { return new(big.Rat).Add(a, b) }
func minus(a, b *big.Rat) *big.Rat { return new(big.Rat).Sub(a, b) }
func times(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }

// HalfPixel returns where output position i lies in the input, if pixels are cells that scale stretches.
func HalfPixel(i int, scale *big.Rat) *big.Rat {
	centre := big.NewRat(2*int64(i)+1, 2)
	return minus(centre.Quo(centre, scale), big.NewRat(1, 2))
}

// AlignCorners is like [HalfPixel], if the first and the last positions of both axes coincide.
func AlignCorners(i, in, out int) *big.Rat {
	return big.NewRat(int64(i)*int64(in-1), int64(max(out-1, 1)))
}

// A Filter weighs the inputs round a coordinate. The zero value interpolates linearly.
type Filter struct {
	Cubic          *big.Rat // the parameter of Keys' cubic, or nil for a triangle
	Shrink         *big.Rat // below 1, which widens the filter against aliasing; or nil
	ExcludeOutside bool     // positions beyond the input get no weight, instead of counting as its edge
}

// Radius returns how many positions on each side of a coordinate may have weight, up to 2³⁰.
func (f Filter) Radius() int {
	reach := 1.0
	if f.Cubic != nil {
		reach = 2
	}
	if f.Shrink == nil {
		return int(reach)
	}
	shrink, _ := f.Shrink.Float64()
	return int(min(reach/shrink+1, 1<<30))
}

// Taps returns the weights of an axis of the given size for a sample at a coordinate, and whether any
// had to be rounded. The true ones sum to one.
func (f Filter) Taps(size int, at *big.Rat) (taps []network.Tap, rounded bool) {
	middle, radius := int(new(big.Int).Div(at.Num(), at.Denom()).Int64()), f.Radius()
	first := Edge.Source(middle-radius+1, size)
	weights, total := make([]big.Rat, Edge.Source(middle+radius, size)-first+1), new(big.Rat)
	for p := middle - radius + 1; p <= middle+radius; p++ {
		if from := Edge.Source(p, size); from == p || !f.ExcludeOutside {
			w := f.weight(minus(whole(p), at))
			weights[from-first].Add(&weights[from-first], w)
			total.Add(total, w)
		}
	}
	if total.Sign() == 0 { // all that has weight was excluded
		return []network.Tap{{From: Edge.Source(middle, size), Weight: 1}}, false
	}
	for k := range weights {
		if w := &weights[k]; w.Sign() != 0 {
			weight, exact := w.Quo(w, total).Float64()
			taps = append(taps, network.Tap{From: first + k, Weight: weight})
			rounded = rounded || !exact
		}
	}
	return taps, rounded
}

// weight is that of a position at the signed distance d, which it overwrites.
func (f Filter) weight(d *big.Rat) *big.Rat {
	d.Abs(d)
	if f.Shrink != nil {
		d.Mul(d, f.Shrink)
	}
	one, a := whole(1), f.Cubic
	near := d.Cmp(one) <= 0
	switch {
	case a == nil && near:
		return minus(one, d)
	case a == nil || d.Cmp(whole(2)) >= 0:
		return whole(0)
	case near:
		return plus(one, times(times(d, d), minus(times(plus(a, whole(2)), d), plus(a, whole(3)))))
	}
	far := minus(d, whole(2))
	return times(times(a, minus(d, one)), times(far, far))
}
