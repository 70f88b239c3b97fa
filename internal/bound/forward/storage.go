package forward

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// A storagePlan tells which layers have forms of their own, and in which rows of a tiled table. The
// others are left to an [inliner]. A row is used again once its layer has no more readers.
type storagePlan struct {
	stored       []bool  // by layer
	readsInlined []bool  // by layer
	rowOf        []int32 // by neuron
	rows         int
}

// inlinedWidth is how many times wider than the stored layers behind it a layer must be, for inlining to
// be worth the loss of its symbols or the doubling of its readers' terms.
const inlinedWidth = 4

// planStorage also inlines, where it can, the layers whose symbols are needless.
func planStorage(n *layered.Net, needless []bool) storagePlan {
	p := storagePlan{stored: make([]bool, len(n.Layers)), readsInlined: make([]bool, len(n.Layers))}
	arity := make([]int, n.Size())          // how many variables each neuron is expressed by
	holders := make([][]int, len(n.Layers)) // the stored layers of those variables
	lastReader := make([]int, len(n.Layers))
	for k := range n.Layers {
		l := &n.Layers[k]
		for _, from := range reads(n, l, arity) {
			holders[k] = append(holders[k], holders[from]...)
			p.readsInlined[k] = p.readsInlined[k] || !p.stored[from]
		}
		slices.Sort(holders[k])
		holders[k] = slices.Compact(holders[k])
		behind, most := 0, 0
		for _, holder := range holders[k] {
			lastReader[holder] = k
			behind += n.Layers[holder].Size
		}
		for _, count := range arity[l.Start:l.End()] {
			most = max(most, count)
		}
		onlyCopies := most <= 1 && l.Free == 0
		inlined := onlyCopies || most <= len(expression{}.variables) && (needless[k] || l.Size >= inlinedWidth*behind)
		if inlined && k > 0 && l != n.Output() {
			continue
		}
		p.stored[k] = true
		holders[k], lastReader[k] = []int{k}, k
		for j := l.Start; j < l.End(); j++ {
			arity[j] = 1
		}
	}
	p.allocate(n, lastReader)
	return p
}

// readOnce reports for each layer whether no neuron of it feeds more than one other, even through copies. The error of
// such a neuron cannot cancel before it joins its reader's.
func readOnce(n *layered.Net) []bool {
	once, readers := make([]bool, len(n.Layers)), make([]int32, n.Size())
	for k := len(n.Layers) - 1; k > 0; k-- {
		l := &n.Layers[k]
		own := readers[l.Start:l.End()]
		once[k] = !slices.ContainsFunc(own, func(count int32) bool { return count > 1 })
		entries := 0
		for _, t := range l.Terms {
			entries += t.Matrix.Entries()
		}
		copies := l.Free == 0 && entries <= l.Size
		for _, t := range l.Terms {
			for b := range linear.Blocks(t.Matrix) {
				count := int32(len(b.Rows))
				if copies && count == 1 {
					count = max(own[b.Rows[0]], 1)
				}
				for _, col := range b.Cols {
					j := t.From + int(col)
					readers[j] = min(readers[j]+count, 2)
				}
			}
		}
	}
	return once
}

// reads returns the layers that l reads, and adds to the arity of its neurons that of those they read.
func reads(n *layered.Net, l *layered.Layer, arity []int) (layers []int) {
	last := &layered.Layer{}
	for _, t := range l.Terms {
		for b := range linear.Blocks(t.Matrix) {
			total := 0
			for _, col := range b.Cols {
				j := t.From + int(col)
				total += arity[j]
				if j >= last.Start && j < last.End() {
					continue
				}
				k := n.LayerOf(j)
				last = &n.Layers[k]
				if !slices.Contains(layers, k) {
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

// allocate gives each stored neuron a row.
func (p *storagePlan) allocate(n *layered.Net, lastReader []int) {
	p.rowOf = make([]int32, n.Size())
	var free []int32
	for k, l := range n.Layers {
		for j := l.Start; j < l.End() && p.stored[k]; j++ {
			if len(free) == 0 {
				free = append(free, int32(p.rows))
				p.rows++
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
