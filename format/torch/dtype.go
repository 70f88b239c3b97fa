package torch

import "github.com/lodestar-verifier/lodestar/format/internal/build"

// A scalarType is an element type, with the number that exported programs give it.
type scalarType int

const float32Type scalarType = 7

// dtypes lists the element types that can be read.
var dtypes = [...]struct {
	typ                  build.Type
	number               scalarType
	storage, safetensors string // the name of its storage class, and that which safetensors uses
}{
	{build.Uint8, 1, "torch.ByteStorage", "U8"},
	{build.Int8, 2, "torch.CharStorage", "I8"},
	{build.Int16, 3, "torch.ShortStorage", "I16"},
	{build.Int32, 4, "torch.IntStorage", "I32"},
	{build.Int64, 5, "torch.LongStorage", "I64"},
	{build.Float16, 6, "torch.HalfStorage", "F16"},
	{build.Float32, float32Type, "torch.FloatStorage", "F32"},
	{build.Float64, 8, "torch.DoubleStorage", "F64"},
	{build.Bool, 12, "torch.BoolStorage", "BOOL"},
	{build.BFloat16, 13, "torch.BFloat16Storage", "BF16"},
}

// typ returns zero for a type that cannot be read.
func (s scalarType) typ() build.Type {
	for _, t := range dtypes {
		if t.number == s {
			return t.typ
		}
	}
	return 0
}

// dtypeNamed takes either name of a type, and returns zero for one that cannot be read.
func dtypeNamed(name string) build.Type {
	for _, t := range dtypes {
		if name == t.storage || name == t.safetensors {
			return t.typ
		}
	}
	return 0
}

func isFloat(t build.Type) bool { return t.IsFloat() || t == build.BFloat16 }
