package relax

import (
	"math"
	"math/rand/v2"
	"testing"
)

// arcFunctions pairs each function that is relaxed from its arcs with a formula of its own.
var arcFunctions = []struct {
	Func
	formula func(z float64) float64
}{
	{Log{}, math.Log},
	{Wave{}, math.Sin},
	{Wave{Cosine: true}, math.Cos},
	{Erf{}, math.Erf},
	{Tan{}, math.Tan},
	{Atan{}, math.Atan},
	{Asin{}, math.Asin},
	{Asinh{}, math.Asinh},
	{Gelu{}, func(z float64) float64 { return z * (math.Erfc(-z*math.Sqrt(0.5)) / 2) }},
	{GeluTanh{}, func(z float64) float64 { return z * ((1 + math.Tanh(math.Sqrt(2/math.Pi)*(z+0.044715*z*z*z))) / 2) }},
	{SiLU{}, func(z float64) float64 { return z / (1 + math.Exp(-z)) }},
	{Elu{}, func(z float64) float64 { return max(z, 0) + math.Expm1(min(z, 0)) }},
	{Softplus{}, func(z float64) float64 { return max(z, 0) + math.Log1p(math.Exp(-math.Abs(z))) }},
	{HardSwish{}, func(z float64) float64 { return z * min(max(z/6+0.5, 0), 1) }},
	{Square{}, func(z float64) float64 { return z * z }},
	{Power{0.5}, math.Sqrt},
	{Power{-0.5}, func(z float64) float64 { return 1 / math.Sqrt(z) }},
	{Power{1.75}, func(z float64) float64 { return z * math.Sqrt(z) * math.Sqrt(math.Sqrt(z)) }},
	{Power{3}, func(z float64) float64 { return z * z * z }},
	{Power{4}, func(z float64) float64 { return z * z * z * z }},
	{Power{-2}, func(z float64) float64 { return 1 / z / z }},
}

func TestArcsAreEnclosed(t *testing.T) {
	for _, f := range arcFunctions {
		rng := rand.New(rand.NewPCG(3, 1))
		for range 1500 {
			l, u := anyInterval(rng)
			lo, hi := f.Range(l, u)
			if p, ok := f.Func.(Partial); ok && !p.Defined(l, u) && !math.IsInf(hi-lo, 1) {
				t.Fatalf("%s is undefined on [%v, %v], but has the range [%v, %v]", f.Name(), l, u, lo, hi)
			}
			if !(hi-lo < 1e300) {
				continue
			}
			r := f.Relax(l, u)
			slope, under, over := Parallel(f.Func, l, u)
			for _, share := range []float64{0, 1, 0.5, rng.Float64(), rng.Float64(), rng.Float64()} {
				z := max(l, min(l*(1-share)+u*share, u))
				y := f.formula(z)
				if !(lo <= y && y <= hi) {
					t.Fatalf("%s(%v) = %v is outside the range [%v, %v] of [%v, %v]", f.Name(), z, y, lo, hi, l, u)
				}
				for _, r := range []Relaxation{r, {Pencil{Slope: slope, Intercept: under}, Pencil{Slope: slope, Intercept: over}}} {
					for side, p := range map[int]Pencil{1: r.Lower, -1: r.Upper} {
						for _, alpha := range []float64{p.Start, closest(p, z)} {
							if wideLine(p, alpha, z).Cmp(wide(y)) == side {
								t.Fatalf("%s on [%v, %v]: %+v at α = %v crosses at %v", f.Name(), l, u, p, alpha, z)
							}
						}
					}
				}
			}
		}
	}
}

// TestArcsAreAsDeclared checks what the lines rest on: the derivatives, that the curvature keeps its
// sign between joints, and that its magnitude has no dip there.
func TestArcsAreAsDeclared(t *testing.T) {
	const h = 1.0 / 512
	for _, named := range arcFunctions {
		f, ok := named.Func.(arcs)
		for z := -12 + h/3; ok && z < 12; z += h {
			if p, partial := f.(Partial); partial && !p.Defined(z-0.25, z+0.25) || f.joint(z-h) < z+h {
				continue
			}
			const d = h / 64
			before, slopeBefore := f.Eval(z - d)
			after, slopeAfter := f.Eval(z + d)
			_, slope := f.Eval(z)
			a, b, c := f.curvature(z-h), f.curvature(z), f.curvature(z+h)
			if math.Abs((after-before)/(2*d)-slope) > 1e-6*(1+math.Abs(slope)) || math.Abs((slopeAfter-slopeBefore)/(2*d)-b) > 1e-4*(1+math.Abs(b)) {
				t.Fatalf("%s has a wrong derivative at %v", named.Name(), z)
			}
			if a*c < 0 || math.Abs(b) < min(math.Abs(a), math.Abs(c))-1e-15 {
				t.Fatalf("%s has the curvatures %v, %v and %v round %v", named.Name(), a, b, c, z)
			}
		}
	}
}

func TestArcsAreHugged(t *testing.T) {
	for _, f := range arcFunctions {
		rng := rand.New(rand.NewPCG(4, 1))
		for range 100 {
			l := 2 * rng.NormFloat64()
			u := l + 1.5*rng.Float64()
			if p, ok := f.Func.(Partial); ok && !p.Defined(l-0.1, u+0.1) {
				continue
			}
			lo, hi := f.Range(l, u)
			r := f.Relax(l, u)
			for sign, p := range map[float64]Pencil{1: r.Lower, -1: r.Upper} {
				line := p.At(p.Start)
				if gap := hull(f, sign, l, u, 32, 64) - sign*(line.Slope*(l+u)/2+line.Intercept); gap > 0.1*(hi-lo)+1e-9 {
					t.Errorf("%s on [%v, %v]: the first line is %v of the range from the hull", f.Name(), l, u, gap/(hi-lo))
				}
			}
		}
	}
}
