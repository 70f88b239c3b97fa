package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	"github.com/mmcloughlin/avo/x86"
)

// A kernel.Pick is two offsets of 32 bits: of the cells, and then of the weights.
const (
	pickBytes  = 8
	pickWeight = 4
)

// pickedProduct holds the state of MulPicked. Most is in memory, since each row of a tile needs a register.
type pickedProduct struct {
	*target
	src                      reg.Register
	dst, rows, left, colsEnd operand.Mem
}

// beginPicked opens a kernel with the signature of MulPicked.
func (t *target) beginPicked(name string) pickedProduct {
	t.begin(name, pickedSignature)
	end := pointer("cols")
	build.LEAQ(operand.Mem{Base: end, Index: length("cols"), Scale: pickBytes}, end)
	return pickedProduct{
		target: t, src: pointer("src"), dst: spill(pointer("dst")),
		rows: build.AllocLocal(8), left: build.AllocLocal(8), colsEnd: spill(end),
	}
}

// mulPicked emits MulPicked, with the loops of Mul.
func (t *target) mulPicked() {
	p := t.beginPicked("mulPicked")
	t.strips(p.dst, p.src, func(label string, width int) {
		offsets := make([]int, width)
		for v := range offsets {
			offsets[v] = v * t.bytes
		}
		p.strip(label, offsets, func(sums, x []vec, factor vec) {
			for v := range x {
				t.addProduct(sums[v], factor, x[v])
			}
		})
	})
	t.end()
}

// mulTwofold emits MulTwofold. A strip is a vector of high words, and their low words in the next cache line.
func (t *target) mulTwofold() {
	const line = 64
	p := t.beginPicked("mulTwofold")
	lanes := spill(t.toBytes(integer("lanes")))
	build.Label("pair")
	for high := 0; high < line; high += t.bytes {
		p.strip(fmt.Sprint("high", high), []int{high, high + line}, func(sums, x []vec, factor vec) {
			lost := t.result(x86.VMOVAPS, x86.VMOVAPD, sums[0])
			t.addProduct(sums[0], factor, x[0])
			t.emit(x86.VSUBPS, x86.VSUBPD, sums[0], lost, lost)
			t.addProduct(lost, factor, x[0])
			t.addProduct(sums[1], factor, x[1])
			t.emit(x86.VADDPS, x86.VADDPD, lost, sums[1], sums[1])
		})
	}
	build.ADDQ(operand.U32(2*line), p.dst)
	build.ADDQ(operand.U32(2*line), p.src)
	build.SUBQ(operand.U32(2*line), lanes)
	build.JG(operand.LabelRef("pair"))
	t.end()
}

// An accumulator adds to the sums of one row a weight times the vectors of one column.
type accumulator func(sums, x []vec, factor vec)

// strip covers all rows, for the vectors at some offsets in bytes.
func (p pickedProduct) strip(label string, offsets []int, add accumulator) {
	build.MOVQ(pointer("rows"), p.rows)
	tiles(label, p.left, func(label string, height int) {
		p.tile(label, height, offsets, add)
		build.ADDQ(operand.U8(pickBytes*height), p.rows)
	})
}

// tile keeps the sums of so many rows in registers over one sweep of the columns.
func (p pickedProduct) tile(label string, height int, offsets []int, add accumulator) {
	sums, weights := make([][]vec, height), make([]reg.Register, height)
	rows := copied(p.rows)
	for r := range sums {
		at := p.indexed(copied(p.dst), operand.Mem{Base: rows, Disp: pickBytes * r})
		for _, offset := range offsets {
			sums[r] = append(sums[r], p.load(at.Offset(offset)))
		}
		weights[r] = pointer("w")
		build.LEAQ(p.indexed(weights[r], operand.Mem{Base: rows, Disp: pickBytes*r + pickWeight}), weights[r])
	}
	col := pointer("cols")
	build.Label(label + "Column")
	at := p.indexed(p.src, operand.Mem{Base: col})
	x := make([]vec, len(offsets))
	for v, offset := range offsets {
		x[v] = p.load(at.Offset(offset))
	}
	weight := p.indexed(nil, operand.Mem{Base: col, Disp: pickWeight})
	for r := range sums {
		weight.Base = weights[r]
		add(sums[r], x, p.broadcast(weight))
	}
	build.ADDQ(operand.U8(pickBytes), col)
	build.CMPQ(col, p.colsEnd)
	build.JB(operand.LabelRef(label + "Column"))
	rows, dst := copied(p.rows), copied(p.dst)
	for r := range sums {
		at := p.indexed(dst, operand.Mem{Base: rows, Disp: pickBytes * r})
		for v, sum := range sums[r] {
			p.store(at.Offset(offsets[v]), sum)
		}
	}
}

// indexed returns the number of an array whose index is in memory.
func (p pickedProduct) indexed(base reg.Register, index operand.Mem) operand.Mem {
	r := build.GP64()
	build.MOVLQSX(index, r)
	return operand.Mem{Base: base, Index: r, Scale: uint8(p.elem)}
}

// mulPicked emits MulPicked, with the loops of Mul.
func (n *neon) mulPicked() {
	const ( // registers
		dst = iota
		src
		w
		rows
		left
		lanes
		cols
		colsLeft
		at
		offset
	)
	const weights, x, factor = 19, 24, 28 // the first of several registers each
	indexed := func(to, base, picks, disp int) {
		n.asm("MOVW %d(R%d), R%d", disp, picks, to)
		n.scale(to)
		n.asm("ADD R%d, R%d", base, to)
	}
	tile := func(label string, height int) {
		for r := range height {
			indexed(at, dst, rows, pickBytes*r)
			n.asm("VLD1 (R%d), %s", at, n.line(4*r))
			indexed(weights+r, w, rows, pickBytes*r+pickWeight)
		}
		n.base("cols", cols)
		n.count("cols", colsLeft)
		n.repeat(label+"Column", colsLeft, 1, func() {
			indexed(at, src, cols, 0)
			n.asm("VLD1 (R%d), %s", at, n.line(x))
			n.asm("MOVW %d(R%d), R%d", pickWeight, cols, offset)
			n.scale(offset)
			for r := range height {
				n.asm("ADD R%d, R%d, R%d", offset, weights+r, at)
				n.asm("VLD1R (R%d), [%s]", at, n.v(factor+r%4))
				for v := range 4 {
					n.float("fmla", 4*r+v, x+v, factor+r%4)
				}
			}
			n.asm("ADD $%d, R%d", pickBytes, cols)
		})
		for r := range height {
			indexed(at, dst, rows, pickBytes*r)
			n.asm("VST1 %s, (R%d)", n.line(4*r), at)
		}
		n.asm("ADD $%d, R%d", pickBytes*height, rows)
	}
	n.begin("mulPicked", pickedSignature)
	for i, name := range []string{"dst", "src", "w"} {
		n.base(name, dst+i)
	}
	n.stride("lanes", lanes)
	n.countDown("strip", lanes, 64, func() {
		n.base("rows", rows)
		n.count("rows", left)
		for _, height := range []int{tileRows, 4, 2, 1} {
			label := fmt.Sprint("rows", height)
			n.countDown(label, left, height, func() { tile(label, height) })
		}
		n.asm("ADD $64, R%d", dst)
		n.asm("ADD $64, R%d", src)
	})
	n.asm("RET")
}
