package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// Every variant must keep the promise of TwofoldError, for any height of tile.
func TestTwofoldSumsAreWithinTheirError(t *testing.T) {
	const width = 4 * TwofoldLanes
	exact := func(x float64) *big.Float { return new(big.Float).SetPrec(400).SetFloat64(x) }
	for _, v := range Variants() {
		rng := rand.New(rand.NewPCG(1, 2))
		for height := 1; height <= 10; height++ {
			n := 1 + rng.IntN(60)
			dst, src, w := make([]float64, height*width), make([]float64, n*width), make([]float64, height*n)
			for i := range w {
				w[i] = 2*rng.Float64() - 1
			}
			var rows, cols []Pick
			for r := range height {
				rows = append(rows, Pick(r*width)+Pick(r*n)*PickWeight)
			}
			for c := range n {
				cols = append(cols, Pick(c*width)+Pick(c)*PickWeight)
			}
			isHigh := func(cell int) bool { return cell/TwofoldLanes%2 == 0 }
			for i := range src {
				if isHigh(i) {
					src[i] = 2*rng.Float64() - 1
					src[i+TwofoldLanes] = src[i] * rng.Float64() * 0x1p-53
				}
			}
			size := float64(n)
			for i := range dst {
				if isHigh(i) {
					dst[i] = TwofoldOffset * size
				}
			}
			v.F64.MulTwofold(dst, src, w, rows, cols, width)
			for i := range dst {
				if !isHigh(i) {
					continue
				}
				high, low := EndTwofold(dst[i], dst[i+TwofoldLanes], TwofoldOffset*size)
				off := exact(-high)
				off.Sub(off, exact(low))
				for c := range n {
					x := exact(src[c*width+i%width])
					x.Add(x, exact(src[c*width+i%width+TwofoldLanes]))
					off.Add(off, x.Mul(x, exact(w[i/width*n+c])))
				}
				if got, _ := off.Float64(); !(math.Abs(got) <= TwofoldError(n)*size) {
					t.Fatalf("%s: a sum of %d terms is off by %g", v.Name, n, got)
				}
			}
		}
	}
}
