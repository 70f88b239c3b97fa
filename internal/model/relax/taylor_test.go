package relax

import (
	"math"
	"math/rand/v2"
	"testing"
)

var expanded = []Func{
	Square{}, Sigmoid{}, Tanh{}, Softplus{}, Gelu{}, GeluTanh{}, SiLU{}, Erf{}, Wave{}, Wave{Cosine: true}, Exp{},
}

func TestDerivativeLimitsHold(t *testing.T) {
	const h = 1.0 / 256
	for _, f := range expanded {
		slope := func(z float64) float64 { _, s := f.Eval(z); return s }
		for z := -12.0; z < 12; z += 1.0 / 64 {
			mostThird, mostFourth, _ := derivativeLimits(f, z+2*h)
			third := (slope(z+h) - 2*slope(z) + slope(z-h)) / (h * h)
			fourth := (slope(z+2*h) - 2*slope(z+h) + 2*slope(z-h) - slope(z-2*h)) / (2 * h * h * h)
			if math.Abs(third) > mostThird || math.Abs(fourth) > mostFourth {
				t.Fatalf("%s has the derivatives %v and %v at %v", f.Name(), third, fourth, z)
			}
		}
	}
}

func TestExpansionsHoldTheFunction(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, f := range expanded {
		for range 150 {
			width := min(math.Exp(4*random.NormFloat64()-1), 60)
			l := 2*random.NormFloat64() - width/2
			u := l + width
			e, ok := Expand(f, l, u, l+(1.2*random.Float64()-0.1)*width)
			if !ok {
				t.Fatalf("%s has no expansion on [%v, %v]", f.Name(), l, u)
			}
			for i := range 65 {
				z := min(l+width*float64(i)/64, u)
				value, _ := f.Eval(z)
				d, rise := z-e.At, value-e.Value
				bent := rise - e.Slope*d
				inParabolas := e.Bend[0]*d*d-e.Err <= bent && bent <= e.Bend[1]*d*d+e.Err
				first, second := e.Secant[0]*d, e.Secant[1]*d
				inSecants := min(first, second)-e.Err <= rise && rise <= max(first, second)+e.Err
				if !inParabolas || !inSecants || math.Abs(d) > e.Reach {
					t.Fatalf("%s on [%v, %v] leaves %+v at %v", f.Name(), l, u, e, z)
				}
			}
		}
	}
}
