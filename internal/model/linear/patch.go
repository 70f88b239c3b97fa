package linear

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
)

// A Patch is an array [neuron][lane] over one layer, of which only the rows that may not be zero are stored.
// In a convolutional network those are a window, less the neurons that are dead.
type Patch struct {
	Rows  []int32 // the neuron of each stored row, counted from the layer's first; Dropped for none
	Cells []float64
}

// Dropped takes the place of a neuron whose row no longer counts.
const Dropped = -1

// An Index is a map, with the tables that lead from a few of its rows or columns to their blocks.
type Index struct {
	Map
	blockOf []int32 // of each row, counted from 1 so that zero is none

	// Columns that the same blocks read are one site. The blocks of site s are readers[starts[s]:starts[s+1]].
	conv            *Conv // the map, if it is one; otherwise a site is a column
	starts, readers []int32
}

// NewIndex returns the index of a map with so many rows, for [Patcher.Backward].
func NewIndex(m Map, rows int) *Index {
	x := &Index{Map: m, blockOf: make([]int32, rows)}
	x.conv, _ = m.(*Conv)
	p := newCursor(m)
	for block := int32(1); p.nextBlock(); block++ {
		for _, row := range p.rows {
			x.blockOf[p.rowBase+int(row)] = block
		}
	}
	return x
}

// Block returns the place of a row's block in the order of the map, or −1 if it is in none.
func (x *Index) Block(row int) int { return int(x.blockOf[row]) - 1 }

// FindReaders readies x for [Patcher.Forward] as well.
func (x *Index) FindReaders() {
	if x.starts != nil {
		return
	}
	x.starts = []int32{0, 0}
	x.sites(func(_, site int32) {
		for int(site)+2 >= len(x.starts) {
			x.starts = append(x.starts, 0)
		}
		x.starts[site+2]++
	})
	for s := 1; s < len(x.starts); s++ {
		x.starts[s] += x.starts[s-1]
	}
	x.readers = make([]int32, x.starts[len(x.starts)-1])
	x.sites(func(block, site int32) {
		x.readers[x.starts[site+1]] = block
		x.starts[site+1]++
	})
}

// sites visits each site that each block reads.
func (x *Index) sites(visit func(block, site int32)) {
	if c := x.conv; c != nil {
		for i := range c.Len() {
			at, group, _ := c.locate(i)
			for _, offset := range c.patterns[at.pattern].offsets {
				visit(int32(i), int32(group*c.inArea)+at.in+offset)
			}
		}
		return
	}
	p := newCursor(x.Map)
	for block := int32(0); p.next(); block = int32(p.i) {
		for _, col := range p.cols {
			visit(block, int32(p.colBase)+col)
		}
	}
}

// site returns that of a column.
func (x *Index) site(col uint32) int {
	c := x.conv
	switch {
	case c == nil:
		return int(col)
	case c.groups > 1:
		return int(col/uint32(c.inputs*c.inArea))*c.inArea + int(col%uint32(c.inArea))
	case col >= uint32(c.inputs*c.inArea):
		return len(x.starts)
	}
	return int(col % uint32(c.inArea))
}

// A Link is the part of a map from one layer to another. Neurons are numbered through the whole net.
type Link struct {
	*Index
	Row, Col   int // the neurons of its row 0 and of its column 0
	Start, End int // the neurons of the layer that it reads; columns outside it are left out
}

// A Patcher multiplies patches by maps, at a cost in proportion to the rows that they store. It allows for no
// rounding: each sum is part of that of the whole product. It is for one goroutine.
type Patcher struct {
	// Width is the number of lanes, a result of [kernel.Width].
	Width int
	// Work counts its multiply-adds.
	Work int64

	// place has, for each neuron, 1 + the offset of its cells in a patch that is in use. It is zero between calls.
	place      []int32
	listed     []bool // by block; false between calls
	blocks     []int32
	seen       []int32
	rows, cols []kernel.Pick
}

// skipped marks a neuron in Patcher.place that has been met, and gets no row.
const skipped = -1

// MostCells is the most that a patch may hold.
const MostCells = 1<<31 - 1

