package forward

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A substitution expresses neurons by the rows of the layers that a [storagePlan] stores.
//
// Attention has far more neurons than it has values: one for every product in a matrix product, and
// for every pair in a softmax. Each of those reads only two others. With parallel lines in place of its
// function, it is a weight on two rows and an error, which its reader absorbs.
type substitution struct {
	r        *layered.Region
	plan     storagePlan
	values   []expression // of each neuron: its z, and then what it passes on
	norms    []float64    // the greatest magnitude of each row
	position []int32      // 1 + the place of each row among the current block's columns
}

// An expression is centre + Σ weight·row, to within err.
type expression struct {
	rows        [2]int32
	weights     [2]float64 // zero for no row
	centre, err float64
}

func newSubstitution(r *layered.Region, plan storagePlan, rows int) substitution {
	return substitution{r, plan, make([]expression, r.Size()), make([]float64, rows), make([]int32, rows)}
}

// Linearise returns r without the layers that are far wider than what they read, and without those
// that only copy. It is a little looser, and far smaller. r must have been enclosed.
func Linearise(r *layered.Region) *layered.Region {
	x, out := newSubstitution(r, planStorage(r.Net), r.Size()), r.Blank(len(r.Layers), 0)
	for k := range r.Layers {
		l := &r.Layers[k]
		if !x.plan.stored[k] {
			x.compose(l)
			for j := l.Start; j < l.Start+l.Free; j++ {
				e := &x.values[j]
				e.scale(x.linearise(l.Func, j, x.size(e)+e.err))
			}
			continue
		}
		layer := layered.Layer{Size: l.Size, Free: l.Free, Func: l.Func}
		for _, m := range x.matrices(l, func(row int32) int32 { return row }) {
			layer.Terms = append(layer.Terms, layered.Term{Matrix: m})
		}
		for j := l.Start; j < l.End(); j++ {
			row := int32(len(out.Lo))
			out.Adopt(r, j, x.values[j].centre, x.values[j].err)
			lo, hi := r.Range(l, j)
			x.values[j], x.norms[row] = expression{rows: [2]int32{row}, weights: [2]float64{1}}, max(-lo, hi)
		}
		out.Push(layer)
	}
	return out
}

func (e *expression) scale(by float64) { e.weights[0], e.weights[1] = by*e.weights[0], by*e.weights[1] }

// spread returns the most that the rows of e can add to it.
func (x *substitution) spread(e *expression) float64 {
	return math.Abs(e.weights[0])*x.norms[e.rows[0]] + math.Abs(e.weights[1])*x.norms[e.rows[1]]
}

func (x *substitution) size(e *expression) float64 { return math.Abs(e.centre) + x.spread(e) }

// finish adds the biases of l, and the rounding of the sums of errors.
func (x *substitution) finish(l *layered.Layer) {
	r := x.r
	for j := l.Start; j < l.End(); j++ {
		e := &x.values[j]
		e.centre += r.Bias[j]
		e.err = (e.err + r.Slack[j] + r.Rounding*math.Abs(r.Bias[j]) + r.Underflow) * (1 + r.Rounding)
	}
}

// compose expresses each z of a layer that is not stored.
func (x *substitution) compose(l *layered.Layer) {
	for row, from := range l.Weights {
		e, source := &x.values[l.Start+row], &x.values[from.Neuron]
		x.add(e, from.Value, source)
		for s, w := range source.weights {
			if w *= from.Value; w != 0 {
				slot := 0
				if e.weights[0] != 0 {
					slot = 1
				}
				e.rows[slot], e.weights[slot] = source.rows[s], w
			}
		}
	}
	x.finish(l)
}

// matrices returns each term of a stored layer as a matrix over rows, with its own rows renamed. It
// leaves the rest of each z in its centre and its error.
func (x *substitution) matrices(l *layered.Layer, rename func(row int32) int32) (terms []linear.Map) {
	var rows, cols []int32
	for _, t := range l.Terms {
		m, sources := new(linear.Sparse), x.values[t.From:]
		for b := range linear.Blocks(t.Matrix) {
			rows, cols = rows[:0], x.columns(cols[:0], sources, b.Cols)
			for _, row := range b.Rows {
				rows = append(rows, rename(row))
			}
			weights := m.AddBlank(rows, cols)
			clear(weights)
			for i, row := range b.Rows {
				x.expand(&x.values[l.Start+int(row)], weights[i*len(cols):], sources, b.Cols, b.Row(i))
			}
			for _, row := range cols {
				x.position[row] = 0
			}
		}
		terms = append(terms, m)
	}
	x.finish(l)
	return terms
}

// linearise sends the centre and the error of neuron j, whose expression has the given magnitude, through
// parallel lines round f, and returns their slope.
func (x *substitution) linearise(f relax.Func, j int, size float64) float64 {
	r, e := x.r, &x.values[j]
	slope, lo, hi := relax.Parallel(f, r.Lo[j], r.Hi[j])
	offset, gap := roundoff.Ball(lo, hi)
	e.centre = slope*e.centre + offset
	e.err = (math.Abs(slope)*(e.err+r.Rounding*size) + gap + r.Rounding*math.Abs(offset) + r.Underflow) * (1 + r.Rounding)
	return slope
}

// add adds w times the centre and the error of from to e, with the rounding of all that from holds.
func (x *substitution) add(e *expression, w float64, from *expression) {
	e.centre += w * from.centre
	e.err += math.Abs(w) * (from.err + x.r.Rounding*x.size(from))
}

// columns appends to an empty list the distinct rows that some neurons are expressed by, and notes their positions.
func (x *substitution) columns(list []int32, sources []expression, cols []int32) []int32 {
	for _, col := range cols {
		for s, row := range sources[col].rows {
			if sources[col].weights[s] != 0 && x.norms[row] != 0 && x.position[row] == 0 {
				list = append(list, row)
				x.position[row] = int32(len(list))
			}
		}
	}
	return list
}

// expand adds to e, whose weights on the current columns are in dst, a weighted sum of neurons.
func (x *substitution) expand(e *expression, dst []float64, sources []expression, cols []int32, w []float64) {
	for c, col := range cols {
		from := &sources[col]
		x.add(e, w[c], from)
		for s, row := range from.rows {
			if at := x.position[row]; at > 0 {
				dst[at-1] += w[c] * from.weights[s]
			}
		}
	}
}
