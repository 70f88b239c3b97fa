package linear

import "slices"

// A View is some blocks of another map, under the same numbering. It copies none of them.
// The zero value is the zero map.
type View struct {
	of     Map
	blocks []int32
}

// Select makes v the blocks of m that have a row whose mark is the wanted one. It reuses the storage of v.
func Select[E comparable](v *View, m Map, marks []E, wanted E) {
	v.of, v.blocks = m, v.blocks[:0]
	for i := range m.Len() {
		p, _ := m.piece(i, 0)
		own := marks[p.rowBase:]
		for _, row := range p.rows {
			if own[row] == wanted {
				v.blocks = append(v.blocks, int32(i))
				break
			}
		}
	}
}

// MarkColumns sets the mark of every column that m reads.
func MarkColumns[E any](m Map, marks []E, mark E) {
	for p := range pieces(m) {
		own := marks[p.colBase:]
		for _, col := range p.cols {
			own[col] = mark
		}
	}
}

// MarkReaders sets the mark of every row of m that has an entry in a chosen column.
func MarkReaders(m Map, marks []bool, chosen func(col int) bool) {
	for p := range pieces(m) {
		if slices.ContainsFunc(p.cols, func(col int32) bool { return chosen(p.colBase + int(col)) }) {
			for _, row := range p.rows {
				marks[p.rowBase+int(row)] = true
			}
		}
	}
}

// Len implements [Map].
func (v *View) Len() int { return len(v.blocks) }

// Entries implements [Map].
func (v *View) Entries() (count int) {
	for p := range pieces(v) {
		count += len(p.rows) * len(p.cols)
	}
	return count
}

func (v *View) stored() []float64 {
	if v.of == nil {
		return nil
	}
	return v.of.stored()
}

func (v *View) piece(i, j int) (piece, bool) { return v.of.piece(int(v.blocks[i]), j) }

func (v *View) block(i int, scratch []int32) (Block, []int32) {
	return v.of.block(int(v.blocks[i]), scratch)
}
