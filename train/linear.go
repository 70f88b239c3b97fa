package train

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// linear returns the rule for a linear node. Its constants are parameters if it has channels: the
// number of equal runs of columns in each block, such that two runs never read the same neuron.
func (c *compiler[T]) linear(n *graph.Node, channels int) rule[T] {
	return rule[T]{linear: true, emit: func(p *program[T], arg func(int) *tensor[T], f form) *tensor[T] {
		out := p.tensor(n.Size)
		out.learned = channels > 0
		start := &offset[T]{out: out, rows: make([]T, n.Size)}
		if f == point && channels > 0 {
			start.index = indices(n.Bias)
			start.runs = equalRuns(start.index)
		} else if f == point {
			copy(start.rows, kernel.Convert[T](nil, n.Bias))
		}
		p.add(start)
		for _, t := range n.Terms {
			in := arg(t.From)
			if out.learned = out.learned || in.learned; t.Matrix != nil {
				p.add(newProduct(in, out, t.Matrix, channels, f))
			} else if t.Scale != nil {
				p.add(&diagonal[T]{in, out, constants[T](t.Scale, f)})
			} else {
				p.add(uniform(in, out, 1))
			}
		}
		return out
	}}
}

// indices decodes the numbers that stand for parameters in a model's wiring.
func indices(numbers []float64) []int32 {
	index := make([]int32, len(numbers))
	for i, v := range numbers {
		index[i] = int32(v) - 1
	}
	return index
}

// constants returns fixed weights as they act on a tensor of the given form.
func constants[T kernel.Float](weights []float64, f form) []T {
	w := make([]T, len(weights))
	for i, v := range weights {
		if w[i] = T(v); f == radius {
			w[i] = abs(w[i])
		}
	}
	return w
}

func abs[T kernel.Float](v T) T { return T(math.Abs(float64(v))) }

// sign is 1, -1 or 0. The signs of weights are random, so it avoids a branch on them.
func sign[T kernel.Float](v T) T {
	if v == 0 {
		return 0
	}
	return T(math.Copysign(1, float64(v)))
}

// An offset starts a linear node with a number for each row: a parameter if index names one.
type offset[T kernel.Float] struct {
	out   *tensor[T]
	rows  []T
	index []int32
	runs  []span // of rows with the same index
}

func (o *offset[T]) forward(m *machine[T]) {
	for row, at := range o.index {
		o.rows[row] = m.values[at]
	}
	m.sweep(o.out.rows, func(s span) { m.kernels.Fill(m.cells(o.out.value, s), o.rows[s.start:], m.width) })
}

func (o *offset[T]) backward(m *machine[T]) {
	if m.mode != learning || o.runs == nil {
		return
	}
	m.each(len(o.runs), o.out.rows/len(o.runs), func(i int) { o.rows[i] = m.total(o.out.grad, o.runs[i]) })
	for i, run := range o.runs {
		m.grad[o.index[run.start]] += o.rows[i]
	}
}

// A product adds a matrix times a tensor to another.
type product[T kernel.Float] struct {
	in, out *tensor[T]
	*linear.Matrix
	form     form
	channels int // 0 if the weights are fixed
	entries  int
	height   int // the most rows in a block

	// The weights are the parameters in own, or else those that index names. Unless they can be
	// used where they lie, w and dw are copies.
	own   span
	index []int32
	w, dw []T
}

func newProduct[T kernel.Float](in, out *tensor[T], mat *linear.Matrix, channels int, f form) *product[T] {
	p := &product[T]{in: in, out: out, Matrix: mat, form: f, channels: channels, entries: mat.Entries(), height: 1}
	for _, b := range mat.Blocks {
		p.height = max(p.height, int(b.Rows.Len))
	}
	if channels == 0 {
		p.w = constants[T](mat.Weights, f)
		return p
	}
	if index := indices(mat.Weights); consecutive(index) {
		p.own = span{int(index[0]), int(index[0]) + len(index)}
	} else {
		p.index = index
	}
	if !p.direct() {
		p.w, p.dw = make([]T, len(mat.Weights)), make([]T, len(mat.Weights))
	}
	return p
}

func consecutive(index []int32) bool {
	for i, at := range index {
		if at != index[0]+int32(i) {
			return false
		}
	}
	return len(index) > 0
}

func (p *product[T]) direct() bool { return p.own.len() > 0 && p.form == point }