// Fit readies p for a net of so many neurons.
func (p *Patcher) Fit(neurons int) {
	if len(p.place) < neurons {
		p.place = make([]int32, neurons)
	}
}

// enter notes where the rows of a patch are, given the first neuron of its layer.
func (p *Patcher) enter(patch *Patch, start int) {
	place := p.place[start:]
	for i, row := range patch.Rows {
		if row != Dropped {
			place[row] = int32(1 + i*p.Width)
		}
	}
}

// leave undoes enter.
func (p *Patcher) leave(patch *Patch, start int) {
	place := p.place[start:]
	for _, row := range patch.Rows {
		if row != Dropped {
			place[row] = 0
		}
	}
}

// list appends a block to p.blocks, unless it is there.
func (p *Patcher) list(block int32) {
	if !p.listed[block] {
		p.listed[block] = true
		p.blocks = append(p.blocks, block)
	}
}

// listing returns, in order, the blocks of x that a function lists after those of p.blocks.
func (p *Patcher) listing(x *Index, find func()) []int32 {
	if len(p.listed) < x.Len() {
		p.listed = make([]bool, x.Len())
	}
	first := len(p.blocks)
	find()
	found := p.blocks[first:]
	for _, block := range found {
		p.listed[block] = false
	}
	if !slices.IsSorted(found) {
		slices.Sort(found)
	}
	return found
}

// walk returns a cursor over some blocks of x.
func (x *Index) walk(blocks []int32) cursor {
	c := cursor{m: x.Map, picked: blocks, blocks: len(blocks)}
	c.sparse, _ = x.Map.(*Sparse)
	return c
}

// Forward makes dst the sum of the products of some links into one layer, each by the patch of the layer that it
// reads. It keeps only the neurons that are wanted. Once it knows how many cells that takes, it asks room for
// them, and reports false if that returns nil.
func (p *Patcher) Forward(dst *Patch, links []Link, sources []*Patch, wanted []bool, room func(int) []float64) bool {
	dst.Rows, p.blocks = dst.Rows[:0], p.blocks[:0]
	reached := make([][]int32, len(links))
	for i, link := range links {
		reached[i] = p.listing(link.Index, func() { p.listReaders(link, sources[i]) })
		c := link.walk(reached[i])
		for c.nextBlock() {
			p.meet(link.Row+c.rowBase, c.rows)
		}
	}
	if len(p.seen) == 0 {
		return true
	}
	start := links[0].Row
	p.admit(dst, start, len(wanted), wanted)
	defer p.forget()
	if len(dst.Rows)*p.Width > MostCells {
		return false
	}
	if len(dst.Rows) == 0 {
		return true
	}
	dst.Cells = room(len(dst.Rows) * p.Width)
	if dst.Cells == nil {
		return false
	}
	clear(dst.Cells)
	for i, link := range links {
		p.enter(sources[i], link.Start)
		p.multiply(link, reached[i], dst.Cells, sources[i].Cells, false)
		p.leave(sources[i], link.Start)
	}
	return true
}

// listReaders lists the blocks of a link that read a patch.
func (p *Patcher) listReaders(link Link, src *Patch) {
	last := -1
	for _, row := range src.Rows {
		col := link.Start + int(row) - link.Col
		if row == Dropped || col < 0 {
			continue
		}
		site := link.site(uint32(col))
		if site == last || site+1 >= len(link.starts) {
			continue
		}
		last = site
		for _, block := range link.readers[link.starts[site]:link.starts[site+1]] {
			p.list(block)
		}
	}
}

// Backward adds to dst, which is a patch of the layer that a link reads, the link's transpose times src. It adds
// rows to dst as it needs them, but only for the neurons that are wanted.
func (p *Patcher) Backward(dst *Patch, link Link, src *Patch, wanted []bool) {
	p.blocks = p.blocks[:0]
	reached := p.listing(link.Index, func() {
		for _, row := range src.Rows {
			if row != Dropped && link.blockOf[row] > 0 {
				p.list(link.blockOf[row] - 1)
			}
		}
	})
	had := len(dst.Rows)
	p.enter(dst, link.Start)
	p.meetColumns(link, reached)
	p.admit(dst, link.Start, link.End, wanted)
	cells := kernel.Resize(dst.Cells, len(dst.Rows)*p.Width)
	if had > 0 && &cells[0] != &dst.Cells[0] {
		copy(cells, dst.Cells[:had*p.Width])
	}
	dst.Cells = cells
	clear(cells[had*p.Width:])

	p.enter(src, link.Row)
	p.multiply(link, reached, cells, src.Cells, true)
	p.leave(src, link.Row)
	p.leave(dst, link.Start)
	p.forget()
}

