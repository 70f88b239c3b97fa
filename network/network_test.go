package network

import (
	"math"
	"slices"
	"strings"
	"testing"
)

// The operators' results are compared with onnxruntime's in package onnx.

func ones(shape ...int) Tensor {
	return NewTensor(Float32, shape, slices.Repeat([]float64{1}, Shape(shape).Size()))
}

func TestEvalUsesTheElementType(t *testing.T) {
	for typ, want := range map[Type][]float64{
		Float16: {0, 0, 0.0999755859375},
		Float32: {1, 0, float64(float32(0.1))},
		Float64: {1, 0x1p-15, 0.1},
	} {
		b := NewBuilder(typ)
		x := b.Input("x", Shape{3})
		big := b.Add(Constant{NewTensor(typ, Shape{3}, []float64{4096, 4096, 0})})
		net, err := b.Network(b.Add(Sub, b.Add(Add, x, big), big))
		if err != nil {
			t.Fatal(err)
		}
		if got := net.Eval([]float64{1, 0x1p-15, 0.1}); !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", typ, got, want)
		}
	}
}

func TestDenseAccumulatesInTheElementType(t *testing.T) {
	x := NewTensor(Float32, Shape{3}, []float64{1 << 24, 1, -1 << 24})
	for typ, want := range map[Type]float64{Float32: 0, Float64: 1} {
		for _, op := range []Dense{{Weight: ones(1, 3)}, {Weight: ones(3, 1), InputMajor: true}} {
			if y, err := Apply(op, typ, x); err != nil || y.At(0) != want {
				t.Errorf("%v: got %v and %v, want %v", typ, y, err, want)
			}
		}
	}
}

func TestBuilderNamesFaults(t *testing.T) {
	nan := ones(2, 5)
	nan.F32[6] = float32(math.NaN())
	for want, op := range map[string]Op{
		"takes 4 features":              Dense{Weight: ones(2, 4)},
		"3 biases for 2 outputs":        Dense{Weight: ones(2, 5), Bias: ones(3)},
		"holds NaN at entry 6":          Dense{Weight: nan},
		"[2,5] has 1 entries":           Dense{Weight: Tensor{Shape: Shape{2, 5}, F32: []float32{1}}},
		"takes 3 channels":              Conv{Weight: ones(1, 3, 2)},
		"larger than the padded":        Conv{Weight: ones(1, 2, 6)},
		"strides [0]":                   MaxPool{Window: Window{Kernel: []int{2}, Strides: []int{0}}},
		"must be positive":              BatchNorm{ones(2), ones(2), ones(2), ones(2), -1},
		"has no axis 3":                 Softmax{Axis: 3},
		"takes 2 arguments":             Add,
		"cannot take the shape":         Reshape{Shape{3}},
		"cannot take the shape [-2,-5]": Reshape{Shape{-2, -5}},
		"do not map 10 entries":         Select{Shape: Shape{1}, Index: []int32{10}},
	} {
		b := NewBuilder(Float32)
		y := b.Add(ReLU, b.Add(op, b.Input("x", Shape{1, 2, 5})))
		if _, err := b.Network(y); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", op, err, want)
		}
	}
}

func TestBuilderLimitsNeurons(t *testing.T) {
	b := NewBuilder(Float32)
	x := b.Input("x", Shape{MaxNeurons})
	if _, err := b.Network(b.Add(ReLU, x)); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}

func TestLogits(t *testing.T) {
	for axis, want := range []bool{false, true} {
		b := NewBuilder(Float32)
		x := b.Input("x", Shape{1, 3})
		p := b.Add(Reshape{Shape{3}}, b.Add(Softmax{Axis: axis}, x))
		plain, _ := b.Network(p)
		if v, ok := plain.Logits(); ok != want || ok && v != x {
			t.Errorf("axis %d: got %v and %v", axis, v, ok)
		}
		negated, _ := b.Network(b.Add(Neg, p))
		paired, _ := b.Network(p, x)
		for _, net := range []*Network{negated, paired} {
			if _, ok := net.Logits(); ok {
				t.Errorf("axis %d: a network that does not end in Softmax has logits", axis)
			}
		}
	}
}
