package torch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// A view is a tensor as PyTorch stores it. Views may share data, and strides may be 0.
type view struct {
	dtype   build.Type
	data    []byte
	offset  int
	shape   network.Shape
	strides []int // nil for row-major
}

var errElementType = errors.New("its element type is not supported; convert the model with .float(), " +
	"and do not quantise it")

// read returns the entries, in float32 if that holds all numbers of their type and otherwise in float64.
func (v view) read(b *build.Budget) (network.Tensor, error) {
	if err := v.check(); err != nil {
		return network.Tensor{}, err
	}
	if err := b.Spend(v.shape.Size() + 1); err != nil {
		return network.Tensor{}, err
	}
	t := network.Tensor{Shape: v.shape}
	if v.dtype == build.Float64 || v.dtype == build.Int32 || v.dtype == build.Int64 {
		t.F64 = gather(v, make([]float64, 0, v.shape.Size()), 0, v.offset)
	} else {
		t.F32 = gather(v, make([]float32, 0, v.shape.Size()), 0, v.offset)
	}
	if err := checkFiniteOrMask(t); err != nil {
		return network.Tensor{}, fmt.Errorf("it %w", err)
	}
	if v.dtype == build.Int64 {
		t.Radius = integerRadius(t.F64)
	}
	return t, nil
}

// integerRadius bounds what integers lost in becoming x. It is nil if they lost nothing.
func integerRadius(x []float64) (radius []float64) {
	for i, v := range x {
		if math.Abs(v) < 0x1p53 {
			continue
		}
		if radius == nil {
			radius = make([]float64, len(x))
		}
		radius[i] = math.Abs(v) * 0x1p-53
	}
	return radius
}

// check fills in the strides, and makes sure that every entry lies within the data.
func (v *view) check() error {
	if v.dtype.Width() == 0 {
		return errElementType
	}
	if err := v.shape.Check(); err != nil {
		return err
	}
	if v.shape.Size() == 0 {
		return errors.New("it is empty")
	}
	if v.strides == nil {
		for a := range v.shape {
			v.strides = append(v.strides, v.shape[a+1:].Size())
		}
	}
	room := len(v.data)/v.dtype.Width() - 1 - v.offset // beyond the last entry so far
	sound := len(v.strides) == len(v.shape) && v.offset >= 0 && room >= 0
	for a := 0; sound && a < len(v.shape); a++ {
		if steps := v.shape[a] - 1; steps > 0 {
			sound = v.strides[a] >= 0 && v.strides[a] <= room/steps
			room -= steps * v.strides[a]
		}
	}
	if !sound {
		return damaged(fmt.Errorf("a tensor of shape %v reaches beyond its %d bytes", v.shape, len(v.data)))
	}
	return nil
}

// gather appends the entries of the axes from axis on, which start at position at.
func gather[T float32 | float64](v view, out []T, axis, at int) []T {
	switch {
	case axis == len(v.shape):
		return append(out, T(v.dtype.Decode(v.data, at)))
	case axis == len(v.shape)-1 && v.dtype == build.Float32: // nearly all weights
		for i := range v.shape[axis] {
			out = append(out, T(math.Float32frombits(binary.LittleEndian.Uint32(v.data[(at+i*v.strides[axis])*4:]))))
		}
		return out
	}
	for i := range v.shape[axis] {
		out = gather(v, out, axis+1, at+i*v.strides[axis])
	}
	return out
}
