package relax

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestSlopesHoldEveryQuotient(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, f := range []Func{
		ReLU{}, Sigmoid{}, Tanh{}, Erf{}, Exp{}, Log{}, Softplus{}, Elu{}, Gelu{}, GeluTanh{}, SiLU{}, HardSwish{},
		Square{}, Reciprocal{}, Wave{}, Wave{Cosine: true}, Power{Exponent: 3}, Power{Exponent: 0.5},
	} {
		finite := 0
		for range 200 {
			l := 3 * random.NormFloat64()
			u := l + math.Exp(2*random.NormFloat64()-1)/2 + 0.01
			lo, hi := Slopes(f, l, u)
			if math.IsInf(hi-lo, 0) {
				continue
			}
			finite++
			for range 20 {
				a := l + random.Float64()*(u-l-1e-3)
				fa, _ := f.Eval(a)
				fb, _ := f.Eval(a + 1e-3)
				slope := (fb - fa) / 1e-3
				if room := 1e-9 * (1 + math.Abs(fa)); slope < lo-room || slope > hi+room {
					t.Fatalf("%s has the slope %v at %v, outside [%v, %v] for [%v, %v]", f.Name(), slope, a, lo, hi, l, u)
				}
			}
		}
		if finite < 50 {
			t.Errorf("%s has bounded slopes on only %d intervals", f.Name(), finite)
		}
	}
}
