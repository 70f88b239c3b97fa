package linear

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
)

// An Operator multiplies by a map in precision T, over arrays laid out [neuron][lane] as package kernel
// describes. No row of an array may be both read and written. The zero value is ready to load, and a
// loaded one may be applied by many goroutines.
type Operator[T kernel.Float] struct {
	m       Map
	kernels *kernel.Set[T]
	weights []T
	own     []T // holds them unless they are those of m
}

// Load makes m the map to multiply by. In float64 it copies nothing.
func (o *Operator[T]) Load(m Map) {
	o.m, o.kernels = m, kernel.Active[T]()
	if same, ok := any(m.stored()).([]T); ok {
		o.weights = same
		return
	}
	o.own = kernel.Convert(o.own, m.stored())
	o.weights = o.own
}

// LoadAbs is Load for the map of the magnitudes of the entries of m.
func (o *Operator[T]) LoadAbs(m Map) {
	o.m, o.kernels = m, kernel.Active[T]()
	o.own = kernel.Resize(o.own, len(m.stored()))
	for i, w := range m.stored() {
		o.own[i] = T(math.Abs(w))
	}
	o.weights = o.own
}

// Apply adds m·src to dst.
func (o *Operator[T]) Apply(dst, src []T, width int) { o.ApplyLanes(dst, src, width, width) }

// ApplyLanes is Apply over the first lanes of rows that lie stride apart.
func (o *Operator[T]) ApplyLanes(dst, src []T, stride, lanes int) {
	if m, ok := o.m.(*Sparse); ok { // its products may cost less than a cursor does
		for _, b := range m.blocks {
			rows, cols := m.indices(b.rows), m.indices(b.cols)
			o.kernels.Mul(dst, src, o.weights[b.offset:], rows, cols, len(cols), 1, stride, stride, lanes)
		}
		return
	}
	p := newCursor(o.m)
	for p.next() {
		dst, src := dst[p.rowBase*stride:], src[p.colBase*stride:]
		o.kernels.Mul(dst, src, o.weights[p.offset:], p.rows, p.cols, p.stride, 1, stride, stride, lanes)
	}
}

// ApplyTransposed adds mᵀ·src to dst.
func (o *Operator[T]) ApplyTransposed(dst, src []T, width int) {
	// Input splitting makes many passes through small nets, whose products cost less than a cursor does.
	switch m := o.m.(type) {
	case *Sparse:
		for _, b := range m.blocks {
			rows, cols := m.indices(b.rows), m.indices(b.cols)
			o.kernels.Mul(dst, src, o.weights[b.offset:], cols, rows, 1, len(cols), width, width, width)
		}
		return
	case *Dense:
		if m.copies == 1 {
			rows, rest := m.indices[:m.rows], m.indices[m.gapEnd:m.cols]
			if m.gap > 0 {
				o.kernels.Mul(dst, src, o.weights, m.indices[:m.gap], rows, 1, m.cols, width, width, width)
			}
			o.kernels.Mul(dst, src, o.weights[m.gapEnd:], rest, rows, 1, m.cols, width, width, width)
			return
		}
	}
	p := newCursor(o.m)
	for p.next() {
		dst, src := dst[p.colBase*width:], src[p.rowBase*width:]
		o.kernels.Mul(dst, src, o.weights[p.offset:], p.cols, p.rows, 1, p.stride, width, width, width)
	}
}
