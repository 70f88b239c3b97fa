package network

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// A Shape lists the dimensions of a tensor. A scalar has none.
type Shape []int

// Limits on shapes, which keep every index within 32 bits.
const (
	MaxRank = 16      // dimensions of a tensor
	MaxSize = 1 << 29 // entries of a tensor
)

// Size returns the number of entries.
func (s Shape) Size() int {
	n := 1
	for _, d := range s {
		n *= d
	}
	return n
}

// Check returns an error if s has a negative dimension or exceeds [MaxRank] or [MaxSize].
func (s Shape) Check() error {
	if len(s) > MaxRank {
		return fmt.Errorf("a tensor of %d dimensions exceeds the limit of %d", len(s), MaxRank)
	}
	n := 1
	for _, d := range s {
		if d < 0 {
			return fmt.Errorf("the shape %v has a negative dimension", s)
		}
		if d > MaxSize/n {
			return fmt.Errorf("a tensor of shape %v exceeds the limit of %d entries", s, MaxSize)
		}
		n *= max(d, 1)
	}
	return nil
}

// Around splits s at an axis into the sizes before it, along it and after it.
func (s Shape) Around(axis int) (outer, along, inner int) {
	return s[:axis].Size(), s[axis], s[axis+1:].Size()
}

// String returns the shape in the form [1,3,32,32].
func (s Shape) String() string {
	var dims []string
	for i, d := range s {
		if i == 2*MaxRank { // only a faulty file gets this far
			dims = append(dims, "...")
			break
		}
		dims = append(dims, strconv.Itoa(d))
	}
	return "[" + strings.Join(dims, ",") + "]"
}

// A Tensor is a constant. Its entries are in F32 if it is of type float32 or float16, and otherwise in F64.
// The zero Tensor is empty, and stands for an absent bias.
type Tensor struct {
	Shape Shape
	F32   []float32
	F64   []float64
	// Radius is nil unless the tensor was computed from others, with rounding. In real arithmetic
	// entry i would be within Radius[i] of what is stored, and proofs allow for that.
	Radius []float64
}

// NewTensor returns a tensor with a copy of data, rounded to the type.
func NewTensor(t Type, shape Shape, data []float64) Tensor {
	if t.isWide() {
		return Tensor{Shape: shape, F64: convert[float64](data)}
	}
	f32 := memory.Make[float32](len(data))
	for i, x := range data {
		f32[i] = float32(t.Round(x))
	}
	return Tensor{Shape: shape, F32: f32}
}

// Len returns the number of entries.
func (t Tensor) Len() int { return len(t.F32) + len(t.F64) }

// At returns entry i in row-major order.
func (t Tensor) At(i int) float64 {
	if t.F64 != nil {
		return t.F64[i]
	}
	return float64(t.F32[i])
}

// Float64s returns the entries, which the caller must not change. It is nil for an empty tensor.
func (t Tensor) Float64s() []float64 { return entries[float64](t) }

// Float32s is like [Tensor.Float64s], but rounds the entries of a float64 tensor.
func (t Tensor) Float32s() []float32 { return entries[float32](t) }

// float is the constraint of the types that hold entries.
type float interface{ float32 | float64 }

func entries[T float](t Tensor) []T {
	if t.F64 != nil {
		return view[T](t.F64)
	}
	return view[T](t.F32)
}

// view returns x itself if it has the type asked for, and otherwise a converted copy.
func view[To, From float](x []From) []To {
	if same, ok := any(x).([]To); ok || x == nil {
		return same
	}
	return convert[To](x)
}

func convert[To, From float](x []From) []To {
	y := memory.Make[To](len(x))
	for i, v := range x {
		y[i] = To(v)
	}
	return y
}

// A NonFiniteError reports a constant that is NaN or infinite.
type NonFiniteError struct {
	Index int
	Value float64
}

// Error implements the error interface.
func (e *NonFiniteError) Error() string {
	return fmt.Sprintf("holds %v at entry %d, but weights must be finite; check whether training diverged", e.Value,
		e.Index)
}

// CheckFinite returns a [*NonFiniteError] for the first entry that is NaN or infinite.
func (t Tensor) CheckFinite() error {
	// Adding one to an exponent of all ones carries into the sign bit.
	var carry uint32
	x := t.F32
	for ; len(x) >= 4; x = x[4:] {
		carry |= exponentCarry(x[0]) | exponentCarry(x[1]) | exponentCarry(x[2]) | exponentCarry(x[3])
	}
	start := len(t.F32) - len(x)
	if carry>>31 != 0 {
		start = 0
	}
	for i := start; i < t.Len(); i++ {
		if v := t.At(i); !roundoff.Finite(v) {
			return &NonFiniteError{i, v}
		}
	}
	return nil
}

func exponentCarry(x float32) uint32 { return math.Float32bits(x)&0x7f800000 + 0x00800000 }
