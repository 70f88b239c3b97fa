package sample

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
)

// A Ball is the shape of the points within an L2 distance of the origin. Its answers ignore the box.
type Ball struct{ Radius float64 }

func norm(x []float64) (length float64) {
	for _, v := range x {
		length = math.Hypot(length, v)
	}
	return length
}

// Least implements [inputset.Shape].
func (b Ball) Least(_ inputset.Set, a []float64) float64 { return -b.Radius * norm(a) * (1 + 1e-12) }

// Minimise implements [inputset.Shape].
func (b Ball) Minimise(_ inputset.Set, a []float64) { scale(a, -b.Radius/max(norm(a), 1e-300)) }

// Project implements [inputset.Shape].
func (b Ball) Project(_ inputset.Set, x []float64) { scale(x, b.Radius/max(norm(x), b.Radius)) }

// Spacing implements [inputset.Shape].
func (Ball) Spacing(graph.Neuron) float64 { return 0 }

// Narrow implements [inputset.Shape].
func (Ball) Narrow(inputset.Set) bool { return true }

// FillsBox implements [inputset.Shape].
func (Ball) FillsBox() bool { return false }

func scale(x []float64, by float64) {
	for i := range x {
		x[i] *= by
	}
}

// Integers is the shape of the points whose entries are all whole.
type Integers struct{}

// Least implements [inputset.Shape]. The box says all that there is to say.
func (Integers) Least(inputset.Set, []float64) float64 { return math.Inf(-1) }

// Minimise implements [inputset.Shape].
func (Integers) Minimise(s inputset.Set, a []float64) {
	for i, w := range a {
		a[i] = s.Lo[i]
		if w < 0 {
			a[i] = s.Hi[i]
		}
	}
}

// Project implements [inputset.Shape].
func (Integers) Project(_ inputset.Set, x []float64) {
	for i, v := range x {
		x[i] = math.Round(v)
	}
}

// Spacing implements [inputset.Shape].
func (Integers) Spacing(graph.Neuron) float64 { return 1 }

// Narrow implements [inputset.Shape].
func (Integers) Narrow(inputset.Set) bool { return true }

// FillsBox implements [inputset.Shape].
func (Integers) FillsBox() bool { return false }
