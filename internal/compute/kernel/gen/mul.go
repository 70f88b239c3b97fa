package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tileRows is the height of the register tile: 6 × 4 vectors fill AVX-512's registers, 6 × 2 AVX2's.
const tileRows = 6

// product holds the registers of Mul. Strides are in bytes.
type product struct {
	*target
	dst, src, w, rows        reg.Register // at the current tile
	rowStep, colStep         reg.Register // in w
	srcStride                reg.Register
	dstStride, left, colsEnd operand.Mem // left counts the rows still to do
}

// mul emits Mul: for each strip of lanes, widest first, for each tile of rows, one sweep of the columns.
func (t *target) mul() {
	t.begin("mul", mulSignature)
	end := pointer("cols")
	build.LEAQ(operand.Mem{Base: end, Index: length("cols"), Scale: 4}, end)
	p := product{
		target: t, colsEnd: spill(end), left: build.AllocLocal(8),
		dstStride: spill(t.toBytes(integer("dstStride"))), srcStride: t.toBytes(integer("srcStride")),
		rowStep: t.toBytes(integer("rowStep")), colStep: t.toBytes(integer("colStep")),
		dst: pointer("dst"), src: pointer("src"), w: build.GP64(), rows: build.GP64(),
	}
	t.strips(p.dst, p.src, p.strip)
	t.end()
}

// strips covers the lanes with strips of some vectors, widest first, and moves dst and src along.
func (t *target) strips(dst, src op, strip func(label string, width int)) {
	lanes := spill(t.toBytes(integer("lanes")))
	widths := []int{2}
	if t.masked() {
		widths = []int{4, 3, 2, 1}
	}
	for _, width := range widths {
		label, step := fmt.Sprint("strip", width), operand.U32(width*t.bytes)
		build.Label(label)
		build.CMPQ(lanes, step)
		build.JL(operand.LabelRef(label + "Done"))
		strip(label, width)
		build.ADDQ(step, dst)
		build.ADDQ(step, src)
		build.SUBQ(step, lanes)
		build.JMP(operand.LabelRef(label))
		build.Label(label + "Done")
	}
}

// strip covers all rows for width vectors of lanes.
func (p product) strip(label string, width int) {
	build.Load(build.Param("w").Base(), p.w)
	build.Load(build.Param("rows").Base(), p.rows)
	tiles(label, p.left, func(label string, height int) {
		p.tile(label, height, width)
		offset := build.GP64()
		build.IMUL3Q(operand.U8(height), p.rowStep, offset)
		build.ADDQ(offset, p.w)
		build.ADDQ(operand.U8(4*height), p.rows)
	})
}

// tiles covers the rows with tiles, and counts those still to do in left.
func tiles(label string, left operand.Mem, tile func(label string, height int)) {
	build.MOVQ(length("rows"), left)
	name := func(height int) string { return fmt.Sprint(label, "Rows", height) }
	build.Label(label + "Next")
	// Seven or eight rows go as four and the rest, since a tile of one or two cannot fill the pipes.
	for _, choice := range [][2]int{{9, 6}, {7, 4}, {6, 6}, {5, 5}, {4, 4}, {3, 3}, {2, 2}, {1, 1}} {
		build.CMPQ(left, operand.U8(choice[0]))
		build.JGE(operand.LabelRef(name(choice[1])))
	}
	build.JMP(operand.LabelRef(label + "End"))
	for height := tileRows; height > 0; height-- {
		build.Label(name(height))
		tile(name(height), height)
		build.SUBQ(operand.U8(height), left)
		build.JG(operand.LabelRef(label + "Next"))
		build.JMP(operand.LabelRef(label + "End"))
	}
	build.Label(label + "End")
}

// tile keeps height × width sums in registers over one sweep of the columns.
func (p product) tile(label string, height, width int) {
	sums := make([][]vec, height)
	for r := range sums {
		at := p.address(p.dst, operand.Mem{Base: p.rows, Disp: 4 * r}, p.dstStride)
		for v := range width {
			sums[r] = append(sums[r], p.load(at.Offset(v*p.bytes)))
		}
	}
	w := []reg.Register{copied(p.w), build.GP64()} // rows 0 and 3
	if height > 3 {
		build.LEAQ(operand.Mem{Base: p.w, Index: p.rowStep, Scale: 2}, w[1])
		build.ADDQ(p.rowStep, w[1])
	}
	col := pointer("cols")
	build.Label(label + "Column")
	at := p.address(p.src, operand.Mem{Base: col}, p.srcStride)
	x := make([]vec, width)
	for v := range x {
		x[v] = p.load(at.Offset(v * p.bytes))
	}
	for r := range sums {
		weight := operand.Mem{Base: w[r/3]}
		if r%3 > 0 {
			weight.Index, weight.Scale = p.rowStep, uint8(r%3)
		}
		factor := p.broadcast(weight)
		for v := range x {
			p.addProduct(sums[r][v], factor, x[v])
		}
	}
	for _, r := range w[:(height+2)/3] {
		build.ADDQ(p.colStep, r)
	}
	build.ADDQ(operand.U8(4), col)
	build.CMPQ(col, p.colsEnd)
	build.JB(operand.LabelRef(label + "Column"))
	for r := range sums {
		at := p.address(p.dst, operand.Mem{Base: p.rows, Disp: 4 * r}, p.dstStride)
		for v, sum := range sums[r] {
			p.store(at.Offset(v*p.bytes), sum)
		}
	}
}

// address returns base + index·stride, for an index in memory.
func (product) address(base reg.Register, index operand.Mem, stride op) operand.Mem {
	r := build.GP64()
	build.MOVLQSX(index, r)
	build.IMULQ(stride, r)
	build.ADDQ(base, r)
	return operand.Mem{Base: r}
}
