package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	"github.com/mmcloughlin/avo/x86"
)

type (
	op  = operand.Op
	vec = reg.VecVirtual
)

// The signatures of the kernels that are not sweeps. T is the number type.
const (
	mulSignature    = "(dst, src, w []T, rows, cols []int32, rowStep, colStep, dstStride, srcStride, lanes int)"
	pickedSignature = "(dst, src, w []T, rows, cols []uint64, lanes int)"
	outerSignature  = "(w, a, b []T, rows, cols []int32, width int)"
	axpySignature   = "(y, x []T, a T)"
	normSignature   = "(w, x []T, a T) T"
	dotSignature    = "(w, x []T) T"
)

// A target is an instruction set and a precision.
type target struct {
	isa     string
	bytes   int      // in a vector register
	elem    int      // bytes in a number
	kernels []string // emitted so far
}

func (t *target) goType() string { return fmt.Sprint("float", 8*t.elem) }
func (t *target) suffix() string { return fmt.Sprint(t.isa, "F", 8*t.elem) }
func (t *target) masked() bool   { return t.bytes == 64 }

func (t *target) symbol(name string) string {
	return strings.ToLower(name[:1]) + name[1:] + t.suffix()
}

// begin opens the kernel for a field of kernel.Set; T in its signature is the number type.
func (t *target) begin(name, signature string) {
	t.kernels = append(t.kernels, name)
	build.TEXT(t.symbol(name), build.NOSPLIT, "func"+strings.ReplaceAll(signature, "T", t.goType()))
	build.Pragma("noescape")
}

func (t *target) end() {
	build.VZEROUPPER()
	build.RET()
}

func pointer(name string) reg.Register { return build.Load(build.Param(name).Base(), build.GP64()) }
func length(name string) reg.Register  { return build.Load(build.Param(name).Len(), build.GP64()) }
func integer(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }

// toBytes scales a count of numbers in place.
func (t *target) toBytes(r reg.Register) reg.Register {
	build.SHLQ(operand.U8(t.elem/4+1), r)
	return r
}

func zeroed() reg.Register {
	r := build.GP64()
	build.XORQ(r, r)
	return r
}

func copied(from op) reg.Register {
	r := build.GP64()
	build.MOVQ(from, r)
	return r
}

// until repeats body while at < limit; body must advance at.
func until(label string, at, limit op, body func()) {
	build.JMP(operand.LabelRef(label + "Test"))
	build.Label(label)
	body()
	build.Label(label + "Test")
	build.CMPQ(at, limit)
	build.JL(operand.LabelRef(label))
}

func (t *target) vec() vec {
	if t.masked() {
		return build.ZMM()
	}
	return build.YMM()
}

type variadic = func(...op) (*ir.Instruction, error)

// emit adds the single- or double-precision form of an instruction.
func (t *target) emit(single, double variadic, operands ...op) {
	if t.elem == 8 {
		single = double
	}
	instruction, err := single(operands...)
	if err != nil {
		panic(err)
	}
	build.Instruction(instruction)
}

// result emits an instruction that writes a fresh register.
func (t *target) result(single, double variadic, operands ...op) vec {
	v := t.vec()
	t.emit(single, double, append(operands, v)...)
	return v
}

func (t *target) load(m operand.Mem) vec     { return t.result(x86.VMOVUPS, x86.VMOVUPD, m) }
func (t *target) store(m operand.Mem, v vec) { t.emit(x86.VMOVUPS, x86.VMOVUPD, v, m) }
func (t *target) broadcast(m op) vec         { return t.result(x86.VBROADCASTSS, x86.VBROADCASTSD, m) }
func (t *target) add(a, b vec) vec           { return t.result(x86.VADDPS, x86.VADDPD, b, a) }
func (t *target) sub(a, b vec) vec           { return t.result(x86.VSUBPS, x86.VSUBPD, b, a) }
func (t *target) times(a, b vec) vec         { return t.result(x86.VMULPS, x86.VMULPD, b, a) }
func (t *target) div(a, b vec) vec           { return t.result(x86.VDIVPS, x86.VDIVPD, b, a) }
func (t *target) min(a, b vec) vec           { return t.result(x86.VMINPS, x86.VMINPD, b, a) }
func (t *target) max(a, b vec) vec           { return t.result(x86.VMAXPS, x86.VMAXPD, b, a) }
func (t *target) sqrt(a vec) vec             { return t.result(x86.VSQRTPS, x86.VSQRTPD, a) }

// abs clears the bits of negZero in a.
func (t *target) abs(a, negZero vec) vec { return t.result(x86.VANDNPS, x86.VANDNPD, a, negZero) }

// addProduct adds a·b to sum in place, and returns it.
func (t *target) addProduct(sum, a, b vec) vec {
	t.emit(x86.VFMADD231PS, x86.VFMADD231PD, b, a, sum)
	return sum
}

// subProduct takes a·b from sum in place, and returns it.
func (t *target) subProduct(sum, a, b vec) vec {
	t.emit(x86.VFNMADD231PS, x86.VFNMADD231PD, b, a, sum)
	return sum
}

// less returns the mask of a < b.
func (t *target) less(a, b vec) op {
	var mask op = t.vec()
	if t.masked() {
		mask = build.K()
	}
	t.emit(x86.VCMPPS, x86.VCMPPD, operand.U8(0x11), b, a, mask)
	return mask
}

// choose returns yes in the lanes of mask, and no in the others.
func (t *target) choose(mask op, yes, no vec) vec {
	v := t.vec()
	switch {
	case t.masked():
		t.emit(x86.VBLENDMPS, x86.VBLENDMPD, yes, no, mask, v)
	case t.elem == 4:
		build.VBLENDVPS(mask, yes, no, v)
	default:
		build.VBLENDVPD(mask, yes, no, v)
	}
	return v
}

// bits returns the encoding of value in this precision.
func (t *target) bits(value float64) uint64 {
	if t.elem == 4 {
		return uint64(math.Float32bits(float32(value)))
	}
	return math.Float64bits(value)
}

func (t *target) constant(value float64) vec {
	x := build.XMM()
	build.VMOVQ(copied(operand.U64(t.bits(value))), x)
	return t.broadcast(x)
}

func (t *target) negZero() vec { return t.constant(math.Copysign(0, -1)) }

// scalar broadcasts a parameter.
func (t *target) scalar(name string) vec {
	param, err := build.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return t.broadcast(param.Addr)
}
