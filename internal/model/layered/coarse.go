package layered

import "math"

// coarseBits is how many binary digits of its interval's width a coarse bound keeps.
const coarseBits = 8

// Coarse returns bounds on neuron j that are a little wider than lo and hi, and much shorter in a certificate: both
// ends are moved outward to a grid, whose step is under 1/128 of the width. Zero is on the grid, so a ReLU keeps its
// state. A search must go on from these bounds, for the checker's later passes to pick the lines that it picks.
func (r *Region) Coarse(j int, lo, hi float64) (float64, float64) {
	width := min(hi, r.Hi[j]) - max(lo, r.Lo[j])
	if !(0x1p-500 < width && width < 0x1p500) {
		return lo, hi
	}
	_, exponent := math.Frexp(width)
	step := math.Ldexp(1, exponent-coarseBits)
	return min(lo, math.Floor(lo/step)*step), max(hi, math.Ceil(hi/step)*step) // min and max allow for underflow
}
