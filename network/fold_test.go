package network

import (
	"math"
	"math/rand/v2"
	"testing"
)

// Float64 on the unrounded numbers stands in for real arithmetic.
func TestRadiiHoldTheUnroundedResult(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	draw := func(shape ...int) (rounded, exact Tensor) {
		exact = Tensor{Shape: shape, F64: make([]float64, Shape(shape).Size())}
		for i := range exact.F64 {
			exact.F64[i] = rng.NormFloat64()
		}
		rounded, _ = Apply(Cast{Float32}, Float64, exact)
		return rounded, exact
	}
	w, exactW := draw(4, 4)
	kernel, exactKernel := draw(2, 2, 3)
	ones, window := Tensor{Shape: Shape{2}, F32: []float32{1, 3}}, Window{Kernel: []int{2}}
	ops := [][2]Op{{Dense{Weight: w}, Dense{Weight: exactW}}, {Conv{Weight: kernel}, Conv{Weight: exactKernel}}}
	for _, op := range []Op{
		Add, Sub, Mul, Div, Min, Max, PReLU, ReLU, Sigmoid, Tanh, Abs, Neg, Exp, Reciprocal, Sin, Cos, Erf, Gelu, GeluTanh, Softplus,
		HardSwish, LeakyReLU{0.25}, Elu{1}, HardSigmoid{0.25, 0.5}, Power{2}, Power{-3}, Clip{-0.5, 0.5}, Softmax{2, false}, Softmax{2, true}, Reshape{Shape{8}},
		LpNorm{Axis: 2, P: 1}, LpNorm{Axis: 1, P: 2},
		Reduce{With: Add, Mean: true, Axes: []int{2}}, Reduce{With: Mul, Axes: []int{2}}, Reduce{With: Min, Axes: []int{1}},
		MaxPool{Window: window}, AveragePool{Window: window}, BatchNorm{ones, ones, ones, ones, 0.5},
		Resample{Axis: 1, Taps: [][]Tap{{{0, 0.3}, {1, -0.7}}}},
	} {
		ops = append(ops, [2]Op{op, op})
	}
	for _, op := range ops {
		for range 20 {
			args, exact := make([]Tensor, 2), make([]Tensor, 2)
			for k := range args {
				args[k], exact[k] = draw(1, 2, 4)
			}
			if _, binary := op[0].(Binary); !binary {
				args, exact = args[:1], exact[:1]
			}
			got, err := Apply(op[0], Float32, args...)
			if err != nil {
				t.Fatal(op[0], err)
			}
			want, _ := Apply(op[1], Float64, exact...)
			for i, r := range got.radii() {
				if v := want.At(i); !(math.Abs(got.At(i)-v) <= r && r <= 1e-5*(1+math.Abs(v))) {
					t.Fatalf("%v gives %v ± %v, want a narrow range around %v", op[0], got.At(i), r, v)
				}
			}
		}
	}
}

func TestExactFoldingHasNoRadius(t *testing.T) {
	a, b := Tensor{Shape: Shape{2}, F32: []float32{3, 0}}, Tensor{Shape: Shape{2}, F32: []float32{0.5, 8}}
	for _, op := range []Binary{Add, Sub, Mul, Div, Max} {
		if y, err := Apply(op, Float32, a, b); err != nil || y.Radius != nil {
			t.Errorf("%v has the radius %v (%v)", op, y.Radius, err)
		}
	}
}
