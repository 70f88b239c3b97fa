package relax

import (
	"math"
	"math/rand/v2"
	"testing"
)

func randomSteps(r *rand.Rand) Stepped {
	grain := Grain([]float64{0, 0, 0.25, 0.5, 1, 2}[r.IntN(6)])
	if r.IntN(2) == 0 {
		value := func() float64 { return float64(r.IntN(3) - 1) }
		return Jump{value(), value(), value(), grain}
	}
	ends := []float64{0, 1, 4, math.Inf(1)}
	return Stairs{Rounding(r.IntN(4)), -ends[r.IntN(4)], ends[1+r.IntN(3)], grain, r.IntN(4) == 0}
}

// Ends and samples are multiples of a quarter or just beside one, so that most lie on a step or next to it.
func TestStepsAreWithinTheirRangesAndLines(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 21))
	point := func() float64 {
		z := float64(r.IntN(49)-24) / 4
		return []float64{z, z, math.Nextafter(z, 9), math.Nextafter(z, -9), z + r.Float64()}[r.IntN(5)]
	}
	for range 20000 {
		f, a, b := randomSteps(r), point(), point()
		in := Interval{min(a, b), max(a, b), r.IntN(3) == 0, r.IntN(3) == 0}
		if in.Empty() {
			continue
		}
		lo, hi := f.Within(in).Range(in.Lo, in.Hi)
		lines := f.Within(in).Relax(in.Lo, in.Hi)
		split, divides := f.Breakpoint(in)
		if divides != (lo < hi) || divides && (in.Side(split, false) == in || in.Side(split, true) == in) {
			t.Fatalf("%+v on %+v ranges over [%v, %v], and is split at %+v (%v)", f, in, lo, hi, split, divides)
		}
		for _, z := range []float64{a, b, 0, point(), point(), point(), point()} {
			z = f.grain().nearest(z)
			if in.Side(Break{At: z}, true).Side(Break{At: z}, false).Empty() {
				continue
			}
			plateau, y := f.Plateau(z)
			below, above := lines.Lower.At(float64(r.IntN(3))/2), lines.Upper.At(float64(r.IntN(3))/2)
			if y < lo || y > hi || below.Slope*z+below.Intercept > y || above.Slope*z+above.Intercept < y {
				t.Fatalf("%+v on %+v is %v at %v, outside [%v, %v] or %v and %v", f, in, y, z, lo, hi, below, above)
			}
			if least, most := f.Within(plateau).Range(plateau.Lo, plateau.Hi); least != y || most != y {
				t.Fatalf("%+v is %v at %v, but ranges over [%v, %v] on its plateau %+v", f, y, z, least, most, plateau)
			}
		}
	}
}

func TestLinesRoundStairsTouchTheirCorners(t *testing.T) {
	lines := Stairs{Min: 0, Max: 255}.Relax(10.2, 20.3)
	for want, p := range map[Line]Pencil{{1, -0.5}: lines.Lower, {1, 0.5}: lines.Upper} {
		if got := p.At(p.Start); math.Abs(got.Slope-want.Slope)+math.Abs(got.Intercept-want.Intercept) > 1e-9 {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
