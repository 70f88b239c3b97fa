package onnx

import (
	"math"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/network"
)

// Each model computes a constant c that float32 rounds, and uses it on the input x = 3.
func TestBoundsHoldRealArithmeticOnFoldedConstants(t *testing.T) {
	const a, b, x = float64(float32(0.1)), float64(float32(0.7)), 3.0
	constants := map[string]func(s *sketch) float64{
		"product":  func(s *sketch) float64 { s.add("Mul", "c", nil, "a", "b"); return a * b },
		"quotient": func(s *sketch) float64 { s.add("Div", "c", nil, "a", "b"); return a / b },
		"root": func(s *sketch) float64 {
			s.add("Sqrt", "d", nil, "a").add("Sin", "c", nil, "d")
			return math.Sin(math.Sqrt(a))
		},
		"power": func(s *sketch) float64 { s.add("Pow", "c", nil, "a", "b"); return math.Pow(a, b) },
		"matrices": func(s *sketch) float64 {
			s.add("Div", "d", nil, "a", "b").add("MatMul", "e", nil, "d", "d").add("Transpose", "c", nil, "e")
			return a / b * a / b
		},
		"cancelled": func(s *sketch) float64 {
			s.add("Add", "d", nil, "a", "big").add("Sub", "e", nil, "d", "big").add("Add", "c", nil, "e", "b")
			return a + b
		},
	}
	uses := map[string]func(c float64) float64{
		"Add": func(c float64) float64 { return x + c }, "Mul": func(c float64) float64 { return x * c },
		"Div": func(c float64) float64 { return x / c }, "MatMul": func(c float64) float64 { return x * c },
		"Conv": func(c float64) float64 { return x * c }, "Min": func(c float64) float64 { return c },
		"Clip": func(c float64) float64 { return c },
	}
	for name, compute := range constants {
		for op, use := range uses {
			s := newSketch(1, 1, 1)
			for name, v := range map[string]float64{"a": a, "b": b, "big": 1 << 24} {
				s.store(name, network.NewTensor(network.Float32, network.Shape{1, 1, 1}, []float64{v}))
			}
			want := use(compute(s))
			if op == "Clip" {
				s.add(op, "y", nil, "x", "", "c")
			} else {
				s.add(op, "y", nil, "x", "c")
			}
			net, err := Decode(s.encode())
			if err != nil {
				t.Fatal(name, op, err)
			}
			g, err := graph.Lower(graph.Source{Network: net})
			if err != nil {
				t.Fatal(name, op, err)
			}
			r := layered.Compile(g).Over([]float64{x}, []float64{x}).Region
			var e forward.Intervals
			for k := 1; k < len(r.Layers); k++ {
				e.Enclose(r, k)
			}
			if lo, hi := r.Lo[r.Size()-1], r.Hi[r.Size()-1]; !(lo <= want && want <= hi && (hi-lo < 1e-5*want || name == "cancelled")) {
				t.Errorf("%s with a %s is in [%v, %v], want a narrow range around %v", op, name, lo, hi, want)
			}
		}
	}
}
