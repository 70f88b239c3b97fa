package torch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/x448/float16"

	"github.com/lodestar-verifier/lodestar/network"
)

// A dtype is an element type, with the number that exported programs give it.
type dtype int

const (
	unknownType dtype = 0
	uint8Type   dtype = 1
	int8Type    dtype = 2
	int16Type   dtype = 3
	int32Type   dtype = 4
	int64Type   dtype = 5
	halfType    dtype = 6
	floatType   dtype = 7
	doubleType  dtype = 8
	boolType    dtype = 12
	bfloatType  dtype = 13
)

// dtypeNamed takes the name of a storage class, or that which safetensors uses.
func dtypeNamed(name string) dtype {
	switch name {
	case "torch.ByteStorage", "U8":
		return uint8Type
	case "torch.CharStorage", "I8":
		return int8Type
	case "torch.ShortStorage", "I16":
		return int16Type
	case "torch.IntStorage", "I32":
		return int32Type
	case "torch.LongStorage", "I64":
		return int64Type
	case "torch.HalfStorage", "F16":
		return halfType
	case "torch.FloatStorage", "F32":
		return floatType
	case "torch.DoubleStorage", "F64":
		return doubleType
	case "torch.BoolStorage", "BOOL":
		return boolType
	case "torch.BFloat16Storage", "BF16":
		return bfloatType
	}
	return unknownType
}

// width returns the bytes of an element, or 0 if the type is not supported.
func (t dtype) width() int {
	switch t {
	case uint8Type, int8Type, boolType:
		return 1
	case int16Type, halfType, bfloatType:
		return 2
	case int32Type, floatType:
		return 4
	case int64Type, doubleType:
		return 8
	}
	return 0
}

func (t dtype) isFloat() bool {
	return t == halfType || t == floatType || t == doubleType || t == bfloatType
}

func (t dtype) networkType() network.Type {
	if t == doubleType {
		return network.Float64
	}
	return network.Float32
}

func (t dtype) decode(b []byte) float64 {
	le := binary.LittleEndian
	switch t {
	case floatType:
		return float64(math.Float32frombits(le.Uint32(b)))
	case doubleType:
		return math.Float64frombits(le.Uint64(b))
	case halfType:
		return float64(float16.Frombits(le.Uint16(b)).Float32())
	case bfloatType:
		return float64(math.Float32frombits(uint32(le.Uint16(b)) << 16))
	case int64Type:
		return float64(int64(le.Uint64(b)))
	case int32Type:
		return float64(int32(le.Uint32(b)))
	case int16Type:
		return float64(int16(le.Uint16(b)))
	case int8Type:
		return float64(int8(b[0]))
	}
	return float64(b[0])
}

// A view is a tensor as PyTorch stores it. Views may share data, and strides may be 0.
type view struct {
	dtype   dtype
	data    []byte
	offset  int
	shape   network.Shape
	strides []int // nil for row-major
}

var errElementType = errors.New("its element type is not supported; convert the model with .float(), and do not quantise it")

// read returns the entries, in float32 if that holds all numbers of their type and otherwise in float64.
func (v view) read(b *budget) (network.Tensor, error) {
	if err := v.check(); err != nil {
		return network.Tensor{}, err
	}
	if err := b.spend(v.shape.Size() + 1); err != nil {
		return network.Tensor{}, err
	}
	t := network.Tensor{Shape: v.shape}
	if v.dtype == doubleType || v.dtype == int32Type || v.dtype == int64Type {
		t.F64 = gather(v, make([]float64, 0, v.shape.Size()), 0, v.offset)
	} else {
		t.F32 = gather(v, make([]float32, 0, v.shape.Size()), 0, v.offset)
	}
	if err := t.CheckFinite(); err != nil {
		return network.Tensor{}, fmt.Errorf("it %w", err)
	}
	if v.dtype == int64Type {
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
	if v.dtype.width() == 0 {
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
	room := len(v.data)/v.dtype.width() - 1 - v.offset // beyond the last entry so far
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
	width := v.dtype.width()
	switch {
	case axis == len(v.shape):
		return append(out, T(v.dtype.decode(v.data[at*width:])))
	case axis == len(v.shape)-1 && v.dtype == floatType: // nearly all weights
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
