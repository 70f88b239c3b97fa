package onnx

import (
	"fmt"

	"github.com/lodestar-verifier/lodestar/network"
)

// A dataType is a value of TensorProto.DataType.
type dataType int64

const (
	float32Type dataType = 1 + iota
	uint8Type
	int8Type
	uint16Type
	int16Type
	int32Type
	int64Type
	stringType
	boolType
	float16Type
	float64Type
	uint32Type
	uint64Type
)

func (t dataType) String() string {
	names := [...]string{
		"undefined", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool",
		"float16", "float64", "uint32", "uint64", "complex64", "complex128", "bfloat16",
	}
	if t < 0 || int(t) >= len(names) {
		return fmt.Sprintf("number %d", int64(t))
	}
	return names[t]
}

// width returns the bytes of an entry, or 0 for a type that is not supported.
func (t dataType) width() int {
	switch t {
	case uint8Type, int8Type, boolType:
		return 1
	case uint16Type, int16Type, float16Type:
		return 2
	case float32Type, int32Type, uint32Type:
		return 4
	case float64Type, int64Type, uint64Type:
		return 8
	}
	return 0
}

func (t dataType) isFloat() bool { return t == float32Type || t == float64Type || t == float16Type }

func (t dataType) isSigned() bool {
	return t == int8Type || t == int16Type || t == int32Type || t == int64Type
}

// element returns the type in which entries are held. Integers and booleans are held in float64.
func (t dataType) element() network.Type {
	switch t {
	case float32Type:
		return network.Float32
	case float16Type:
		return network.Float16
	}
	return network.Float64
}

func dataTypeOf(t network.Type) dataType {
	return [...]dataType{network.Float32: float32Type, network.Float64: float64Type, network.Float16: float16Type}[t]
}

// holds reports whether the integer type t has the value x, and float64 holds it exactly.
func (t dataType) holds(x float64) bool {
	limit := float64(int64(1) << min(8*t.width(), 54))
	if t.isSigned() {
		return -limit/2 <= x && x < limit/2 && x > -0x1p53
	}
	return 0 <= x && x < min(limit, 0x1p53)
}
