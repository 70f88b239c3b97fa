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
	p := newCursor(o.m)
	for p.next() {
		dst, src := dst[p.rowBase*stride:], src[p.colBase*stride:]
		o.kernels.Mul(dst, src, o.weights[p.offset:], p.rows, p.cols, p.stride, 1, stride, stride, lanes)
	}
}

// ApplyTransposed adds mᵀ·src to dst.
func (o *Operator[T]) ApplyTransposed(dst, src []T, width int) {
	p := newCursor(o.m)
	for p.next() {
		dst, src := dst[p.colBase*width:], src[p.rowBase*width:]
		o.kernels.Mul(dst, src, o.weights[p.offset:], p.cols, p.rows, 1, p.stride, width, width, width)
	}
}
