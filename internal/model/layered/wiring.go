package layered

import (
	"cmp"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// A Wiring tells how the layers of a net read one another, for passes that carry a [linear.Patch] from layer to
// layer. It depends on no weight and no bound.
type Wiring struct {
	Net *Net
	// Links and Sources are by layer: the parts of its terms, and the layer that each reads.
	Links   [][]linear.Link
	Sources [][]int
	// LastReader is, for each layer, the last that reads it, or itself if none does.
	LastReader []int
	// Needed tells which neurons an output depends on, or the argument of a function other than ReLU, which
	// may have to be shown to be defined.
	Needed []bool
	// Entries counts, for each layer, the weights of its needed neurons.
	Entries []float64

	fanOuts []int   // by layer: at least the weights that read any one of its neurons
	rank    []int32 // of each neuron: those of a layer whose ranks are near lie near in the image
}

// NewWiring returns that of n, using up to so many goroutines.
func NewWiring(n *Net, threads int) *Wiring {
	layers := len(n.Layers)
	w := &Wiring{
		Net: n, Links: make([][]linear.Link, layers), Sources: make([][]int, layers),
		LastReader: make([]int, layers), Entries: make([]float64, layers), fanOuts: make([]int, layers),
		Needed: memory.Make[bool](n.Size()), rank: memory.Make[int32](n.Size()),
	}
	parallel.ForWork(threads, n.Size(), layers, w.link)
	for k := range n.Layers {
		w.LastReader[k] = k
		for i, source := range w.Sources[k] {
			w.LastReader[source] = k
			w.fanOuts[source] += w.Links[k][i].FanOut
		}
	}
	w.markNeeded()
	w.rankNeurons()
	return w
}

// link finds the links of layer k.
func (w *Wiring) link(k int) {
	n, l := w.Net, &w.Net.Layers[k]
	for _, t := range l.Terms {
		if t.Matrix.Len() == 0 {
			continue
		}
		index := linear.NewIndex(t.Matrix, l.Size)
		first, last := linear.ColumnRange(t.Matrix)
		for source := n.LayerOf(t.From + first); source <= n.LayerOf(t.From+last); source++ {
			from := &n.Layers[source]
			link := linear.Link{Index: index, Row: l.Start, Col: t.From, Start: from.Start, End: from.End()}
			w.Links[k], w.Sources[k] = append(w.Links[k], link), append(w.Sources[k], source)
		}
	}
}

func (w *Wiring) markNeeded() {
	var live linear.View
	for k := len(w.Net.Layers) - 1; k > 0; k-- {
		l := &w.Net.Layers[k]
		if l == w.Net.Output() || l.Free > 0 && !l.IsReLU() {
			for j := l.Start; j < l.End(); j++ {
				w.Needed[j] = true
			}
		}
		needed := 0
		for _, is := range w.Needed[l.Start:l.End()] {
			if is {
				needed++
			}
		}
		for _, t := range l.Terms {
			linear.Select(&live, t.Matrix, w.Needed[l.Start:], true)
			linear.MarkColumns(&live, w.Needed[t.From:], true)
			w.Entries[k] += float64(t.Matrix.Entries()) * float64(needed) / float64(max(l.Size, 1))
		}
	}
}

// rankNeurons ranks a neuron by its block if that has several rows, as at a position of a convolution. Otherwise,
// as in pooling, it takes the rank of what it reads. An input takes that of its first reader.
func (w *Wiring) rankNeurons() {
	inputs := w.rank[:w.Net.Inputs()]
	for i := range inputs {
		inputs[i] = math.MaxInt32
	}
	for k := range w.Net.Layers {
		l := &w.Net.Layers[k]
		if len(l.Terms) == 0 {
			continue
		}
		main := slices.MaxFunc(l.Terms, func(a, b Term) int { return cmp.Compare(a.Matrix.Entries(), b.Matrix.Entries()) })
		linear.Rank(main.Matrix, w.rank[l.Start:l.End()], w.rank[main.From:])
		if slices.Contains(w.Sources[k], 0) && main.From < len(inputs) {
			linear.RankColumns(main.Matrix, inputs[main.From:])
		}
	}
}

// Sort puts some neurons of one layer in an order in which neighbours read, and are read by, much the same ones.
func (w *Wiring) Sort(neurons []int) {
	keys := memory.Make[uint64](len(neurons))
	for i, j := range neurons {
		keys[i] = uint64(w.rank[j])<<32 | uint64(j)
	}
	slices.Sort(keys)
	for i, key := range keys {
		neurons[i] = int(uint32(key))
	}
}

// FanOut returns at least the number of weights, in the whole net, on any one neuron that layer k reads.
func (w *Wiring) FanOut(k int) (most int) {
	for _, source := range w.Sources[k] {
		most = max(most, w.fanOuts[source])
	}
	return most
}

// Narrows reports whether layer k is the only one up to k that later layers read.
func (w *Wiring) Narrows(k int) bool {
	return !slices.ContainsFunc(w.LastReader[:k], func(reader int) bool { return reader > k })
}
