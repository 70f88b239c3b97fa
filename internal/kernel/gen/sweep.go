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

// A sweep gives a kernel's body the operands of the current row and vector of lanes.
type sweep struct {
	*target
	at map[string]operand.Mem
}

func (s sweep) get(name string) vec    { return s.load(s.at[name]) }
func (s sweep) set(name string, v vec) { s.store(s.at[name], v) }

// row broadcasts entry i of the current row's record.
func (s sweep) row(name string, i int) vec { return s.broadcast(s.at[name].Offset(i * s.elem)) }

// sweep emits a kernel with parameters (cells, lanes, rows []T, scalars T, width int). setup runs
// once, for constants, and returns the body.
func (t *target) sweep(name string, l layout, setup func(s sweep) (body func())) {
	cells, lanes, rows := strings.Fields(l.cells), strings.Fields(l.lanes), strings.Fields(l.rows)
	params := strings.Join(strings.Fields(l.cells+" "+l.lanes+" "+l.rows), ", ") + " []T, "
	if l.scalars != "" {
		params += strings.Join(strings.Fields(l.scalars), ", ") + " T, "
	}
	t.begin(name, "("+params+"width int)")
	s := sweep{t, map[string]operand.Mem{}}
	body := setup(s)
	size, width, cell, lane := t.toBytes(length(cells[0])), t.toBytes(integer("width")), zeroed(), build.GP64()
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
