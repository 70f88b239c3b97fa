package forward

import (
	"math"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// An inliner writes the layers that a [storagePlan] does not store into the layers that read them.
//
// Attention has far more neurons than it has values: one for every product in a matrix product, and
// for every pair in a softmax. Each of those reads only two others. With parallel lines in place of its
// function, it is a form in two variables, which are stored neurons.
type inliner struct {
	Rounding
	r          *layered.Region
	values     []expression // of each neuron: its z, and then what it passes on
	magnitudes []float64    // the greatest of each variable
	position   []int32      // 1 + the place of each variable among the current block's columns
	notes      *notes       // nil unless the region has a log
}

// An expression is a form in at most two variables.
type expression struct {
	variables [2]int32
	weights   [2]float64 // zero for no variable
	constant  float64
	err       float64 // of a z; of what is passed on, its leak
}

// variable returns the expression that is one variable.
func variable(v int) expression {
	return expression{variables: [2]int32{int32(v)}, weights: [2]float64{1}}
}

// spareInliners saves the page faults of fresh storage.
var spareInliners = sync.Pool{New: func() any { return new(inliner) }}

func newInliner(r *layered.Region) *inliner {
	x := spareInliners.Get().(*inliner)
	x.Rounding = Rounding{Relative: r.Rounding, Underflow: max(r.Underflow, roundoff.Underflow)}
	x.r, x.notes = r, newNotes(r)
	x.values = append(x.values[:0], make([]expression, r.Size())...)
	x.magnitudes = kernel.Zeros(x.magnitudes, r.Size())
	x.position = append(x.position[:0], make([]int32, r.Size())...)
	return x
}

// release ends the use of x.
func (x *inliner) release() {
	x.r, x.notes = nil, nil
	spareInliners.Put(x)
}

// Linearise returns a sealed region without the layers that are far wider than what they read, and
// without those that only copy. It is a little looser, and far smaller.
func Linearise(r *layered.Region) *layered.Region {
	r.MustBeSealed(len(r.Layers) - 1)
	x, plan := newInliner(r), planStorage(r.Net, make([]bool, len(r.Layers)))
	defer x.release()
	out := r.Blank(len(r.Layers), 0)
	for k := range r.Layers {
		l := &r.Layers[k]
		if !plan.stored[k] {
			x.compose(l)
			x.pass(l)
			x.notes.inlined(l)
			continue
		}
		rewritten, biases, slacks := x.rewrite(l)
		for i, bias := range biases {
			j := l.Start + i
			lo, hi := r.Range(l, j)
			x.declare(j, len(out.Lo), max(-lo, hi))
			out.Adopt(r, j, bias, slacks[i])
		}
		out.Push(layered.Layer{Size: l.Size, Free: l.Free, Func: l.Func, Terms: rewritten.Terms})
	}
	return out
}

// declare makes what neuron j passes on a variable, of at most the given magnitude.
func (x *inliner) declare(j, v int, magnitude float64) {
	x.values[j] = variable(v)
	x.values[j].err = x.Leak(Fit{Size: magnitude})
	x.magnitudes[v] = magnitude
}

// compose expresses each z of a layer that is not stored.
func (x *inliner) compose(l *layered.Layer) {
	for row, w := range l.Weights {
		e, from := &x.values[l.Start+row], &x.values[w.Neuron]
		e.add(w.Value, from)
		for s, weight := range from.weights {
			weight *= w.Value
			if weight == 0 {
				continue
			}
			slot := 0
			if e.weights[0] != 0 {
				slot = 1
			}
			e.variables[slot], e.weights[slot] = from.variables[s], weight
		}
	}
	x.addBiases(l)
}

// add adds w times the constant and the leak of from.
func (e *expression) add(w float64, from *expression) {
	e.constant += w * from.constant
	e.err += math.Abs(w) * from.err
}

// addBiases completes each z of l, whose err holds the sum of its leaks.
func (x *inliner) addBiases(l *layered.Layer) {
	for j := l.Start; j < l.End(); j++ {
		e := &x.values[j]
		e.constant += x.r.Bias[j]
		e.err = x.Sum(e.err, x.r.Bias[j], x.r.Slack[j])
	}
}

// pass turns each z of a composed layer into what the neuron passes on.
func (x *inliner) pass(l *layered.Layer) {
	for j := l.Start; j < l.End(); j++ {
		e := &x.values[j]
		fit := Fit{e.err, math.Abs(e.constant)}
		for s, w := range e.weights {
			fit.Size += math.Abs(w) * x.magnitudes[e.variables[s]]
		}
		if j < l.Start+l.Free {
			var slope, offset float64
			slope, offset, fit = x.Relax(l.Func, x.r.Lo[j], x.r.Hi[j], fit)
			x.notes.slope(j, slope)
			e.weights = [2]float64{slope * e.weights[0], slope * e.weights[1]}
			e.constant = slope*e.constant + offset
		}
		e.err = x.Leak(fit)
	}
}

// rewrite returns a stored layer with terms over the variables, and its biases and slacks.
func (x *inliner) rewrite(l *layered.Layer) (rewritten layered.Layer, biases, slacks []float64) {
	rewritten = layered.Layer{Start: l.Start, Size: l.Size}
	own := x.values[l.Start:l.End()]
	var variables []int32
	for _, t := range l.Terms {
		m, sources := &linear.Sparse{}, x.values[t.From:]
		for b := range linear.Blocks(t.Matrix) {
			variables = x.place(variables[:0], sources, b.Cols)
			weights := m.AddBlank(b.Rows, variables)
			clear(weights)
			for i, row := range b.Rows {
				x.expand(&own[row], weights[i*len(variables):], sources, b.Cols, b.Row(i))
			}
			for _, v := range variables {
				x.position[v] = 0
			}
		}
		rewritten.Terms = append(rewritten.Terms, layered.Term{Matrix: m})
	}
	x.addBiases(l)
	biases, slacks = make([]float64, l.Size), make([]float64, l.Size)
	for i := range own {
		biases[i], slacks[i] = own[i].constant, own[i].err
	}
	return rewritten, biases, slacks
}

// place appends the distinct variables that some neurons are expressed by, and notes their positions.
func (x *inliner) place(variables []int32, sources []expression, cols []int32) []int32 {
	for _, col := range cols {
		for s, v := range sources[col].variables {
			if sources[col].weights[s] != 0 && x.magnitudes[v] != 0 && x.position[v] == 0 {
				variables = append(variables, v)
				x.position[v] = int32(len(variables))
			}
		}
	}
	return variables
}

// expand adds a weighted sum of neurons to e, whose weights on the placed variables are in dst.
func (x *inliner) expand(e *expression, dst []float64, sources []expression, cols []int32, weights []float64) {
	for c, col := range cols {
		from := &sources[col]
		e.add(weights[c], from)
		for s, v := range from.variables {
			if at := x.position[v]; at > 0 {
				dst[at-1] += weights[c] * from.weights[s]
			}
		}
	}
}
