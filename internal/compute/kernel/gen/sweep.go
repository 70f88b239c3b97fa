package main

import (
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A layout names the slice parameters of a kernel that visits every lane of every row.
type layout struct {
	cells   string // a number for each lane of each row; the first one's length ends the sweep
	lanes   string // a number for each lane
	rows    string // record numbers for each row
	record  int    // 1 if left out
	scalars string
}

// signature returns the parameters (cells, lanes, rows []T, scalars T, width int).
func (l layout) signature() string {
	params := strings.Join(strings.Fields(l.cells+" "+l.lanes+" "+l.rows), ", ") + " []T, "
	if l.scalars != "" {
		params += strings.Join(strings.Fields(l.scalars), ", ") + " T, "
	}
	return "(" + params + "width int)"
}

// A sweeper emits kernels of a layout. setup runs once, for constants, and returns the body.
type sweeper interface {
	sweep(name string, l layout, setup func(s sweep) (body func()))
}

// A sweep gives a kernel's body the operands of the current row and vector of lanes, and the
// operations that every instruction set has. They mean what [target] says, on NaNs too.
type sweep interface {
	get(name string) vec
	set(name string, v vec)
	row(name string, i int) vec // entry i of the current row's record, broadcast

	constant(value float64) vec
	negZero() vec
	scalar(name string) vec

	add(a, b vec) vec
	sub(a, b vec) vec
	times(a, b vec) vec
	div(a, b vec) vec
	min(a, b vec) vec
	max(a, b vec) vec
	sqrt(a vec) vec
	abs(a, negZero vec) vec
	addProduct(sum, a, b vec) vec
	subProduct(sum, a, b vec) vec
	less(a, b vec) op
	choose(mask op, yes, no vec) vec
}

type x86Sweep struct {
	*target
	at map[string]operand.Mem
}

func (s x86Sweep) get(name string) vec        { return s.load(s.at[name]) }
func (s x86Sweep) set(name string, v vec)     { s.store(s.at[name], v) }
func (s x86Sweep) row(name string, i int) vec { return s.broadcast(s.at[name].Offset(i * s.elem)) }

func (t *target) sweep(name string, l layout, setup func(s sweep) (body func())) {
	cells := strings.Fields(l.cells)
	lanes := strings.Fields(l.lanes)
	rows := strings.Fields(l.rows)
	t.begin(name, l.signature())
	s := x86Sweep{t, map[string]operand.Mem{}}
	body := setup(s)
	size := t.toBytes(length(cells[0]))
	width := t.toBytes(integer("width"))
	cell := zeroed()
	lane := build.GP64()
	for i, names := range [][]string{cells, lanes, rows} {
		for _, name := range names {
			s.at[name] = operand.Mem{Base: pointer(name), Index: []reg.Register{cell, lane, nil}[i], Scale: 1}
		}
	}
	until("row", cell, size, func() {
		build.XORQ(lane, lane)
		build.Label("lane")
		body()
		build.ADDQ(operand.U8(t.bytes), cell)
		build.ADDQ(operand.U8(t.bytes), lane)
		build.CMPQ(lane, width)
		build.JL(operand.LabelRef("lane"))
		for _, name := range rows {
			build.ADDQ(operand.U8(max(l.record, 1)*t.elem), s.at[name].Base)
		}
	})
	t.end()
}
