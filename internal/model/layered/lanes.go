package layered

import (
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// Lanes runs a net on many vectors at once, one in each SIMD lane. It keeps its storage from one
// net to the next. The zero value is ready, for one goroutine.
type Lanes[T kernel.Float] struct {
	*Net
	Kernels *kernel.Set[T]
	Width   int
	Values  []T // [neuron][lane]
	// Biases and Slacks are the net's, in this precision.
	Biases, Slacks []T
	// Surrogate, if set, multiplies the gradients of a layer of jumps by what stands in for their slopes.
	Surrogate func(l *Layer, gradients []T)

	terms  [][]linear.Operator[T] // [layer][term]
	slopes []T                    // [slot][lane], of smooth functions at the last evaluation; of jumps, their arguments
	ones   []T
}

// Load makes n the net to run.
func (s *Lanes[T]) Load(n *Net) {
	if s.Net != n {
		s.Reload(n)
	}
}

// Reload is Load for a net that may have changed since it was loaded.
func (s *Lanes[T]) Reload(n *Net) {
	s.Net, s.Kernels = n, kernel.Active[T]()
	s.Biases, s.Slacks = kernel.Convert(s.Biases, n.Bias), kernel.Convert(s.Slacks, n.Slack)
	for k, l := range n.Layers {
		if k == len(s.terms) {
			s.terms = append(s.terms, nil)
		}
		for i, t := range l.Terms {
			if i == len(s.terms[k]) {
				s.terms[k] = append(s.terms[k], linear.Operator[T]{})
			}
			s.terms[k][i].Load(t.Matrix)
		}
	}
}

// SetLanes makes room for at least the given number of lanes. Values is then undefined.
func (s *Lanes[T]) SetLanes(lanes int) {
	s.Width = kernel.Width[T](lanes)
	s.Values = kernel.Resize(s.Values, s.Size()*s.Width)
}

// Rows returns n rows of an array laid out like Values.
func (s *Lanes[T]) Rows(cells []T, from, n int) []T { return cells[from*s.Width:][:n*s.Width] }

// IsZero reports whether the values of layer l are zero in every lane. It is quick where they are not.
func (s *Lanes[T]) IsZero(l *Layer) bool {
	rows := s.Rows(s.Values, l.Start, l.Size)
	if len(rows) > 0 && (rows[0] != 0 || rows[len(rows)-s.Width] != 0) {
		return false
	}
	for len(s.ones) < len(rows) {
		s.ones = append(s.ones, 1)
	}
	return s.Kernels.DotAbs(rows, s.ones) == 0
}

// Affine sets the values of layer k to its z.
func (s *Lanes[T]) Affine(k int) {
	l := &s.Layers[k]
	z := s.Rows(s.Values, l.Start, l.Size)
	s.Kernels.Fill(z, s.Biases[l.Start:], s.Width)
	for i, t := range l.Terms {
		s.terms[k][i].Apply(z, s.Values[t.From*s.Width:], s.Width)
	}
}

// Substitute adds to the coefficients of earlier neurons what those of layer k's z imply.
func (s *Lanes[T]) Substitute(coefficients []T, k int) {
	l := &s.Layers[k]
	for i, t := range l.Terms {
		s.terms[k][i].ApplyTransposed(coefficients[t.From*s.Width:], coefficients[l.Start*s.Width:], s.Width)
	}
}

// Evaluate runs the net on the inputs in Values. Like every use of points, it is approximate.
func (s *Lanes[T]) Evaluate() {
	for k := 1; k < len(s.Layers); k++ {
		s.Affine(k)
		l := &s.Layers[k]
		z := s.Rows(s.Values, l.Start, l.Free)
		if l.Free == 0 || l.IsReLU() {
			s.Kernels.Rectify(z, s.Width)
			continue
		}
		s.slopes = kernel.Resize(s.slopes, s.Free()*s.Width)
		slopes := s.Rows(s.slopes, l.Slot, l.Free)
		if f, jumps := l.Func.(relax.Jump); jumps {
			jump(f, z, slopes)
			continue
		}
		for i, v := range z {
			value, slope := l.Func.Eval(float64(v))
			z[i], slopes[i] = T(value), T(slope)
		}
	}
}

// Differentiate completes g, laid out like Values and zero but for the outputs, to the gradient at
// the last evaluation. A ReLU that is off counts with each lane's leak as its slope.
func (s *Lanes[T]) Differentiate(g, leak []T) {
	for k := len(s.Layers) - 1; k > 0; k-- {
		l := &s.Layers[k]
		own := s.Rows(g, l.Start, l.Free)
		_, jumps := l.Func.(relax.Jump)
		_, stairs := l.Func.(relax.Stairs)
		switch {
		case l.Free == 0 || l.IsReLU():
			s.Kernels.Leak(own, s.Rows(s.Values, l.Start, l.Free), leak, s.Width)
		case stairs: // they are level past either end
			s.Kernels.Leak(own, s.Rows(s.slopes, l.Slot, l.Free), leak, s.Width)
		case jumps:
			s.throughJumps(l, own)
		default:
			for i, slope := range s.Rows(s.slopes, l.Slot, l.Free) {
				own[i] *= slope
			}
		}
		s.Substitute(g, k)
	}
}

// Worst returns the largest of some outputs in a lane, and which one it is. rows is not empty.
func (s *Lanes[T]) Worst(lane int, rows []int) (value T, row int) {
	outputs := s.Values[s.Output().Start*s.Width+lane:]
	value, row = outputs[rows[0]*s.Width], rows[0]
	for _, r := range rows[1:] {
		if v := outputs[r*s.Width]; !(v <= value) {
			value, row = v, r
		}
	}
	return value, row
}

// Point returns the inputs of a lane of cells.
func (s *Lanes[T]) Point(cells []T, lane int) []float64 {
	x := make([]float64, s.Inputs())
	for i := range x {
		x[i] = float64(cells[i*s.Width+lane])
	}
	return x
}
