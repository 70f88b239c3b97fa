package layered

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestCoarseBoundsAreBarelyWiderAndKeepTheirSigns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() float64 { return math.Ldexp(random.NormFloat64(), random.IntN(2)*(random.IntN(2000)-1060)) }
	r := &Region{Lo: []float64{math.Inf(-1)}, Hi: []float64{math.Inf(1)}}
	for range 20000 {
		a, b := draw(), draw()
		lo, hi := min(a, b), max(a, b)
		l, h := r.Coarse(0, lo, hi)
		most := (hi - lo) / 128
		if !(l <= lo && hi <= h && lo-l <= most && h-hi <= most) || lo >= 0 && l < 0 || hi <= 0 && h > 0 {
			t.Fatalf("[%g, %g] became [%g, %g]", lo, hi, l, h)
		}
	}
}
