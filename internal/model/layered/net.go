// Package layered holds the working form of a network.
//
// [Compile] fuses the faithful graph into a [Net]: a list of layers, each a linear map of earlier
// neurons followed by one function. A [Region] is a net with bounds on its neurons over one box. It
// starts [Fresh]. Packages forward and crown bound it, and package reduce makes a [Pruned] or a [Folded]
// region from it. [Lanes] runs a net on many vectors, forward or backward.
//
// Every step rounds, and records the most that it can have erred in Net.Slack. So the true network
// is always one of the functions that a net allows, and a bound on the net is a bound on it.
package layered

import (
	"iter"
	"slices"
	"sort"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A Net numbers its neurons consecutively, layer by layer. Layer 0 is the input and the last layer
// is the output; neither has a function. Neuron j of any later layer has the value
//
//	z = Σ terms + Bias[j] + ε, for some |ε| ≤ Slack[j]
//
// and passes on h = Func(z) if it is free, and h = z otherwise. Once a layer is sealed (see
// [Fresh]), its slack also covers the rounding of one float64 pass of back-substitution.
type Net struct {
	Layers      []Layer
	Bias, Slack []float64
	Origin      []graph.Neuron // in the faithful graph, for inputs and free neurons
	// Shape narrows the box of every region of the net; nil for the whole box.
	Shape inputset.Shape
	// Cuts are those of the layer before the output, if [Region.WithCuts] made the net.
	Cuts []Cut
	// Folded tells that every layer is one dense block over the inputs and free neurons before it.
	Folded bool
	// Rounding bounds the relative error of any sum in a pass, with a factor of 4 to spare.
	Rounding float64
	// Underflow bounds what a whole pass can lose to numbers too small to represent.
	Underflow float64

	// Firm is the part of Slack that does not come from a layer's radius times the terms that it still
	// has. It is nil unless measuring the drift again has something to gain.
	Firm []float64
}

// A Layer is the neurons from Start to Start+Size, of which the first Free go through Func.
type Layer struct {
	Start, Size int
	Free        int
	Slot        int // how many free neurons come before this layer
	Func        relax.Func
	Terms       []Term
	Radius      float64 // relative error of the weights; Slack covers it once the layer is sealed
	unsealed    bool    // see [Fresh]
	unbalanced  bool    // it holds products that have not been fitted to a region
}

// A Term is a matrix whose column c reads neuron From+c. Its rows count from the layer's start.
type Term struct {
	From   int
	Matrix linear.Map
}

// End returns the first neuron after the layer.
func (l *Layer) End() int { return l.Start + l.Size }

// FoldedRow returns the weights of row i of a layer of a folded net, on all neurons before the layer.
func (l *Layer) FoldedRow(i int) []float64 { return l.Terms[0].Matrix.(*linear.Dense).Row(i) }

// IsReLU reports whether the layer's function is ReLU.
func (l *Layer) IsReLU() bool {
	_, ok := l.Func.(relax.ReLU)
	return ok
}

// Dense reports whether all neurons of the layer read the same ones, so that they have one cone.
func (l *Layer) Dense() bool {
	return !slices.ContainsFunc(l.Terms, func(t Term) bool { return t.Matrix.Len() > 1 })
}

// smallNet is the most neurons for which finding a cone costs more than it saves.
const smallNet = 512

// fewSparse is the most neurons outside dense layers that leave a net dense, as those that shift a few inputs do.
const fewSparse = 64

// Dense reports whether cutting cones out of the net would gain little: it is small, or nearly all of its
// neurons are in dense layers.
func (n *Net) Dense() bool {
	if n.Size() <= smallNet {
		return true
	}
	sparse := 0
	for k := 0; k < len(n.Layers) && sparse <= fewSparse; k++ {
		if l := &n.Layers[k]; !l.Dense() {
			sparse += l.Size
		}
	}
	return sparse <= fewSparse
}

// FoldedEntries returns what Entries would be if every free neuron stayed and the net were folded.
func (n *Net) FoldedEntries() (count int) {
	for _, l := range n.Layers {
		count += l.Free * (n.Inputs() + l.Slot)
	}
	return count + n.Output().Size*(n.Inputs()+n.Free())
}

// Inputs returns the number of inputs.
func (n *Net) Inputs() int { return n.Layers[0].Size }

// Output returns the last layer.
func (n *Net) Output() *Layer { return &n.Layers[len(n.Layers)-1] }

// Size returns the number of neurons, inputs included.
func (n *Net) Size() int { return n.Output().End() }

// Free returns the number of free neurons.
func (n *Net) Free() int { return n.Output().Slot + n.Output().Free }

// Entries returns the number of multiply-adds in one pass.
func (n *Net) Entries() (count int) {
	for _, l := range n.Layers {
		for _, t := range l.Terms {
			count += t.Matrix.Entries()
		}
	}
	return count
}

// PiecewiseLinear reports whether every free neuron is a ReLU.
func (n *Net) PiecewiseLinear() bool {
	for k := range n.Layers {
		if l := &n.Layers[k]; l.Free > 0 && !l.IsReLU() {
			return false
		}
	}
	return true
}

// Slots yields each free neuron's slot, which is its rank among them, and its number.
func (n *Net) Slots(yield func(slot, j int) bool) {
	for k := range n.Layers {
		l := &n.Layers[k]
		for i := range l.Free {
			if !yield(l.Slot+i, l.Start+i) {
				return
			}
		}
	}
}

// Push appends a layer, giving it its place.
func (n *Net) Push(l Layer) *Layer {
	if len(n.Layers) > 0 {
		l.Start, l.Slot = n.Size(), n.Free()
	}
	n.Layers = append(n.Layers, l)
	return n.Output()
}

// Neighbours yields every neuron of the layer, some more than once, in an order in which those that
// read the same neurons are adjacent.
func (l *Layer) Neighbours(yield func(j int) bool) {
	l.NeighboursIn(func(term int) linear.Map { return l.Terms[term].Matrix })(yield)
}

// NeighboursIn yields the rows of the given part of each term, and then every neuron of the layer.
func (l *Layer) NeighboursIn(part func(term int) linear.Map) iter.Seq[int] {
	return func(yield func(int) bool) {
		for term := range l.Terms {
			for row := range linear.RowIndices(part(term)) {
				if !yield(l.Start + row) {
					return
				}
			}
		}
		for j := l.Start; j < l.End() && yield(j); j++ {
		}
	}
}

// LayerOfSlot returns the layer of the free neuron in a slot.
func (n *Net) LayerOfSlot(slot int) int {
	return slices.IndexFunc(n.Layers, func(l Layer) bool { return slot < l.Slot+l.Free })
}

// LayerOf returns the layer of neuron j.
func (n *Net) LayerOf(j int) int {
	return sort.Search(len(n.Layers), func(k int) bool { return j < n.Layers[k].End() })
}

// HasProducts reports whether a net that has not been bounded yet multiplies neurons together.
func (n *Net) HasProducts() bool {
	return slices.ContainsFunc(n.Layers, func(l Layer) bool { return l.unbalanced })
}

// A Weight is a weight on a neuron.
type Weight struct {
	Neuron int
	Value  float64
}

// Weights yields each weight of the layer, with its row.
func (l *Layer) Weights(yield func(row int, e Weight) bool) {
	for _, t := range l.Terms {
		for r := range linear.Rows(t.Matrix) {
			for c, col := range r.Cols {
				if !yield(int(r.Index), Weight{t.From + int(col), r.Weights[c]}) {
					return
				}
			}
		}
	}
}
