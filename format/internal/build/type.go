package build

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/x448/float16"

	"github.com/lodestar-verifier/lodestar/network"
)

// A Type is an element type, with the number that ONNX gives it.
type Type int64

// The element types. Zero is none.
const (
	Float32 Type = 1 + iota
	Uint8
	Int8
	Uint16
	Int16
	Int32
	Int64
	String
	Bool
	Float16
	Float64
	Uint32
	Uint64
	BFloat16 Type = 16 // can be decoded, but nothing is computed in it
)

// String returns the type's name.
func (t Type) String() string {
	names := [...]string{
		"undefined", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool",
		"float16", "float64", "uint32", "uint64", "complex64", "complex128", "bfloat16",
	}
	if t < 0 || int(t) >= len(names) {
		return fmt.Sprintf("number %d", int64(t))
	}
	return names[t]
}

// Width returns the bytes of an entry, or 0 for a type that cannot be decoded.
func (t Type) Width() int {
	switch t {
	case Uint8, Int8, Bool:
		return 1
	case Uint16, Int16, Float16, BFloat16:
		return 2
	case Float32, Int32, Uint32:
		return 4
	case Float64, Int64, Uint64:
		return 8
	}
	return 0
}

// IsComputable reports whether a [Tensor] may have the type.
func (t Type) IsComputable() bool { return t.Width() > 0 && t != BFloat16 }

// IsFloat reports whether t is a computable floating-point type.
func (t Type) IsFloat() bool { return t == Float32 || t == Float64 || t == Float16 }

func (t Type) isSigned() bool { return t == Int8 || t == Int16 || t == Int32 || t == Int64 }

// Element returns the type in which the entries of a constant are held. Integers and booleans are held in float64.
func (t Type) Element() network.Type {
	switch t {
	case Float32:
		return network.Float32
	case Float16:
		return network.Float16
	}
	return network.Float64
}

// layerTypes gives the type that each of package network's is here.
var layerTypes = [...]Type{
	network.Float32: Float32, network.Float64: Float64, network.Float16: Float16, network.Bool: Bool,
	network.Int8: Int8, network.Int16: Int16, network.Int32: Int32, network.Int64: Int64,
	network.Uint8: Uint8, network.Uint16: Uint16, network.Uint32: Uint32, network.Uint64: Uint64,
}

// OfLayer returns the type of a layer that yields t, which must be computable.
func (t Type) OfLayer() network.Type { return network.Type(slices.Index(layerTypes[:], t)) }

// TypeOf is the inverse of [Type.OfLayer].
func TypeOf(t network.Type) Type { return layerTypes[t] }

// holds reports whether the integer type t has the value x, and float64 holds it exactly.
func (t Type) holds(x float64) bool {
	limit := float64(int64(1) << min(8*t.Width(), 54))
	if t.isSigned() {
		return -limit/2 <= x && x < limit/2 && x > -0x1p53
	}
	return 0 <= x && x < min(limit, 0x1p53)
}

// FromBits returns the entry whose low bits are given. Integers beyond 2^53, which only serve as
// "to the end" in slices, are rounded, and arithmetic on them is refused.
func (t Type) FromBits(bits uint64) float64 {
	spare := 64 - 8*t.Width()
	switch t {
	case Float64:
		return math.Float64frombits(bits)
	case Float32:
		return float64(math.Float32frombits(uint32(bits)))
	case BFloat16:
		return float64(math.Float32frombits(uint32(bits) << 16))
	case Float16:
		return float64(float16.Frombits(uint16(bits)).Float32())
	case Bool:
		return Truth(bits != 0)
	case Int8, Int16, Int32, Int64:
		return float64(int64(bits<<spare) >> spare)
	}
	return float64(bits << spare >> spare)
}

// Decode returns entry i of little-endian data.
func (t Type) Decode(data []byte, i int) float64 {
	var bits [8]byte
	width := t.Width()
	copy(bits[:], data[i*width:][:width])
	return t.FromBits(binary.LittleEndian.Uint64(bits[:]))
}

// MaxInt is beyond every size, and products of two such numbers do not overflow.
const MaxInt = math.MaxInt32

// ClampInt converts to an int between −[MaxInt] and [MaxInt].
func ClampInt(x float64) int { return int(max(-MaxInt, min(x, MaxInt))) }
