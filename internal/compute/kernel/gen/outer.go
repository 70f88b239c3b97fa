package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	"github.com/mmcloughlin/avo/x86"
)

// outerTiles holds the state of Outer. It is in memory, since a tile needs a register for each of
// its rows and columns.
type outerTiles struct {
	*target
	aEnd, bEnd        operand.Mem // the ends of row 0
	stride, rowStep   operand.Mem // in bytes
	w, rows, rowsLeft operand.Mem // at the current band of rows
	at, cols, left    operand.Mem // at the current tile of the band
}

// outer emits Outer: for each band of rows, for each tile of columns, one sweep of the lanes.
func (t *target) outer() {
	t.begin("outer", outerSignature)
	stride := t.toBytes(integer("width"))
	a := pointer("a")
	b := pointer("b")
	build.ADDQ(stride, a)
	build.ADDQ(stride, b)
	o := outerTiles{
		target: t, aEnd: spill(a), bEnd: spill(b), stride: spill(stride), rowStep: spill(t.toBytes(length("cols"))),
		w: spill(pointer("w")), rows: spill(pointer("rows")), rowsLeft: spill(length("rows")),
		at: build.AllocLocal(8), cols: build.AllocLocal(8), left: build.AllocLocal(8),
	}
	heights := []int{2, 1}
	if t.masked() {
		heights = []int{6, 4, 2, 1}
	}
	for _, height := range heights {
		label := fmt.Sprint("band", height)
		countDown(label, o.rowsLeft, height, func() { o.band(label, height) })
	}
	t.end()
}

// spill moves a register to the stack.
func spill(r reg.Register) operand.Mem {
	slot := build.AllocLocal(8)
	build.MOVQ(r, slot)
	return slot
}

// countDown repeats body for as long as step can be taken from left.
func countDown(label string, left operand.Mem, step int, body func()) {
	build.Label(label)
	build.CMPQ(left, operand.U8(step))
	build.JL(operand.LabelRef(label + "Done"))
	body()
	build.SUBQ(operand.U8(step), left)
	build.JMP(operand.LabelRef(label))
	build.Label(label + "Done")
}

func (o outerTiles) band(label string, height int) {
	build.MOVQ(copied(o.w), o.at)
	build.MOVQ(pointer("cols"), o.cols)
	build.MOVQ(length("cols"), o.left)
	rows := o.ends(o.aEnd, o.rows, height)
	for _, width := range []int{4, 1} {
		label := fmt.Sprint(label, "Tile", width)
		countDown(label, o.left, width, func() {
			o.addSums(o.tile(label, rows, o.ends(o.bEnd, o.cols, width)))
			build.ADDQ(operand.U8(width*o.elem), o.at)
			build.ADDQ(operand.U8(4*width), o.cols)
		})
	}
	offset := build.GP64()
	build.IMUL3Q(operand.U8(height), o.rowStep, offset)
	build.ADDQ(offset, o.w)
	build.ADDQ(operand.U8(4*height), o.rows)
}

// ends returns the ends of the rows that the next n indices name.
func (o outerTiles) ends(first, indices operand.Mem, n int) (list []reg.Register) {
	index := copied(indices)
	for i := range n {
		r := build.GP64()
		build.MOVLQSX(operand.Mem{Base: index, Disp: 4 * i}, r)
		build.IMULQ(o.stride, r)
		build.ADDQ(first, r)
		list = append(list, r)
	}
	return list
}

// tile returns a vector of partial sums for each pair of a row and a column.
func (o outerTiles) tile(label string, rows, cols []reg.Register) [][]vec {
	sums := make([][]vec, len(rows))
	zero := o.constant(0)
	for r := range sums {
		for range cols {
			sums[r] = append(sums[r], o.result(x86.VMOVAPS, x86.VMOVAPD, zero))
		}
	}
	lane := copied(o.stride)
	build.NEGQ(lane)
	build.Label(label + "Lane")
	x := make([]vec, len(cols))
	for c := range x {
		x[c] = o.load(operand.Mem{Base: cols[c], Index: lane, Scale: 1})
	}
	for r := range rows {
		y := o.load(operand.Mem{Base: rows[r], Index: lane, Scale: 1})
		for c := range x {
			o.addProduct(sums[r][c], y, x[c])
		}
	}
	build.ADDQ(operand.U8(o.bytes), lane)
	build.JL(operand.LabelRef(label + "Lane"))
	return sums
}

// addSums adds the total of each vector to its weight.
func (o outerTiles) addSums(sums [][]vec) {
	at := operand.Mem{Base: copied(o.at)}
	for _, row := range sums {
		if len(row) == 1 {
			x := o.totals([]vec{row[0], row[0], row[0], row[0]})
			add, store := build.VADDSS, build.VMOVSS
			if o.elem == 8 {
				add, store = build.VADDSD, build.VMOVSD
			}
			add(at, x, x)
			store(x, at)
		}
		for c := 0; len(row) > 1 && c < len(row); c += 16 / o.elem {
			x := o.totals(row[c:])
			o.emit(x86.VADDPS, x86.VADDPD, at.Offset(c*o.elem), x, x)
			build.VMOVUPS(x, at.Offset(c*o.elem))
		}
		build.ADDQ(o.rowStep, at.Base)
	}
}

// totals returns the totals of as many of the vectors as 128 bits hold. Each is summed in the same
// order, so a result does not depend on its place in a tile.
func (t *target) totals(v []vec) op {
	interleave := func(low, high variadic, a, b vec) vec {
		return t.add(t.result(low, low, b, a), t.result(high, high, b, a))
	}
	a, b := v[0], v[1]
	if t.elem == 4 {
		a, b = interleave(x86.VUNPCKLPS, x86.VUNPCKHPS, a, b), interleave(x86.VUNPCKLPS, x86.VUNPCKHPS, v[2], v[3])
	}
	return t.foldHalves(interleave(x86.VUNPCKLPD, x86.VUNPCKHPD, a, b))
}
