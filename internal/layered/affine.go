package layered

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/matrix"
	"github.com/lodestar-verifier/lodestar/internal/relax"
	"github.com/lodestar-verifier/lodestar/internal/tune"
)

// An affine bounds every neuron in one forward pass, by affine arithmetic: each is a linear form in
// symbols that range over [−1, 1], one for each moving input and for each error that matters.
//
// Attention has far more neurons than it has values: every product in a matrix product, every pair
// in a softmax. Those read only two others, so their forms are never stored, and their errors get one
// symbol for each sum that they go into.
type affine struct {
	r        *Region
	plan     storagePlan
	forms    forms
	encloser Encloser
	values   []expression // of each neuron: its z, and then what it passes on
	norms    []float64    // of each row of forms, which is the most that it can add
	position []int32      // 1 + the place of each row among the current block's columns
}

// An expression is centre + Σ weight·(a row of forms), to within err.
type expression struct {
	rows        [2]int32
	weights     [2]float64 // zero for no row
	centre, err float64
}

// EncloseAffine does the work of [Encloser.Enclose] on every layer, with far tighter bounds, and
// reports false if the region is empty. It falls back on intervals when ctx ends, or if the forms
// would outgrow the given number of bytes.
func (r *Region) EncloseAffine(ctx context.Context, threads int, memory int64) bool {
	a := &affine{r: r, plan: planStorage(r.Net), values: make([]expression, r.Size())}
	a.forms = newForms(a.plan.rows, r.Inputs()+r.Size()/8, threads)
	a.norms, a.position = make([]float64, a.plan.rows), make([]int32, a.plan.rows)
	precise := true
	for k := range r.Layers {
		l := &r.Layers[k]
		if k > 0 && !a.encloser.Enclose(r, k) {
			return false
		}
		if precise = precise && ctx.Err() == nil; precise && a.plan.stored[k] {
			precise = 8*int64(a.plan.rows)*int64(a.forms.symbols+l.Size) <= memory
		}
		if precise && !a.layer(k, l) {
			return false
		}
	}
	return true
}

func (a *affine) layer(k int, l *Layer) bool {
	r, values := a.r, a.values[l.Start:l.End()]
	var spreads []float64
	for i := range values {
		j := l.Start + i
		if values[i].centre, values[i].err = r.Bias[j], r.Slack[j]; k == 0 {
			values[i].centre, values[i].err = Ball(r.Lo[j], r.Hi[j])
		}
	}
	if a.plan.stored[k] {
		spreads = a.store(l)
	} else {
		spreads = a.compose(l)
	}
	for i := range values {
		j, e := l.Start+i, &values[i]
		spread := spreads[i] * (1 + r.Rounding + float64(a.forms.symbols)*0x1p-52)
		e.err = (e.err + r.Rounding*math.Abs(r.Bias[j]) + r.Underflow) * (1 + r.Rounding)
		reach := spread + e.err
		if reach += r.Rounding * (reach + math.Abs(e.centre)); !r.Narrow(j, e.centre-reach, e.centre+reach) {
			return false
		}
		slope := 1.0
		if i < l.Free {
			slope = a.linearise(l.Func, j, math.Abs(e.centre)+reach)
		}
		if a.plan.stored[k] {
			a.settle(e, slope, spread)
		} else {
			e.weights[0], e.weights[1] = slope*e.weights[0], slope*e.weights[1]
		}
	}
	return true
}

// linearise sends the centre and the error of neuron j, whose form has the given magnitude, through
// parallel lines round f, and returns their slope.
func (a *affine) linearise(f relax.Func, j int, size float64) float64 {
	r, e := a.r, &a.values[j]
	slope, lo, hi := relax.Parallel(f, r.Lo[j], r.Hi[j])
	offset, gap := Ball(lo, hi)
	e.centre = slope*e.centre + offset
	e.err = (math.Abs(slope)*(e.err+r.Rounding*size) + gap + r.Rounding*math.Abs(offset) + r.Underflow) * (1 + r.Rounding)
	return slope
}

// settle scales the stored form of e, and turns its error into a symbol unless that is negligible.
func (a *affine) settle(e *expression, slope, spread float64) {
	row := e.rows[0]
	if a.norms[row] = math.Abs(slope) * spread * (1 + a.r.Rounding); slope != 1 {
		a.forms.scale(row, slope)
	}
	if e.err > tune.Sym*a.norms[row]+1024*a.r.Rounding*math.Abs(e.centre)+1e-100 {
		a.forms.addSymbol(row, e.err)
		a.norms[row], e.err = (a.norms[row]+e.err)*(1+0x1p-51), 0
	}
}

