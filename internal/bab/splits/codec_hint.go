package splits

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math"
	"slices"
)

// The parts of the format that version 3 added.

func (e *encoder) lemmas(lemmas map[Side]*Lemma) {
	key := func(s Side) int {
		if s.Upper {
			return 2*int(s.ReLU.Index) + 1
		}
		return 2 * int(s.ReLU.Index)
	}
	order := func(a, b Side) int { return cmp.Or(cmp.Compare(a.ReLU.Layer, b.ReLU.Layer), key(a)-key(b)) }
	e.ints(len(lemmas))
	for _, side := range slices.SortedFunc(maps.Keys(lemmas), order) {
		e.ints(int(side.ReLU.Layer), key(side))
		e.float64(lemmas[side].Value)
		e.node(lemmas[side].Root, 0)
	}
}

func (d *decoder) lemmas() (lemmas map[Side]*Lemma) {
	for n := d.int(len(d.rest)); n > 0 && !d.failed; n-- {
		layer := d.int(math.MaxInt32)
		key := d.int(math.MaxInt32)
		if lemmas == nil {
			lemmas = map[Side]*Lemma{}
		}
		side := Side{Split{Kind: Phase, Layer: int32(layer), Index: int32(key / 2)}, key%2 == 1}
		lemmas[side] = &Lemma{Value: d.finite(), Root: d.node(0)}
	}
	return lemmas
}

// hint writes 0 for none, and otherwise the number of its table. The first hint of a table is followed by it.
func (e *encoder) hint(h *Hint) {
	if h == nil {
		e.ints(0)
		return
	}
	if number, known := e.tables[h.Table]; known {
		e.ints(number)
	} else {
		e.tables[h.Table] = len(e.tables) + 1
		e.ints(len(e.tables))
		e.table(h.Table)
	}
	e.ints(h.Case, len(h.Values), len(h.Mix))
	e.data = append(append(e.data, h.Values...), h.Mix...)
}

func (d *decoder) hint() *Hint {
	number := d.int(len(d.tables) + 1)
	if number == 0 {
		return nil
	}
	if number > len(d.tables) {
		d.tables = append(d.tables, d.table())
	}
	h := &Hint{Table: d.tables[number-1], Case: d.int(math.MaxInt32)}
	values := d.int(len(d.rest))
	mix := d.int(len(d.rest))
	h.Values = slices.Clone(d.bytes(values))
	h.Mix = slices.Clone(d.bytes(mix))
	return h
}

func (e *encoder) table(t *Table) {
	e.ints(len(t.ReLUs))
	for _, name := range t.ReLUs {
		if name.Kind == Phase {
			e.ints(int(name.Layer)+1, int(name.Index))
		} else {
			e.ints(0)
		}
	}
	e.ints(len(t.Cuts))
	for _, c := range t.Cuts {
		e.ints(c.ReLU, len(c.Inputs))
		e.float64(c.Slope)
		e.float64(c.Scale)
		for i, input := range c.Inputs {
			e.ints(int(input))
			e.data = binary.LittleEndian.AppendUint32(e.data, math.Float32bits(c.Tilt[i]))
		}
	}
}

func (d *decoder) table() *Table {
	t := &Table{ReLUs: make([]Split, d.int(len(d.rest)))}
	for i := range t.ReLUs {
		if layer := d.int(math.MaxInt32); layer > 0 {
			t.ReLUs[i] = Split{Kind: Phase, Layer: int32(layer - 1), Index: int32(d.int(math.MaxInt32))}
		}
	}
	for n := d.int(len(t.ReLUs)); n > 0 && !d.failed; n-- {
		c := Cut{ReLU: d.int(len(t.ReLUs) - 1)}
		count := d.int(len(d.rest) / 4)
		c.Slope = d.finite()
		c.Scale = d.finite()
		c.Inputs, c.Tilt = make([]int32, count), make([]float32, count)
		for i := range count {
			c.Inputs[i] = int32(d.int(math.MaxInt32))
			c.Tilt[i] = math.Float32frombits(binary.LittleEndian.Uint32(d.bytes(4)))
		}
		t.Cuts = append(t.Cuts, c)
	}
	return t
}
