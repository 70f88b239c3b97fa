package proof

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A long is a number of 300 bits. The functions on it come from their series, and owe nothing to package math.
type long struct{ *big.Float }

func of(x float64) long { return long{new(big.Float).SetPrec(300).SetFloat64(x)} }

func (x long) plus(y long) long  { return long{of(0).Add(x.Float, y.Float)} }
func (x long) minus(y long) long { return long{of(0).Sub(x.Float, y.Float)} }
func (x long) times(y long) long { return long{of(0).Mul(x.Float, y.Float)} }
func (x long) over(y long) long  { return long{of(0).Quo(x.Float, y.Float)} }
func (x long) root() long        { return long{of(0).Sqrt(x.Float)} }
func (x long) negated() long     { return of(0).minus(x) }

func (x long) float() float64 {
	f, _ := x.Float64()
	return f
}

// series sums terms from the first on, each of which is the one before times x and a ratio.
func series(first, x long, ratio func(n float64) (above, below float64)) long {
	sum := first
	for n, term := 1.0, first; term.Sign() != 0 && term.MantExp(nil) > sum.MantExp(nil)-300; n++ {
		above, below := ratio(n)
		term = term.times(x).times(of(above)).over(of(below))
		sum = sum.plus(term)
	}
	return sum
}

func (x long) exp() long {
	y := series(of(1), x.over(of(1<<16)), func(n float64) (_, _ float64) { return 1, n })
	for range 16 {
		y = y.times(y)
	}
	return y
}

// log takes Halley's steps, which make up for any small error in their start.
func (x long) log() long {
	y := of(math.Log(x.float()))
	for range 2 {
		e := y.exp()
		y = y.plus(of(2).times(x.minus(e)).over(x.plus(e)))
	}
	return y
}

func (x long) sin() long {
	return series(x, x.times(x), func(n float64) (_, _ float64) { return -1, 2 * n * (2*n + 1) })
}

func (x long) cos() long {
	return series(of(1), x.times(x), func(n float64) (_, _ float64) { return -1, 2 * n * (2*n - 1) })
}

func (x long) atan() long {
	for range 4 {
		x = x.over(of(1).plus(of(1).plus(x.times(x)).root()))
	}
	return of(16).times(series(x, x.times(x), func(n float64) (_, _ float64) { return 1 - 2*n, 2*n + 1 }))
}

var longPi = of(4).times(of(1).atan())

func (x long) erf() long {
	sum := series(x, x.times(x), func(n float64) (_, _ float64) { return 2, 2*n + 1 })
	return of(2).times(sum).over(longPi.root().times(x.times(x).exp()))
}

func (x long) sigmoid() long { return of(1).over(of(1).plus(x.negated().exp())) }

// A definition is a function, and how far from zero to try it.
type definition struct {
	f     func(long) long
	reach float64
}

func definitions() map[relax.Func]definition {
	one, two := of(1), of(2)
	all := map[relax.Func]definition{
		relax.Square{}:           {func(x long) long { return x.times(x) }, 1e9},
		relax.Reciprocal{}:       {one.over, 1e9},
		relax.Exp{}:              {long.exp, 700},
		relax.Log{}:              {long.log, 1e30},
		relax.Sigmoid{}:          {long.sigmoid, 100},
		relax.Tanh{}:             {func(x long) long { return two.times(two.times(x).sigmoid()).minus(one) }, 30},
		relax.Softplus{}:         {func(x long) long { return one.plus(x.exp()).log() }, 100},
		relax.Erf{}:              {long.erf, 8},
		relax.SiLU{}:             {func(x long) long { return x.times(x.sigmoid()) }, 100},
		relax.Wave{}:             {long.sin, 40},
		relax.Wave{Cosine: true}: {long.cos, 40},
		relax.Tan{}:              {func(x long) long { return x.sin().over(x.cos()) }, 40},
		relax.Atan{}:             {long.atan, 1e6},
		relax.Asin{}:             {func(x long) long { return x.over(one.minus(x.times(x)).root()).atan() }, 1},
		relax.Asinh{}:            {func(x long) long { return x.plus(one.plus(x.times(x)).root()).log() }, 1e6},
		relax.Gelu{}:             {func(x long) long { return x.times(one.plus(x.over(two.root()).erf())).over(two) }, 10},
		relax.GeluTanh{}: {func(x long) long {
			cubic := x.times(x).times(x).times(of(44715)).over(of(1e6))
			return x.times(of(8).over(longPi).root().times(x.plus(cubic)).sigmoid())
		}, 20},
		relax.Elu{}: {func(x long) long {
			if x.Sign() > 0 {
				return x
			}
			return x.exp().minus(one)
		}, 100},
		relax.HardSwish{}: {func(x long) long {
			if z := x.float(); math.Abs(z) > 3 {
				return x.times(of(max(math.Copysign(1, z), 0)))
			}
			return x.times(x.plus(of(3))).over(of(6))
		}, 6},
	}
	for _, p := range []float64{0.5, -0.5, 0.3, -1.7, 3, -2, 20.5} {
		all[relax.Power{Exponent: p}] = definition{func(x long) long {
			size := long{of(0).Abs(x.Float)}.log().times(of(p)).exp()
			if x.Sign() < 0 && p == 3 {
				return size.negated()
			}
			return size
		}, 1e9}
	}
	return all
}

