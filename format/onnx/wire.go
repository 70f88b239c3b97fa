package onnx

import (
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"runtime"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/network"
)

var errMalformed = errors.New("the file is truncated or not valid ONNX; export or copy the model again")

// A decoder walks protobuf messages, and remembers whether any was malformed.
type decoder struct {
	names  network.Names  // from the model's metadata
	limits network.Limits // likewise
	err    error
	parts  int // counted against maxParts

	functions map[functionKey]*function
	usesML    bool // the model imports mlDomain
}

// A field is one occurrence of a field of a message.
type field struct {
	d      *decoder
	number protowire.Number
	wire   protowire.Type
	value  uint64 // of a varint
	data   []byte // of any other
}

// fields yields the fields of a message until its end or the first error.
func (d *decoder) fields(message []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for len(message) > 0 && d.err == nil {
			var f field
			f, message = d.next(message)
			if d.err != nil || !yield(f) {
				return
			}
		}
	}
}

func (d *decoder) next(b []byte) (f field, rest []byte) {
	number, wire, n := protowire.ConsumeTag(b)
	if n >= 0 {
		f, b = field{d: d, number: number, wire: wire}, b[n:]
		switch wire {
		case protowire.VarintType:
			f.value, n = protowire.ConsumeVarint(b)
		case protowire.BytesType:
			f.data, n = protowire.ConsumeBytes(b)
		case protowire.Fixed32Type, protowire.Fixed64Type:
			n = protowire.ConsumeFieldValue(number, wire, b)
			f.data = b[:max(n, 0)]
		default:
			n = -1 // ONNX has no groups
		}
	}
	if n < 0 {
		d.err = errMalformed
		return field{}, nil
	}
	return f, b[n:]
}

func (f field) require(ok bool) {
	if !ok {
		f.d.err = errMalformed
	}
}

func (f field) int() int64 {
	f.require(f.wire == protowire.VarintType)
	return int64(f.value)
}

func (f field) bytes() []byte {
	f.require(f.wire == protowire.BytesType)
	return f.data
}

func (f field) string() string { return string(f.bytes()) }

func (f field) fields() iter.Seq[field] { return f.d.fields(f.bytes()) }

// appendInts appends the one or the packed values of a repeated integer field.
func (f field) appendInts(dst []int64) []int64 {
	if f.wire == protowire.VarintType {
		return append(dst, f.int())
	}
	for b := f.bytes(); len(b) > 0; {
		v, n := protowire.ConsumeVarint(b)
		f.require(n > 0)
		if n <= 0 {
			break
		}
		dst, b = append(dst, int64(v)), b[n:]
	}
	return dst
}

// appendFixed appends the bytes of a repeated field of floats. A single packed run is not copied.
func (f field) appendFixed(dst []byte, width int) []byte {
	f.require(f.wire == protowire.BytesType && len(f.data)%width == 0 || len(f.data) == width)
	if dst == nil {
		return f.data[:len(f.data):len(f.data)]
	}
	return append(dst, f.data...)
}

// floatsOf decodes little-endian floats, in place where the processor allows.
func floatsOf[T float32 | float64](b []byte) []T {
	width := int(unsafe.Sizeof(T(0)))
	if len(b) < width {
		return []T{}
	}
	if runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64" { // little-endian, and need no alignment
		return unsafe.Slice((*T)(unsafe.Pointer(&b[0])), len(b)/width)
	}
	x := memory.Make[T](len(b) / width)
	for i := range x {
		if width == 4 {
			x[i] = T(math.Float32frombits(binary.LittleEndian.Uint32(b[4*i:])))
		} else {
			x[i] = T(math.Float64frombits(binary.LittleEndian.Uint64(b[8*i:])))
		}
	}
	return x
}

// A message is a protobuf message being written.
type message []byte

func (m message) int(number protowire.Number, values ...int) message {
	for _, v := range values {
		m = protowire.AppendVarint(protowire.AppendTag(m, number, protowire.VarintType), uint64(v))
	}
	return m
}

func (m message) float(number protowire.Number, v float32) message {
	return protowire.AppendFixed32(protowire.AppendTag(m, number, protowire.Fixed32Type), math.Float32bits(v))
}

func (m message) bytes(number protowire.Number, b []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, number, protowire.BytesType), b)
}

func (m message) string(number protowire.Number, values ...string) message {
	for _, s := range values {
		m = protowire.AppendString(protowire.AppendTag(m, number, protowire.BytesType), s)
	}
	return m
}