// add adds w times the centre and the error of from to e, with the rounding of all that from holds.
func (a *affine) add(e *expression, w float64, from *expression) {
	size := math.Abs(from.centre) + math.Abs(from.weights[0])*a.norms[from.rows[0]] + math.Abs(from.weights[1])*a.norms[from.rows[1]]
	e.centre += w * from.centre
	e.err += math.Abs(w) * (from.err + a.r.Rounding*size)
}

// compose expresses a layer that is not stored by the rows that it reads, and returns their spreads.
func (a *affine) compose(l *Layer) []float64 {
	values := a.values[l.Start:l.End()]
	for row, from := range l.entries {
		e, source := &values[row], &a.values[from.neuron]
		a.add(e, from.weight, source)
		for s, w := range source.weights {
			if w *= from.weight; w != 0 {
				slot := 0
				if e.weights[0] != 0 {
					slot = 1
				}
				e.rows[slot], e.weights[slot] = source.rows[s], w
			}
		}
	}
	spreads := a.forms.norms(values[:l.Free])
	for _, e := range values[l.Free:] {
		spreads = append(spreads, math.Abs(e.weights[0])*a.norms[e.rows[0]]+math.Abs(e.weights[1])*a.norms[e.rows[1]])
	}
	return spreads
}

// store computes the forms of a layer into its rows, and returns their spreads.
func (a *affine) store(l *Layer) []float64 {
	values, own := a.values[l.Start:l.End()], a.plan.rowOf[l.Start:l.End()]
	m := &matrix.Matrix{} // over the rows of forms; its blocks may share rows
	for _, t := range l.Terms {
		for _, b := range t.Blocks {
			rows, cols, w := t.Block(b)
			sources := a.values[t.From:]
			block := matrix.Block{Cols: a.columns(m, sources, cols), Rows: matrix.Span{Start: int32(len(m.Index)), Len: b.Rows.Len}}
			block.Weights = int32(len(m.Weights))
			for i, row := range rows {
				m.Index, m.Weights = append(m.Index, own[row]), append(m.Weights, make([]float64, block.Cols.Len)...)
				a.expand(&values[row], m.Weights[len(m.Weights)-int(block.Cols.Len):], sources, cols, w[i*len(cols):])
			}
			for _, row := range m.Indices(block.Cols) {
				a.position[row] = 0
			}
			m.Blocks = append(m.Blocks, block)
		}
	}
	for i := range values {
		values[i].rows[0], values[i].weights[0] = own[i], 1
	}
	a.forms.multiply(own, m)
	return a.forms.norms(values)
}

// columns adds to m the distinct rows that some neurons are expressed by, and notes their positions.
func (a *affine) columns(m *matrix.Matrix, sources []expression, cols []int32) matrix.Span {
	span := matrix.Span{Start: int32(len(m.Index))}
	for _, col := range cols {
		for s, row := range sources[col].rows {
			if sources[col].weights[s] != 0 && a.norms[row] != 0 && a.position[row] == 0 {
				span.Len++
				m.Index, a.position[row] = append(m.Index, row), span.Len
			}
		}
	}
	return span
}

// expand adds to e, whose weights on the current columns are in dst, a weighted sum of neurons.
func (a *affine) expand(e *expression, dst []float64, sources []expression, cols []int32, w []float64) {
	for c, col := range cols {
		from := &sources[col]
		a.add(e, w[c], from)
		for s, row := range from.rows {
			if at := a.position[row]; at > 0 {
				dst[at-1] += w[c] * from.weights[s]
			}
		}
	}
}

// An entry is a weight on a neuron.
type entry struct {
	neuron int
	weight float64
}

// entries yields each weight of the layer, with its row.
func (l *Layer) entries(yield func(row int, e entry) bool) {
	for _, t := range l.Terms {
		for _, b := range t.Blocks {
			rows, cols, w := t.Block(b)
			for i, row := range rows {
				for c, col := range cols {
					if !yield(int(row), entry{t.From + int(col), w[i*len(cols)+c]}) {
						return
					}
				}
			}
		}
	}
}
