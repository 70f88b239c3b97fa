package onnx

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// of adds a node over earlier tensors and float32 numbers, and returns its result.
func (s *sketch) of(op string, operands ...any) string { return s.with(op, nil, operands...) }

func (s *sketch) with(op string, attributes message, operands ...any) string {
	names := make([]string, len(operands))
	for i, operand := range operands {
		if x, ok := operand.(float64); ok {
			operand = s.scalar("k", x)
		}
		names[i] = operand.(string)
	}
	return s.node(op, s.fresh(op), attributes, names)
}

func (s *sketch) to(typ build.Type, x string) string {
	return s.with("Cast", message{}.withInt("to", int(typ)), x)
}

// constantIn reads the model that adds a constant to its input, and returns its result at zero.
func constantIn(compute func(s *sketch) string) ([]float64, error) {
	s := newSketch(1)
	net, err := Decode(s.add("Add", "y", nil, "x", s.to(build.Float32, compute(s))).encode())
	if err != nil {
		return nil, err
	}
	return net.Eval([]float64{0}), nil
}

var fmod = message{}.withFlag("fmod", true)

func TestAStepThatARoundingDecidesIsRefused(t *testing.T) {
	thirteen := func(s *sketch) string { return s.of("Div", s.of("Log", 8192.0), s.of("Log", 2.0)) }
	lost := func(s *sketch) string { return s.of("Sub", s.of("Add", 1e8, 1.0), 1e8) }
	for i, compute := range []func(s *sketch) string{
		func(s *sketch) string { return s.of("Floor", thirteen(s)) },
		func(s *sketch) string { return s.of("Ceil", thirteen(s)) },
		func(s *sketch) string { return s.of("Round", s.of("Add", thirteen(s), 0.5)) },
		func(s *sketch) string { return s.of("Floor", s.of("Mul", 10.0, 0.7)) },
		func(s *sketch) string { return s.to(build.Int64, thirteen(s)) },
		func(s *sketch) string { return s.to(build.Bool, lost(s)) },
		func(s *sketch) string { return s.of("Equal", thirteen(s), 13.0) },
		func(s *sketch) string { return s.of("Less", 13.0, thirteen(s)) },
		func(s *sketch) string { return s.of("Greater", lost(s), 0.5) },
		func(s *sketch) string { return s.with("Mod", fmod, thirteen(s), 6.5) },
		func(s *sketch) string { return s.with("Mod", fmod, 26.0, thirteen(s)) },
		func(s *sketch) string { return s.of("Pow", s.list("k", 27), s.of("Div", lost(s), 3.0)) },
		func(s *sketch) string { return s.of("Range", 0.1, 0.4, 0.1) },
		func(s *sketch) string { return s.of("Range", 0.0, 0.3, 0.1) },
		func(s *sketch) string { return s.of("Range", 0.0, thirteen(s), 1.0) },
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			_, err := constantIn(compute)
			wantError(t, err, "whose rounding decides the result")
		})
	}
}

func TestArithmeticOnSizesIsFolded(t *testing.T) {
	sizes := func(s *sketch) string { return s.to(build.Float32, s.list("k", 3, 14, 14)) }
	for i, c := range []struct {
		compute func(s *sketch) string
		want    float64
	}{
		{func(s *sketch) string { return s.of("Floor", s.of("Mul", 14.0, 0.5)) }, 7},
		{func(s *sketch) string { return s.of("Floor", s.of("Mul", 10.0, 0.8)) }, 8},
		{func(s *sketch) string { return s.of("Ceil", s.of("Div", 224.0, 7.0)) }, 32},
		{func(s *sketch) string { return s.of("Floor", s.of("Add", s.of("Div", 7.0, 3.0), 1.0)) }, 3},
		{func(s *sketch) string { return s.to(build.Int64, s.of("Div", -7.0, 3.0)) }, -2},
		{func(s *sketch) string { return s.to(build.Int64, s.of("Sqrt", 196.0)) }, 14},
		{func(s *sketch) string { return s.to(build.Int64, s.of("Pow", 196.0, 0.5)) }, 14},
		{func(s *sketch) string { return s.to(build.Int64, s.of("Pow", 2.0, 5.0)) }, 32},
		{func(s *sketch) string { return s.to(build.Int64, s.of("Mul", s.of("Reciprocal", 4.0), 12.0)) }, 3},
		{func(s *sketch) string { return s.to(build.Int64, s.of("ReduceProd", sizes(s))) }, 588},
		{func(s *sketch) string { return s.of("Less", s.of("Log", 2.0), 0.7) }, 1},
		{func(s *sketch) string { return s.of("Equal", s.of("Log", 2.0), 0.7) }, 0},
		{func(s *sketch) string { return s.of("Floor", s.with("Mod", fmod, s.of("Exp", 2.0), 4.0)) }, 3},
		{func(s *sketch) string { return s.of("Size", s.of("Range", 0.0, 1.0, 0.1)) }, 10},
		{func(s *sketch) string { return s.of("ReduceSum", s.of("Floor", s.of("Range", 5.0, 0.0, -1.0))) }, 15},
	} {
		if got, err := constantIn(c.compute); err != nil || !slices.Equal(got, []float64{c.want}) {
			t.Errorf("%d: got %v (%v), want %v", i, got, err, c.want)
		}
	}
}

func TestARangeCarriesTheErrorOfItsSums(t *testing.T) {
	s := newSketch(1)
	net, err := Decode(s.add("Add", "y", nil, "x", s.of("Range", 0.0, 99.95, 0.1)).encode())
	must(t, err)
	steps := net.Layers[1].Op.(network.Constant).Value
	for i := 3; i < 1000; i++ {
		off := math.Abs(steps.At(i) - float64(i)*float64(float32(0.1)))
		if r := steps.Radius[i]; r < off || r > off+1e-9 {
			t.Fatalf("entry %d is off by %v, and has the radius %v", i, off, r)
		}
	}
}
