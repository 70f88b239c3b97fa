package train

import (
	"math/rand/v2"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A diagonal adds a multiple of each row of a tensor to another's.
type diagonal[T kernel.Float] struct {
	in, out *tensor[T]
	scale   []T
}

func uniform[T kernel.Float](in, out *tensor[T], factor T) *diagonal[T] {
	return &diagonal[T]{in, out, slices.Repeat([]T{factor}, in.rows)}
}

func (d *diagonal[T]) add(m *machine[T], dst, src []T) {
	m.sweep(len(d.scale), func(s span) {
		scale := within(d.scale, s)
		dst := m.cells(dst, s)
		src := m.cells(src, s)
		for _, run := range equalRuns(scale) {
			m.kernels.Axpy(m.cells(dst, run), m.cells(src, run), scale[run.start])
		}
	})
}

func (d *diagonal[T]) forward(m *machine[T]) { d.add(m, d.out.value, d.in.value) }

func (d *diagonal[T]) backward(m *machine[T]) {
	if m.needs(d.in) {
		d.add(m, d.in.grad, d.out.grad)
	}
}

// mix returns the sum of some tensors, each times its factor.
func (p *program[T]) mix(factors []T, terms ...*tensor[T]) *tensor[T] {
	out := p.tensor(terms[0].rows, terms...)
	p.add(&offset[T]{out: out, rows: make([]T, out.rows)})
	for i, t := range terms {
		p.add(uniform(t, out, factors[i]))
	}
	return out
}

// A rectifier is a ReLU. It works in place, so nothing else may read its tensor beforehand.
type rectifier[T kernel.Float] struct{ *tensor[T] }

func (w *wiring[T]) relu(from int) rule[T] {
	return rule[T]{emit: func(p *program[T], arg func(int) *tensor[T], _ form) *tensor[T] {
		t := arg(from)
		if from == 0 || w.readers[from] > 1 {
			t = p.mix([]T{1}, t)
		}
		p.add(rectifier[T]{t})
		return t
	}}
}

func (r rectifier[T]) forward(m *machine[T]) {
	m.sweep(r.rows, func(s span) { m.kernels.Rectify(m.cells(r.value, s), m.width) })
}

func (r rectifier[T]) backward(m *machine[T]) {
	if m.needs(r.tensor) {
		m.sweep(r.rows, func(s span) { m.kernels.Gate(m.cells(r.grad, s), m.cells(r.value, s), m.width) })
	}
}

// A pointwise op applies a function that fill computes for one row, along with its slopes.
type pointwise[T kernel.Float] struct {
	in, out *tensor[T]
	slopes  []T
	fill    func(m *machine[T], seed uint64, x, y, slopes []T)
}

// pointwiseCost is roughly the work on a cell, counted in cells of a SIMD sweep.
const pointwiseCost = 8

func (w *pointwise[T]) forward(m *machine[T]) {
	w.slopes = kernel.Resize(w.slopes, len(w.in.value))
	seed := m.random.Uint64()
	m.each(w.in.rows, pointwiseCost, func(i int) {
		w.fill(m, seed+uint64(i), m.row(w.in.value, i), m.row(w.out.value, i), m.row(w.slopes, i))
	})
}

func (w *pointwise[T]) backward(m *machine[T]) {
	if !m.needs(w.in) {
		return
	}
	m.each(w.in.rows, pointwiseCost, func(i int) {
		dx, dy := m.row(w.in.grad, i), m.row(w.out.grad, i)
		for lane, slope := range m.row(w.slopes, i) {
			dx[lane] += slope * dy[lane]
		}
	})
}

func (p *program[T]) pointwise(in *tensor[T], fill func(m *machine[T], seed uint64, x, y, slopes []T)) *tensor[T] {
	out := p.tensor(in.rows, in)
	p.add(&pointwise[T]{in: in, out: out, fill: fill})
	return out
}

func smoothRule[T kernel.Float](from int, f relax.Func) rule[T] {
	return rule[T]{emit: func(p *program[T], arg func(int) *tensor[T], _ form) *tensor[T] {
		return p.pointwise(arg(from), smooth[T](f))
	}}
}

func smooth[T kernel.Float](f relax.Func) func(*machine[T], uint64, []T, []T, []T) {
	return func(_ *machine[T], _ uint64, x, y, slopes []T) {
		for i, z := range x {
			value, slope := f.Eval(float64(z))
			y[i], slopes[i] = T(value), T(slope)
		}
	}
}

// dropout returns a rule that leaves boxes alone, since they stand for the network at inference.
func (m *machine[T]) dropout(from int, ratio float64) rule[T] {
	return rule[T]{linear: true, emit: func(p *program[T], arg func(int) *tensor[T], _ form) *tensor[T] {
		in := arg(from)
		if p != &m.points {
			return in
		}
		return p.pointwise(in, drop[T](ratio))
	}}
}

func drop[T kernel.Float](ratio float64) func(*machine[T], uint64, []T, []T, []T) {
	const bits = 16 // of a random number for each cell
	threshold, factors := uint64(ratio*(1<<bits)), [2]T{T(1 / (1 - ratio)), 0}
	return func(m *machine[T], seed uint64, x, y, slopes []T) {
		var source rand.PCG
		source.Seed(seed, seed)
		var draw uint64
		for i, z := range x {
			slopes[i] = 1
			if m.mode == learning {
				draw >>= bits
				if i%(64/bits) == 0 {
					draw = source.Uint64()
				}
				slopes[i] = factors[(draw%(1<<bits)-threshold)>>63]
			}
			y[i] = slopes[i] * z
		}
	}
}
