package network

import (
	"math"

	"github.com/x448/float16"
)

// A Type is an element type. Entries of every type are held as float64, and booleans as 0 and 1.
type Type uint8

// The element types.
const (
	Float32 Type = iota
	Float64
	Float16
	Bool
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
)

// String returns the type's name, as VNN-LIB spells it.
func (t Type) String() string {
	return [...]string{
		"float32", "float64", "float16", "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
	}[t]
}

// IsFloat reports whether t is a floating-point type.
func (t Type) IsFloat() bool { return t < Bool }

// IsInteger reports whether t is an integer type or [Bool].
func (t Type) IsInteger() bool { return !t.IsFloat() }

// maxWhole is the end of the whole numbers that float64 tells from their neighbours.
const maxWhole = 1<<53 - 1

// Range returns the least and the greatest finite value of the type. The 64-bit integers end at ±(2⁵³ − 1).
func (t Type) Range() (least, greatest float64) {
	ends := [...][2]float64{
		Float32: {-math.MaxFloat32, math.MaxFloat32},
		Float64: {-math.MaxFloat64, math.MaxFloat64},
		Float16: {-65504, 65504},
		Bool:    {0, 1},
		Int8:    {math.MinInt8, math.MaxInt8},
		Int16:   {math.MinInt16, math.MaxInt16},
		Int32:   {math.MinInt32, math.MaxInt32},
		Int64:   {-maxWhole, maxWhole},
		Uint8:   {0, math.MaxUint8},
		Uint16:  {0, math.MaxUint16},
		Uint32:  {0, math.MaxUint32},
		Uint64:  {0, maxWhole},
	}[t]
	return ends[0], ends[1]
}

// Round returns the value of the type that is nearest to x.
func (t Type) Round(x float64) float64 {
	switch t {
	case Float32:
		return float64(float32(x))
	case Float64:
		return x
	case Float16:
		return float64(float16.Fromfloat32(float32(x)).Float32())
	}
	least, greatest := t.Range()
	return min(max(math.RoundToEven(x), least), greatest) + 0 // no negative zero
}

// holds reports whether x is within the range of the type.
func (t Type) holds(x float64) bool {
	least, greatest := t.Range()
	return least <= x && x <= greatest
}

// store returns what a tensor of a type that is not floating-point keeps of a result: its whole part, wrapped round
// as runtimes do. It is NaN where float64 cannot tell.
func (t Type) store(x float64) float64 {
	x = math.Trunc(x) + 0
	least, greatest := t.Range()
	switch {
	case t.holds(x):
		return x
	case greatest == maxWhole || !Int64.holds(x):
		return math.NaN()
	}
	period := greatest - least + 1
	return x - period*math.Floor((x-least)/period)
}

// storeAll rounds results to the type.
func (t Type) storeAll(x []float64) {
	switch t {
	case Float64:
	case Float32:
		for i, v := range x {
			x[i] = float64(float32(v))
		}
	case Float16:
		for i, v := range x {
			x[i] = t.Round(v)
		}
	default:
		for i, v := range x {
			x[i] = t.store(v)
		}
	}
}

// isWide reports whether the type is computed and held in float64.
func (t Type) isWide() bool { return t != Float32 && t != Float16 }

// partial rounds an intermediate result, which float16 layers hold in float32.
func (t Type) partial(x float64) float64 {
	if t.isWide() {
		return x
	}
	return float64(float32(x))
}
