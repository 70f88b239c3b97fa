package forward

import (
	"maps"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// A storagePlan tells which layers have rows of their own in a [substitution], and which. A row is
// used again once its layer has no more readers.
type storagePlan struct {
	stored []bool  // by layer
	rowOf  []int32 // by neuron
	rows   int
}

func planStorage(n *layered.Net) storagePlan {
	p := storagePlan{stored: make([]bool, len(n.Layers)), rowOf: make([]int32, n.Size())}
	arity := make([]int, n.Size()) // how many rows each neuron is expressed by
	holders := make([][]int, len(n.Layers))
	lastReader := make([]int, len(n.Layers))
	for k := range n.Layers {
		l, sources, read := &n.Layers[k], map[int]bool{}, 0
		for _, from := range reads(n, l, arity) {
			for _, holder := range holders[from] {
				sources[holder], lastReader[holder] = true, k
			}
		}
		for from := range sources {
			read += n.Layers[from].Size
		}
		own := arity[l.Start:l.End()]
		most := slices.Max(append(own[:len(own):len(own)], 0))
		if p.stored[k] = k == 0 || l == n.Output() || most > 2 || (most > 1 || l.Free > 0) && l.Size < 4*read; !p.stored[k] {
			holders[k] = slices.Collect(maps.Keys(sources))
			continue
		}
		holders[k], lastReader[k] = []int{k}, k
		for i := range own {
			own[i] = 1
		}
	}
	p.allocate(n, lastReader)
	return p
}

// reads returns the layers that l reads, and adds to the arity of its neurons that of those they read.
func reads(n *layered.Net, l *layered.Layer, arity []int) (layers []int) {
	last := &layered.Layer{}
	for _, t := range l.Terms {
		for b := range linear.Blocks(t.Matrix) {
			total := 0
			for _, col := range b.Cols {
				j := t.From + int(col)
				if total += arity[j]; j >= last.Start && j < last.End() {
					continue
				}
				k := n.LayerOf(j)
				if last = &n.Layers[k]; !slices.Contains(layers, k) {
					layers = append(layers, k)
				}
			}
			for _, row := range b.Rows {
				arity[l.Start+int(row)] += total
			}
		}
	}
	return layers
}

func (p *storagePlan) allocate(n *layered.Net, lastReader []int) {
	var free []int32
	for k, l := range n.Layers {
		for j := l.Start; j < l.End() && p.stored[k]; j++ {
			if len(free) == 0 {
				free, p.rows = append(free, int32(p.rows)), p.rows+1
			}
			p.rowOf[j], free = free[0], free[1:]
		}
		for from, done := range n.Layers[:k+1] {
			if p.stored[from] && lastReader[from] == k {
				free = append(free, p.rowOf[done.Start:done.End()]...)
			}
		}
	}
}