// draw returns a number up to reach, of any scale.
func draw(rng *rand.Rand, reach float64) float64 {
	return (2*rng.Float64() - 1) * min(reach, math.Pow(reach+7, 2*rng.Float64()-0.8))
}

func TestCurvesKeepWellWithinTheirErrors(t *testing.T) {
	known := definitions()
	for name := range curves {
		found := false
		for f := range known {
			found = found || f.Name() == name
		}
		if !found {
			t.Errorf("the curve %s has no definition here", name)
		}
	}
	for f, d := range known {
		c, rng := functionOf(f).(*curve), rand.New(rand.NewPCG(1, 2))
		for range 40 {
			z := draw(rng, d.reach)
			if !c.defined(interval{z, z}) {
				continue
			}
			step := of(math.Abs(z) * 0x1p-100)
			value := d.f(of(z))
			slope := d.f(of(z).plus(step)).minus(value).over(step)
			gotValue, gotSlope := c.at(z)
			for i, pair := range [...][2]long{{of(gotValue), value}, {of(gotSlope), slope}} {
				allowed := c.relative*math.Abs(pair[0].float()) + c.absolute
				if err := math.Abs(pair[0].minus(pair[1]).float()); err > allowed/2 {
					t.Errorf("derivative %d of %s at %v errs by %g, and %g is allowed", i, f.Name(), z, err, allowed)
				}
			}
		}
	}
}

// Sampling comes near the least value, so a bound must be under every sample, and not far under all of them.
func TestLeastIsSoundAndTight(t *testing.T) {
	reaches := map[relax.Func]float64{
		relax.ReLU{}: 4, relax.Jump{Below: -1, Above: 1}: 2, relax.Jump{At: 1}: 2,
	}
	for rounding := range relax.TowardZero + 1 {
		reaches[relax.Stairs{Rounding: rounding, Min: -3, Max: math.Inf(1)}] = 9
	}
	for f, d := range definitions() {
		reaches[f] = min(d.reach, 6)
	}
	for f, reach := range reaches {
		own, rng := functionOf(f), rand.New(rand.NewPCG(3, 4))
		for range 100 {
			lo := math.Round(draw(rng, reach)*4) / 4
			z := interval{lo, lo + float64(1+rng.IntN(16))/4}
			if !own.defined(z) {
				continue
			}
			const samples = 512
			a, lambda := rng.NormFloat64(), rng.NormFloat64()*float64(rng.IntN(2))
			lowest, size := math.Inf(1), 1.0
			for i := range samples + 1 {
				x := z.lo + (z.hi-z.lo)*float64(i)/samples
				if math.Abs(x*2-math.Round(x*2)) < 1.0/samples { // onto any jump
					x = math.Round(x*2) / 2
				}
				for _, x := range [...]float64{x, z.nearest(math.Round(x))} {
					value, _ := f.Eval(x)
					lowest, size = min(lowest, a*value-lambda*x), max(size, math.Abs(value))
				}
			}
			if got := own.least(a, lambda, stretch{interval: z}); got > lowest || got < lowest-0.03*size {
				t.Errorf("%v·%s − %v·z on %v: the bound is %v, and a sample %v", a, f.Name(), lambda, z, got, lowest)
			}
		}
	}
}

func TestDirectedRounding(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	number := func() float64 {
		return math.Ldexp(float64(rng.Int64N(1<<rng.IntN(54)))*float64(1-2*rng.IntN(2)), rng.IntN(40)-20-540*rng.IntN(2))
	}
	wide := func(x float64) long { return long{of(x).SetPrec(4000)} }
	for range 5000 {
		x, y := number(), number()
		sum, product := wide(0).Add(of(x).Float, of(y).Float), wide(0).Mul(of(x).Float, of(y).Float)
		for got, want := range map[float64]*big.Float{addDown(x, y): sum, mulDown(x, y): product} {
			near, accuracy := want.Float64()
			if of(got).Cmp(want) > 0 || accuracy == big.Exact && math.Abs(near) > 0x1p-800 && got != near {
				t.Fatalf("%v and %v give %v for %v", x, y, got, want)
			}
		}
	}
}
