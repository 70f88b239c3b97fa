package train

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
)

// A term is a node times a matrix if that is set, else times the diagonal scale, else as it is.
type term struct {
	from   int
	matrix *matrix
	scale  []float64
}

// An affine node is the sum of its terms and a bias.
type affine[T kernel.Float] struct {
	size      int
	terms     []term
	biases    []int32   // the parameter that each row adds,
	fixedBias []float64 // or else the number, if any
}

func (a affine[T]) rule() rule[T] { return rule[T]{linear: true, emit: a.emit} }

func (a affine[T]) emit(p *program[T], arg func(int) *tensor[T], f form) *tensor[T] {
	out := p.tensor(a.size)
	out.learned = a.biases != nil
	start := &offset[T]{out: out, rows: make([]T, a.size)}
	if f == point {
		start.index, start.runs = a.biases, equalRuns(a.biases)
		copy(start.rows, constants[T](a.fixedBias, point))
	}
	p.add(start)
	for _, t := range a.terms {
		in := arg(t.from)
		out.learned = out.learned || in.learned
		switch {
		case t.matrix != nil:
			out.learned = out.learned || t.matrix.channels > 0
			p.add(newProduct(in, out, t.matrix, f))
		case t.scale != nil:
			p.add(&diagonal[T]{in, out, constants[T](t.scale, f)})
		default:
			p.add(uniform(in, out, 1))
		}
	}
	return out
}

// constants returns fixed weights as they act on a tensor of the given form.
func constants[T kernel.Float](weights []float64, f form) []T {
	w := make([]T, len(weights))
	for i, v := range weights {
		w[i] = T(v)
		if f == radius {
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
	*matrix
	form    form
	entries int
	height  int // the most rows in a block
	w, dw   []T // the weights and their gradient: copies, unless they can be used where they lie
}

func newProduct[T kernel.Float](in, out *tensor[T], m *matrix, f form) *product[T] {
	p := &product[T]{in: in, out: out, matrix: m, form: f, height: 1}
	for _, b := range m.blocks {
		p.height = max(p.height, len(b.rows))
		p.entries += len(b.rows) * len(b.cols)
	}
	if m.channels == 0 {
		p.w = constants[T](m.fixed, f)
	} else if !p.direct() {
		n := m.own.len() + len(m.index)
		p.w, p.dw = memory.Make[T](n), memory.Make[T](n)
	}
	return p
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
		p.w[i] = m.values[at]
		if p.form == radius {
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
	tasks, workers := m.tasks(max(p.entries, 16*len(p.blocks))*m.width, productGrain), m.team.Workers()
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
	p.grid(m, p.height, len(p.blocks), func(part func(int) span, j, pieces int) {
		for _, b := range within(p.blocks, cut(len(p.blocks), 1, pieces, j)) {
			rows := part(len(b.rows))
			m.kernels.Mul(p.out.value, p.in.value, p.w[b.weights+rows.start*len(b.cols):],
				within(b.rows, rows), b.cols, len(b.cols), 1, m.width, m.width, m.width)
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
		for _, b := range p.blocks {
			rows := part(len(b.rows))
			m.kernels.Outer(p.dw[b.weights+rows.start*len(b.cols):], p.out.grad, p.in.value,
				within(b.rows, rows), b.cols, m.width)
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
		for _, b := range p.blocks {
			run := len(b.cols) / channels
			cols := b.cols[own.start*run : own.end*run]
			for top := 0; top < len(b.rows); top += bandRows {
				rows := b.rows[top:min(top+bandRows, len(b.rows))]
				w := p.w[b.weights+top*len(b.cols)+own.start*run:]
				m.kernels.Mul(p.in.grad[lanes.start:], p.out.grad[lanes.start:], w,
					cols, rows, 1, len(b.cols), m.width, m.width, lanes.len())
			}
		}
	})
}
