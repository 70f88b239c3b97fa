package relax

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func wide(x float64) *big.Float { return new(big.Float).SetPrec(192).SetFloat64(x) }

// wideExp returns e^z to about 45 digits, with z clamped to where float64 cannot tell the difference.
func wideExp(z float64) *big.Float {
	x, sum, term := wide(max(-4000, min(z, 4000))), wide(1), wide(1)
	x.SetMantExp(x, -24)
	for k := 1.0; k < 12; k++ {
		sum.Add(sum, term.Quo(term.Mul(term, x), wide(k)))
	}
	for range 24 {
		sum.Mul(sum, sum)
	}
	return sum
}

func wideSigmoid(z float64) *big.Float {
	e := wideExp(-z)
	return e.Quo(wide(1), e.Add(e, wide(1)))
}

var smooth = []struct {
	Func
	exact func(float64) *big.Float
}{
	{Sigmoid{}, wideSigmoid},
	{Tanh{}, func(z float64) *big.Float {
		if math.Abs(z) < 1e-20 {
			return wide(z)
		}
		s := wideSigmoid(2 * z)
		return s.Sub(s.Add(s, s), wide(1))
	}},
	{Exp{}, wideExp},
	{Reciprocal{}, func(z float64) *big.Float { return wide(1).Quo(wide(1), wide(z)) }},
}

// anyInterval draws ordinary, tiny, huge and degenerate intervals.
func anyInterval(rng *rand.Rand) (l, u float64) {
	number := func() float64 {
		switch rng.IntN(12) {
		case 0:
			return 0
		case 1:
			return math.Ldexp(2*rng.Float64()-1, rng.IntN(2098)-1074)
		case 2, 3, 4:
			return math.Ldexp(rng.NormFloat64(), rng.IntN(60)-45)
		}
		return 4 * rng.NormFloat64()
	}
	if l, u = number(), number(); rng.IntN(2) == 0 {
		u = l + u/4
	}
	return min(l, u), max(l, u)
}

func wideLine(p Pencil, alpha, z float64) *big.Float {
	a := wide(alpha)
	slope, at := wide(p.DSlope), wide(p.Bend)
	slope.Add(slope.Mul(slope, a), wide(p.Slope))
	at.Add(at.Mul(at.Add(at.Mul(at, a), wide(p.DIntercept)), a), wide(p.Intercept))
	return at.Add(at, slope.Mul(slope, wide(z)))
}

// closest returns the α whose line is nearest the curve at z.
func closest(p Pencil, z float64) float64 {
	if alpha := -(p.DSlope*z + p.DIntercept) / (2 * p.Bend); alpha == alpha {
		return max(0, min(alpha, 1))
	}
	return 0
}

func TestSmoothFunctionsAreEnclosed(t *testing.T) {
	for _, f := range smooth {
		rng := rand.New(rand.NewPCG(1, 1))
		for range 4000 {
			l, u := anyInterval(rng)
			lo, hi := f.Range(l, u)
			r := f.Relax(l, u)
			if math.IsInf(hi-lo, 1) {
				if !math.IsInf(r.Upper.Intercept-r.Lower.Intercept, 1) {
					t.Fatalf("%s on [%v, %v] is unbounded, but has lines %+v", f.Name(), l, u, r)
				}
				continue
			}
			for _, share := range []float64{0, 1, 0.5, rng.Float64(), rng.Float64(), rng.Float64()} {
				z := max(l, min(l*(1-share)+u*share, u))
				y := f.exact(z)
				if y.Cmp(wide(lo)) < 0 || y.Cmp(wide(hi)) > 0 {
					t.Fatalf("%s(%v) is outside [%v, %v]", f.Name(), z, lo, hi)
				}
				slope, under, over := band(f.Func, l, u)
				for _, facet := range Facets([]Facet{{Line{slope, under}, false}, {Line{slope, over}, true}}, f.Func, l, u) {
					side := wideLine(Pencil{Slope: facet.Slope, Intercept: facet.Intercept}, 0, z).Cmp(y)
					if side != 0 && side < 0 == facet.Upper {
						t.Fatalf("%s on [%v, %v]: %+v crosses at %v", f.Name(), l, u, facet, z)
					}
				}
				for side, p := range map[int]Pencil{1: r.Lower, -1: r.Upper} {
					for _, alpha := range []float64{p.Start, closest(p, z)} {
						if !(alpha >= 0 && alpha <= 1) || wideLine(p, alpha, z).Cmp(y) == side {
							t.Fatalf("%s on [%v, %v]: %+v at α = %v crosses at %v", f.Name(), l, u, p, alpha, z)
						}
					}
				}
			}
		}
	}
}

func TestSquaresThatOverflowKeepTrueBounds(t *testing.T) {
	if lo, hi := (Square{}).Range(1e200, 2e200); math.IsInf(lo, 0) || !math.IsInf(hi, 1) {
		t.Errorf("the squares of 1e200 to 2e200 lie in [%v, %v]", lo, hi)
	}
	r := Square{}.Relax(-1e154, 1e154) // its range is finite, but not the square of its width
	if lower, upper := r.Lower.At(r.Lower.Start), r.Upper.At(0); !(lower.Intercept <= 0 && upper.Intercept >= 1e308) {
		t.Errorf("the lines are %+v and %+v", lower, upper)
	}
}

// hull returns the convex hull of sign·f on a grid over [l, u], at grid point k of n.
func hull(f Func, sign, l, u float64, k, n int) float64 {
	y := make([]float64, n+1)
	for i := range y {
		y[i], _ = f.Eval(l + (u-l)*float64(i)/float64(n))
		y[i] *= sign
	}
	least := y[k]
	for i := range k {
		for j := k + 1; j <= n; j++ {
			least = min(least, y[i]+(y[j]-y[i])*float64(k-i)/float64(j-i))
		}
	}
	return least
}

func TestLinesHugTheHull(t *testing.T) {
	for _, f := range smooth {
		rng := rand.New(rand.NewPCG(2, 1))
		var fixed, free float64
		for range 200 {
			l := 2*rng.NormFloat64() - 1
			if f.Name() == "reciprocal" {
				l = 1 + math.Abs(l)
			}
			u := l + 3*rng.Float64()
			r := f.Relax(l, u)
			lo, hi := f.Range(l, u)
			for sign, p := range map[float64]Pencil{1: r.Lower, -1: r.Upper} {
				gap := func(alpha float64, k int) float64 {
					line := p.At(alpha)
					return (hull(f, sign, l, u, k, 64) - sign*(line.Slope*(l+(u-l)*float64(k)/64)+line.Intercept)) / (hi - lo)
				}
				if g := gap(p.Start, 32); g > 1e-3 {
					t.Errorf("%s on [%v, %v]: the first line is %v from the hull at the middle", f.Name(), l, u, g)
				}
				for k := 0; k <= 64; k += 8 {
					fixed, free = fixed+gap(p.Start, k), free+gap(closest(p, l+(u-l)*float64(k)/64), k)
				}
			}
		}
		if t.Logf("%s: α leaves %.2f of the gap", f.Name(), free/fixed); free > 0.4*fixed {
			t.Errorf("%s: α gains too little", f.Name())
		}
	}
}

func BenchmarkRelax(b *testing.B) {
	for _, f := range smooth {
		b.Run(f.Name(), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				l := float64(i%16)/2 - 5
				if f.Func == (Reciprocal{}) {
					l += 6
				}
				f.Relax(l, l+3)
			}
		})
	}
}
