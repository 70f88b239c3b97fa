package dataset

// usualTarget returns the target's place among the names when nothing names it: the last, except
// that tables of images begin with their label unless only the last column looks like one.
func (l *layout) usualTarget(s sheet) int {
	last := len(l.names) - 1
	if squareImage(last) == nil || !l.holdsPixels() {
		return last
	}
	var front, back tally
	for r := range s.rows() { // the first rows alone may all be of one class
		if r.line < l.start {
			continue
		}
		front.add(r.cell(l.offset))
		back.add(r.cell(l.offset + last))
		if front.rows%sampleRows == 0 && (back.other || front.isLabel() && !back.isLabel()) {
			break
		}
	}
	if front.other {
		front.most = front.rows
	}
	// A rare class makes a label nearly constant too.
	if !front.isLabel() && !back.other && back.most < front.most {
		return last
	}
	return 0
}

// A tally counts the values of a column that may hold labels.
type tally struct {
	counts     map[string]int
	rows, most int
	other      bool // some number is no small whole one
}

func (t *tally) add(cell string) {
	t.rows++
	if v, ok := parseNumber(cell, '.'); t.other || ok && !isWhole(float32(v), 99) {
		t.other = true
		return
	}
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[cell]++
	t.most = max(t.most, t.counts[cell])
}

// isLabel tells a label from a corner pixel, which is bright at times or else nearly always the same.
func (t *tally) isLabel() bool { return !t.other && 100*t.most < 95*t.rows }

// holdsPixels reports whether the inner columns of the first sample could be pixels.
func (l *layout) holdsPixels() bool {
	var values []float32
	for c := 1; c < len(l.names)-1; c++ {
		v, _ := parseNumber(l.first.cell(l.offset+c), '.')
		values = append(values, float32(v))
	}
	return plausiblePixels(values) != NoPixels
}
