package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	"github.com/mmcloughlin/avo/x86"
)

// vectors emits the kernels over plain vectors, whose lengths are whole cache lines.
func (t *target) vectors() {
	t.begin("axpy", axpySignature)
	a := t.scalar("a")
	t.along("y", "x", func(y, x operand.Mem) { t.store(y, t.addProduct(t.load(y), a, t.load(x))) })
	t.end()

	t.begin("dot", dotSignature)
	sum := t.constant(0)
	t.along("w", "x", func(w, x operand.Mem) { t.accumulate(sum, t.times(t.load(w), t.load(x))) })
	t.returnTotal(sum)

	t.begin("dotAbs", dotSignature)
	sum, sign := t.constant(0), t.negZero()
	t.along("w", "x", func(w, x operand.Mem) { t.accumulate(sum, t.times(t.abs(t.load(w), sign), t.load(x))) })
	t.returnTotal(sum)

	t.begin("axpyNorm", normSignature)
	a = t.scalar("a")
	sum, sign = t.constant(0), t.negZero()
	t.along("w", "x", func(w, x operand.Mem) { t.accumulate(sum, t.abs(t.addProduct(t.load(w), a, t.load(x)), sign)) })
	t.returnTotal(sum)
}

// accumulate adds in place: an addition has half the latency of a fused multiply-add.
func (t *target) accumulate(sum, v vec) { t.emit(x86.VADDPS, x86.VADDPD, v, sum, sum) }

// along walks two slices a vector at a time.
func (t *target) along(first, second string, body func(a, b operand.Mem)) {
	a := pointer(first)
	b := pointer(second)
	size := t.toBytes(length(first))
	at := zeroed()
	until("vector", at, size, func() {
		body(operand.Mem{Base: a, Index: at, Scale: 1}, operand.Mem{Base: b, Index: at, Scale: 1})
		build.ADDQ(operand.U8(t.bytes), at)
	})
}

// foldHalves adds up the 128-bit parts of v, in X0.
func (t *target) foldHalves(v vec) reg.Register {
	y := reg.Y0
	x := reg.X0
	other := reg.X1
	if t.masked() {
		build.VEXTRACTF64X4(operand.U8(1), v, y)
		t.emit(x86.VADDPS, x86.VADDPD, v.AsY(), y, y)
	} else {
		build.VMOVUPS(v, y)
	}
	build.VEXTRACTF128(operand.U8(1), y, other)
	t.emit(x86.VADDPS, x86.VADDPD, other, x, x)
	return x
}

// returnTotal ends a kernel by returning the sum of the lanes of v.
func (t *target) returnTotal(v vec) {
	x, other := t.foldHalves(v), reg.X1
	build.VMOVHLPS(x, x, other)
	t.emit(x86.VADDPS, x86.VADDPD, other, x, x)
	if t.elem == 4 {
		build.VMOVSHDUP(x, other)
		build.VADDSS(other, x, x)
	}
	build.VZEROUPPER()
	build.Store(x, build.ReturnIndex(0))
	build.RET()
}