// meetColumns meets what some blocks of a link read.
func (p *Patcher) meetColumns(link Link, blocks []int32) {
	conv := link.conv
	if conv == nil {
		c := link.walk(blocks)
		for c.next() {
			p.meet(link.Col+c.colBase, c.cols)
		}
		return
	}
	for _, block := range blocks {
		at, group, _ := conv.locate(int(block))
		first := link.Col + group*conv.inputs*conv.inArea + int(at.in)
		for _, offset := range conv.patterns[at.pattern].offsets {
			// The channels of a position are met together, so one that was met in this call answers for all.
			if j := first + int(offset); p.place[j] != skipped {
				p.meet(j, conv.channels)
			}
		}
	}
}

// meet adds to p.seen those of some neurons that have no place yet. They count from a base.
func (p *Patcher) meet(base int, neurons []int32) {
	n := len(p.seen)
	seen := slices.Grow(p.seen, len(neurons))[:n+len(neurons)]
	place := p.place[base:]
	for _, i := range neurons {
		if place[i] == 0 {
			place[i], seen[n] = skipped, int32(base)+i
			n++
		}
	}
	p.seen = seen[:n]
}

// admit gives a row of dst to each neuron that has been met, lies from start to end, and is wanted.
func (p *Patcher) admit(dst *Patch, start, end int, wanted []bool) {
	n := len(dst.Rows)
	rows := slices.Grow(dst.Rows, len(p.seen))[:n+len(p.seen)]
	for _, j := range p.seen {
		if int(j) < start || int(j) >= end {
			continue
		}
		var kept int32 // about half are, so a branch on it would be mispredicted
		if wanted[j] {
			kept = 1
		}
		rows[n] = j - int32(start)
		p.place[j] = kept * int32(1+n*p.Width)
		n += int(kept)
	}
	dst.Rows = rows[:n]
}

// forget undoes meet and admit.
func (p *Patcher) forget() {
	for _, j := range p.seen {
		p.place[j] = 0
	}
	p.seen = p.seen[:0]
}

// multiply adds to dst the product of src by some blocks of a link, or by their transposes, over the neurons
// that have places.
func (p *Patcher) multiply(link Link, blocks []int32, dst, src []float64, transposed bool) {
	k, weights := kernel.Active[float64](), link.stored()
	c := link.walk(blocks)
	p.cols = p.cols[:0]
	for c.next() {
		p.cols = pickPlaced(p.cols, p.place[link.Col+c.colBase:], c.cols, c.offset, 1)
		if c.j > 0 || len(p.cols) == 0 { // more pieces follow, or there is nothing to do
			continue
		}
		p.rows = pickPlaced(p.rows[:0], p.place[link.Row+c.rowBase:], c.rows, 0, c.stride)
		if transposed {
			k.MulPicked(dst, src, weights, p.cols, p.rows, p.Width)
		} else {
			k.MulPicked(dst, src, weights, p.rows, p.cols, p.Width)
		}
		p.Work += int64(len(p.rows) * len(p.cols) * p.Width)
		p.cols = p.cols[:0]
	}
}

// pickPlaced appends a pick for each neuron that has a place. Their weights lie a step apart, from an offset.
func pickPlaced(picks []kernel.Pick, place, neurons []int32, offset, step int) []kernel.Pick {
	n := len(picks)
	picks = slices.Grow(picks, len(neurons))[:n+len(neurons)]
	next := kernel.Pick(offset)*kernel.PickWeight - 1
	for _, i := range neurons {
		at := place[i]
		picks[n] = next + kernel.Pick(at)
		next += kernel.Pick(step) * kernel.PickWeight
		n += int(uint32(-at) >> 31) // 1 if it has a place, with no branch to mispredict
	}
	return picks[:n]
}
