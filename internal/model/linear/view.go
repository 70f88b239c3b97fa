package linear

// A View is some blocks of another map, under the same numbering. It copies none of them.
// The zero value is the zero map.
type View struct {
	of     Map
	blocks []int32
}

// Select makes v the blocks of m that have a row whose mark is the wanted one. It reuses the storage of v.
func Select[E comparable](v *View, m Map, marks []E, wanted E) {
	v.of, v.blocks = m, v.blocks[:0]
	if s, ok := m.(*Sparse); ok { // most of its blocks may be passed over, so even a cursor costs too much
		for i := range s.blocks {
			if anyMarked(marks, s.indices(s.blocks[i].rows), wanted) {
				v.blocks = append(v.blocks, int32(i))
			}
		}
		return
	}
	for i := range m.Len() {
		if p, _ := m.piece(i, 0); anyMarked(marks[p.rowBase:], p.rows, wanted) {
			v.blocks = append(v.blocks, int32(i))
		}
	}
}

func anyMarked[E comparable](marks []E, indices []int32, wanted E) bool {
	for _, i := range indices {
		if marks[i] == wanted {
			return true
		}
	}
	return false
}

// MarkColumns sets the mark of every column that m reads.
func MarkColumns[E any](m Map, marks []E, mark E) {
	p := newCursor(m)
	for p.next() {
		own := marks[p.colBase:]
		for _, col := range p.cols {
			own[col] = mark
		}
	}
}

// MarkReaders sets the mark of every row of m that has an entry in a column that is not skipped.
func MarkReaders(m Map, marks, skipped []bool) {
	p := newCursor(m)
	for p.next() {
		if anyMarked(skipped[p.colBase:], p.cols, false) {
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
	p := newCursor(v)
	for p.next() {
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