// gather brings the weights up to date with the parameters.
func (p *product[T]) gather(m *machine[T]) {
	own := within(m.values, p.own)
	if p.direct() {
		p.w, p.dw = own, within(m.grad, p.own)
		return
	}
	m.share(len(own), 4, func(s span) {
		w := within(p.w, s)
		for i, v := range within(own, s) {
			w[i] = abs(v)
		}
	})
	for i, at := range p.index {
		if p.w[i] = m.values[at]; p.form == radius {
			p.w[i] = abs(p.w[i])
		}
	}
}

// scatter moves the gradient of copied weights to their parameters.
func (p *product[T]) scatter(m *machine[T]) {
	if p.direct() {
		return
	}
	own, grad := within(m.values, p.own), within(m.grad, p.own)
	m.share(len(own), 4, func(s span) {
		dw, grad := within(p.dw, s), within(grad, s)
		for i, v := range within(own, s) {
			grad[i] += sign(v) * dw[i]
		}
	})
	for i, at := range p.index {
		if p.form == radius {
			p.dw[i] *= sign(m.values[at])
		}
		m.grad[at] += p.dw[i]
	}
	clear(p.dw)
}

// The kernels work on tiles of up to tileRows rows and stripLanes lanes.
const (
	tileRows   = 6
	stripLanes = 64
)

// grid shares the product's work out by runs of some channels, and then in up to b other pieces.
// Every op cuts by channels first, so that a worker mostly reads what it wrote itself.
func (p *product[T]) grid(m *machine[T], channels, b int, body func(part func(n int) span, j, pieces int)) {
	tasks, workers := m.tasks(max(p.entries, 16*len(p.Blocks))*m.width, productGrain), m.team.Workers()
	a, unit := min(tasks, workers), 2
	if channels >= 4*tileRows*workers {
		a, unit = tasks, tileRows
	}
	a = max(1, min(a, channels/4))
	b = max(1, min(b, tasks/a))
	m.team.For(a*b, func(task int) {
		body(func(n int) span { return cut(n, unit, a, task/b) }, task%b, b)
	})
}

func (p *product[T]) forward(m *machine[T]) {
	p.gather(m)
	p.grid(m, p.height, len(p.Blocks), func(part func(int) span, j, pieces int) {
		for _, b := range within(p.Blocks, cut(len(p.Blocks), 1, pieces, j)) {
			rows, cols := part(int(b.Rows.Len)), p.Indices(b.Cols)
			m.kernels.Mul(p.out.value, p.in.value, p.w[int(b.Weights)+rows.start*len(cols):],
				within(p.Indices(b.Rows), rows), cols, len(cols), 1, m.width, m.width, m.width)
		}
	})
}

func (p *product[T]) backward(m *machine[T]) {
	if m.mode == learning && p.channels > 0 {
		p.weightGradient(m)
		p.scatter(m)
	}
	if m.needs(p.in) {
		p.inputGradient(m)
	}
}

// weightGradient gives each task its own weights, since blocks share theirs.
func (p *product[T]) weightGradient(m *machine[T]) {
	p.grid(m, p.height, 1, func(part func(int) span, _, _ int) {
		for _, b := range p.Blocks {
			rows, cols := part(int(b.Rows.Len)), p.Indices(b.Cols)
			m.kernels.Outer(p.dw[int(b.Weights)+rows.start*len(cols):], p.out.grad, p.in.value,
				within(p.Indices(b.Rows), rows), cols, m.width)
		}
	})
}

// bandRows is how many rows of a matrix are walked down at a time. Each lies on its own page if they are long.
const bandRows = 64

// inputGradient gives each task its own channels and lanes, since blocks overlap in their columns.
func (p *product[T]) inputGradient(m *machine[T]) {
	channels := max(p.channels, 1)
	p.grid(m, channels, m.width/stripLanes, func(part func(int) span, j, pieces int) {
		own, lanes := part(channels), cut(m.width, stripLanes, pieces, j)
		for _, b := range p.Blocks {
			rows, cols := p.Indices(b.Rows), p.Indices(b.Cols)
			run := len(cols) / channels
			for top := 0; top < len(rows); top += bandRows {
				m.kernels.Mul(p.in.grad[lanes.start:], p.out.grad[lanes.start:], p.w[int(b.Weights)+top*len(cols)+own.start*run:],
					cols[own.start*run:own.end*run], rows[top:min(top+bandRows, len(rows))], 1, len(cols), m.width, m.width, lanes.len())
			}
		}
	})
}
