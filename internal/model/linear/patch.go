package linear

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
)

// A Patch is an array [neuron][lane] over one layer, of which only the rows that may not be zero are stored.
// In a convolutional network those are a window, less the neurons that are dead.
type Patch[T kernel.Float] struct {
	Rows  []int32 // the neuron of each stored row, counted from the layer's first; Dropped for none
	Cells []T
}

// Dropped takes the place of a neuron whose row no longer counts.
const Dropped = -1

// A Patcher multiplies patches by maps, at a cost in proportion to the rows that they store. It allows for no
// rounding: each sum is part of that of the whole product. It is for one goroutine.
type Patcher[T kernel.Float] struct {
	// Width is the number of lanes, a result of [kernel.Width].
	Width int
	// Work counts its multiply-adds.
	Work int64
	// Offsets, unless it is nil, makes the sums of Forward twofold, as package kernel describes. It has the offset
	// for each neuron of the result's layer, which the caller takes off again. Width then counts both words.
	Offsets []T

	// place has, for each neuron, 1 + the offset of its cells in a patch that is in use. It is zero between calls.
	place  []int32
	listed []uint64 // a bit for each block; zero between calls
	blocks []int32
	seen   []int32
	own    Tape // of one block
}

// skipped marks a neuron in Patcher.place that has been met, and gets no row.
const skipped = -1

// MostCells is the most that a patch may hold.
const MostCells = 1<<31 - 1

// Fit readies p for a net of so many neurons.
func (p *Patcher[T]) Fit(neurons int) {
	if len(p.place) < neurons {
		p.place = memory.Make[int32](neurons)
	}
}

// enter notes where the rows of a patch are, given the first neuron of its layer.
func (p *Patcher[T]) enter(patch *Patch[T], start int) {
	place := p.place[start:]
	for i, row := range patch.Rows {
		if row != Dropped {
			place[row] = int32(1 + i*p.Width)
		}
	}
}

// leave undoes enter.
func (p *Patcher[T]) leave(patch *Patch[T], start int) {
	place := p.place[start:]
	for _, row := range patch.Rows {
		if row != Dropped {
			place[row] = 0
		}
	}
}

// list marks a block for listing.
func (p *Patcher[T]) list(block int32) { p.listed[block>>6] |= 1 << (block & 63) }

// listing appends to p.blocks, in order, the blocks of x that a function lists, and returns those.
func (p *Patcher[T]) listing(x *Index, find func()) []int32 {
	words := x.Len()/64 + 1
	if len(p.listed) < words {
		p.listed = make([]uint64, words)
	}
	find()
	first := len(p.blocks)
	for i, word := range p.listed[:words] {
		for ; word != 0; word &= word - 1 {
			p.blocks = append(p.blocks, int32(64*i+bits.TrailingZeros64(word)))
		}
	}
	clear(p.listed[:words])
	return p.blocks[first:]
}

// Forward makes dst the sum of the products of some links into one layer, each by the patch of the layer that it
// reads. It keeps only the neurons that are wanted. Once it knows how many cells that takes, it asks room for
// them, and reports false if that returns nil.
func (p *Patcher[T]) Forward(dst *Patch[T], links []Link, sources []*Patch[T], wanted []bool,
	room func(int) []T) bool {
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
	p.begin(dst)
	for i, link := range links {
		p.enter(sources[i], link.Start)
		p.multiply(link, reached[i], dst.Cells, sources[i].Cells, false, nil)
		p.leave(sources[i], link.Start)
	}
	return true
}

// begin gives the cells of a patch the values from which their sums start.
func (p *Patcher[T]) begin(dst *Patch[T]) {
	clear(dst.Cells)
	if p.Offsets == nil {
		return
	}
	for i, row := range dst.Rows {
		for at := i * p.Width; at < (i+1)*p.Width; at += 2 * kernel.TwofoldLanes {
			for lane := range kernel.TwofoldLanes {
				dst.Cells[at+lane] = p.Offsets[row]
			}
		}
	}
}

// listReaders lists the blocks of a link that read a patch.
func (p *Patcher[T]) listReaders(link Link, src *Patch[T]) {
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
// rows to dst as it needs them, but only for the neurons that are wanted. Unless tape is nil, it records the product.
func (p *Patcher[T]) Backward(dst *Patch[T], link Link, src *Patch[T], wanted []bool, tape *Tape) {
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
	p.multiply(link, reached, cells, src.Cells, true, tape)
	p.leave(src, link.Row)
	p.leave(dst, link.Start)
	p.forget()
}

// meetColumns meets what some blocks of a link read.
func (p *Patcher[T]) meetColumns(link Link, blocks []int32) {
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
func (p *Patcher[T]) meet(base int, neurons []int32) {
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
func (p *Patcher[T]) admit(dst *Patch[T], start, end int, wanted []bool) {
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
func (p *Patcher[T]) forget() {
	for _, j := range p.seen {
		p.place[j] = 0
	}
	p.seen = p.seen[:0]
}

// A Tape is the rows and the columns of each block of one product. Another between patches with the same rows then
// need not find them.
type Tape struct {
	picks []kernel.Pick // of each block: the columns, then the rows
	sizes []blockSize
}

type blockSize struct{ cols, rows int32 }

// multiply adds to dst the product of src by some blocks of a link, or by their transposes, over the neurons
// that have places. The tape may be nil.
func (p *Patcher[T]) multiply(link Link, blocks []int32, dst, src []T, transposed bool, tape *Tape) {
	k, weights := kernel.Active[T](), weightsOf[T](link.Index)
	t := cmp.Or(tape, &p.own)
	t.picks, t.sizes = t.picks[:0], t.sizes[:0]
	start := 0
	c := link.walk(blocks)
	for c.next() {
		t.picks = pickPlaced(t.picks, p.place[link.Col+c.colBase:], c.cols, c.offset, 1)
		end := len(t.picks)
		if c.j > 0 || end == start { // more pieces follow, or there is nothing to do
			continue
		}
		t.picks = pickPlaced(t.picks, p.place[link.Row+c.rowBase:], c.rows, 0, c.stride)
		p.block(k, dst, src, weights, t.picks[end:], t.picks[start:end], transposed)
		if tape == nil {
			t.picks = t.picks[:0]
			continue
		}
		t.sizes = append(t.sizes, blockSize{int32(end - start), int32(len(t.picks) - end)})
		start = len(t.picks)
	}
}

// Replay adds to the cells dst the product of src by the part of a link that is on a tape, or by its transpose.
func (p *Patcher[T]) Replay(t *Tape, link Link, dst, src []T, transposed bool) {
	k, weights := kernel.Active[T](), weightsOf[T](link.Index)
	picks := t.picks
	for _, size := range t.sizes {
		p.block(k, dst, src, weights, picks[size.cols:][:size.rows], picks[:size.cols], transposed)
		picks = picks[size.cols+size.rows:]
	}
}

func (p *Patcher[T]) block(k *kernel.Set[T], dst, src, weights []T, rows, cols []kernel.Pick, transposed bool) {
	if transposed {
		rows, cols = cols, rows
	}
	if p.Offsets != nil {
		k.MulTwofold(dst, src, weights, rows, cols, p.Width)
	} else {
		k.MulPicked(dst, src, weights, rows, cols, p.Width)
	}
	p.Work += int64(len(rows) * len(cols) * p.Width)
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
