package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/reg"
)

// The general registers of a sweep. A pointer for each slice follows them.
const (
	cellsLeft = iota
	widthBytes
	lanesLeft
	scratch
	firstPointer
)

// A step is some instructions whose vector registers are not chosen yet.
type step struct {
	values []op
	emit   func(r ...int) // gets a register for each of the values
}

// A neonSweep collects a kernel's steps by how often they run, so that what a row's lanes share is
// broadcast once. Registers are given out afterwards, when each value's last use is known.
type neonSweep struct {
	*neon
	names           *reg.Collection
	pointers        []string
	once, rows, all []step
	entries         map[string]vec
	registers       map[op]int
	busy            [32]bool
}

func (n *neon) sweep(name string, l layout, setup func(s sweep) (body func())) {
	cells := strings.Fields(l.cells)
	lanes := strings.Fields(l.lanes)
	rows := strings.Fields(l.rows)
	s := &neonSweep{
		neon: n, names: reg.NewCollection(), pointers: slices.Concat(cells, lanes, rows),
		entries: map[string]vec{}, registers: map[op]int{},
	}
	n.begin(name, l.signature())
	setup(s)()
	for _, name := range s.pointers {
		n.base(name, s.pointer(name))
	}
	n.count(cells[0], cellsLeft)
	n.scale(cellsLeft)
	n.stride("width", widthBytes)
	n.asm("CBZ R%d, done", cellsLeft)
	s.emitSteps(s.once, false)
	n.label("row")
	s.emitSteps(s.rows, false)
	n.asm("MOVD R%d, R%d", widthBytes, lanesLeft)
	n.repeat("lane", lanesLeft, n.bytes, func() {
		s.emitSteps(s.all, true)
		s.advance(slices.Concat(cells, lanes), fmt.Sprint("ADD $", n.bytes))
	})
	s.advance(lanes, fmt.Sprint("SUB R", widthBytes))
	s.advance(rows, fmt.Sprint("ADD $", max(l.record, 1)*n.elem))
	n.asm("SUBS R%d, R%d", widthBytes, cellsLeft)
	n.asm("BGT row")
	n.label("done")
	n.asm("RET")
}

func (s *neonSweep) pointer(name string) int { return firstPointer + slices.Index(s.pointers, name) }

func (s *neonSweep) advance(names []string, instruction string) {
	for _, name := range names {
		s.asm("%s, R%d", instruction, s.pointer(name))
	}
}

// emitSteps gives each new value a free register. With reuse, it frees that after the value's last step.
func (s *neonSweep) emitSteps(steps []step, reuse bool) {
	last := map[op]int{}
	for i, st := range steps {
		for _, v := range st.values {
			if _, earlier := s.registers[v]; !earlier && reuse {
				last[v] = i + 1
			}
		}
	}
	for i, st := range steps {
		var r []int
		for _, v := range st.values {
			if _, ok := s.registers[v]; !ok {
				s.registers[v] = slices.Index(s.busy[:], false)
				s.busy[s.registers[v]] = true // panics if they have run out
			}
			r = append(r, s.registers[v])
		}
		st.emit(r...)
		for k, v := range st.values {
			s.busy[r[k]] = last[v] != i+1
		}
	}
}

// define appends a step that computes a new value, which emit gets first.
func (s *neonSweep) define(list *[]step, emit func(r ...int), operands ...op) vec {
	v := s.names.XMM()
	*list = append(*list, step{append([]op{v}, operands...), emit})
	return v
}

func (s *neonSweep) compute(name string, operands ...op) vec {
	return s.define(&s.all, func(r ...int) { s.float(name, r...) }, operands...)
}

func (s *neonSweep) get(name string) vec {
	return s.define(&s.all, func(r ...int) { s.asm("FMOVQ (R%d), F%d", s.pointer(name), r[0]) })
}

func (s *neonSweep) set(name string, v vec) {
	s.all = append(s.all, step{[]op{v}, func(r ...int) { s.asm("FMOVQ F%d, (R%d)", r[0], s.pointer(name)) }})
}

func (s *neonSweep) row(name string, i int) vec {
	from := fmt.Sprintf("%d(R%d)", i*s.elem, s.pointer(name))
	if s.entries[from] == nil {
		s.entries[from] = s.define(&s.rows, func(r ...int) { s.spread(from, r[0]) })
	}
	return s.entries[from]
}

func (s *neonSweep) scalar(name string) vec {
	return s.define(&s.once, func(r ...int) { s.spread(s.param(name), r[0]) })
}

func (s *neonSweep) constant(value float64) vec {
	return s.define(&s.once, func(r ...int) {
		s.asm("MOVD $%#x, R%d", s.bits(value), scratch)
		s.asm("VDUP R%d, %s", scratch, s.v(r[0]))
	})
}

func (s *neonSweep) negZero() vec       { return s.constant(math.Copysign(0, -1)) }
func (s *neonSweep) add(a, b vec) vec   { return s.compute("fadd", a, b) }
func (s *neonSweep) sub(a, b vec) vec   { return s.compute("fsub", a, b) }
func (s *neonSweep) times(a, b vec) vec { return s.compute("fmul", a, b) }
func (s *neonSweep) div(a, b vec) vec   { return s.compute("fdiv", a, b) }
func (s *neonSweep) sqrt(a vec) vec     { return s.compute("fsqrt", a) }
func (s *neonSweep) abs(a, _ vec) vec   { return s.compute("fabs", a) }
func (s *neonSweep) less(a, b vec) op   { return s.compute("fcmgt", b, a) }

// min and max return b if either is NaN, as on x86. Arm's own would return the NaN.
func (s *neonSweep) min(a, b vec) vec { return s.choose(s.less(a, b), a, b) }
func (s *neonSweep) max(a, b vec) vec { return s.choose(s.less(b, a), a, b) }

func (s *neonSweep) choose(mask op, yes, no vec) vec {
	return s.define(&s.all, func(r ...int) {
		s.asm("VMOV V%d.B16, V%d.B16", r[1], r[0])
		s.asm("VBSL V%d.B16, V%d.B16, V%d.B16", r[3], r[2], r[0])
	}, mask, yes, no)
}

func (s *neonSweep) addProduct(sum, a, b vec) vec { return s.update("fmla", sum, a, b) }
func (s *neonSweep) subProduct(sum, a, b vec) vec { return s.update("fmls", sum, a, b) }

// update changes sum in place, or a copy of it if the other lanes still need it.
func (s *neonSweep) update(name string, sum, a, b vec) vec {
	if !slices.ContainsFunc(s.all, func(st step) bool { return st.values[0] == op(sum) }) {
		sum = s.define(&s.all, func(r ...int) { s.asm("VMOV V%d.B16, V%d.B16", r[1], r[0]) }, sum)
	}
	s.all = append(s.all, step{[]op{sum, a, b}, func(r ...int) { s.float(name, r...) }})
	return sum
}
