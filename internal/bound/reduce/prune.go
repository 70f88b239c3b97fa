// Package reduce makes a smaller region from a larger one, with the same outputs to within its slack.
//
//   - A [Pruner] deletes the neurons that are constant or feed nothing.
//   - A [Folder] also substitutes those that are linear, which leaves dense layers.
//   - [Thin] substitutes them in a sparse net, which stays sparse, and merges twin ReLUs.
package reduce

import (
	"iter"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// A Pruner cuts regions down. Its zero value is ready, for one goroutine.
type Pruner struct {
	from    *layered.Region
	place   []int32   // each neuron's number in the result, or one of the marks below
	centre  []float64 // of a constant neuron
	radius  []float64
	kept    []int32 // positions in the current block's columns
	indices []int32
	// These are of the current block's columns, and zero where one is not constant.
	centres, errs, sizes []float64
	// live has, for each layer and term, the blocks with a row that stays.
	live [][]linear.View
	// spare has the matrices of recycled cones, with the next one to use last.
	spare []*linear.Sparse
}

// Marks in Pruner.place.
const (
	unread   = -1 - iota // no target depends on it
	needed               // awaits its number
	constant             // goes into the biases of its readers
	zero                 // a constant that adds nothing
)

// Prune returns r without its constant neurons and those that feed no output.
func (x *Pruner) Prune(r *layered.Region) *layered.Pruned {
	return x.cut(r, len(r.Layers)-1, outputs(r), r.Firm)
}

// outputs lists those of r.
func outputs(r *layered.Region) []int {
	neurons := make([]int, r.Output().Size)
	for i := range neurons {
		neurons[i] = r.Output().Start + i
	}
	return neurons
}

// Cone returns the cone of some neurons of layer k: a region whose outputs are their z, in the
// order given, and which holds only what they depend on. In a convolutional network that is their
// receptive field. Only unstable neurons stay free. Layers 1 to k must be sealed.
func (x *Pruner) Cone(r *layered.Region, k int, targets []int) *layered.Pruned {
	return x.cut(r, k, targets, nil)
}

// cut is Cone, and also carries over the firm part of the slack, unless that is nil.
func (x *Pruner) cut(r *layered.Region, k int, targets []int, firm []float64) *layered.Pruned {
	r.MustBeSealed(k)
	x.from = r
	count := x.mark(k, targets)
	out := r.Blank(k+1, count)
	add := func(j int) {
		x.place[j] = int32(len(out.Lo))
		out.Adopt(r, j, r.Bias[j], r.Slack[j])
		if firm != nil {
			out.Firm = append(out.Firm, firm[j])
		}
	}
	for i := range k {
		l, start := &r.Layers[i], len(out.Lo)
		if l.Free > 0 {
			for j := range x.neighbours(i) {
				if r.State(l, j) == layered.Unstable {
					add(j)
				}
			}
		}
		free := len(out.Lo) - start
		for j := range x.neighbours(i) {
			add(j)
		}
		if size := len(out.Lo) - start; size > 0 || i == 0 {
			x.connect(out, out.Push(layered.Layer{Size: size, Free: free, Func: l.Func}), i)
		}
	}
	for _, j := range targets {
		add(j)
	}
	x.connect(out, out.Push(layered.Layer{Size: len(targets)}), k)
	return &layered.Pruned{Region: out}
}

// Recycle lets later results use the storage of an earlier one, which nothing may read any more. Copying
// weights into fresh memory costs more than a pass through them.
func (x *Pruner) Recycle(cone *layered.Pruned) {
	for _, l := range slices.Backward(cone.Layers) {
		for _, t := range slices.Backward(l.Terms) {
			x.spare = append(x.spare, t.Matrix.(*linear.Sparse))
		}
	}
}

// matrix returns an empty matrix that is recycled, or has room for what stays of a term.
func (x *Pruner) matrix(live linear.Map) *linear.Sparse {
	if last := len(x.spare) - 1; last >= 0 {
		m := x.spare[last]
		x.spare = x.spare[:last]
		m.Reset()
		return m
	}
	m := new(linear.Sparse)
	m.GrowFor(live)
	return m
}

// neighbours is [layered.Layer.Neighbours] for the neurons of layer k that await their numbers.
func (x *Pruner) neighbours(k int) iter.Seq[int] {
	return func(yield func(int) bool) {
		l := &x.from.Layers[k]
		for j := range l.NeighboursIn(func(term int) linear.Map { return &x.live[k][term] }) {
			if x.place[j] == needed && !yield(j) {
				return
			}
		}
	}
}

// mark walks down from the targets, and returns how many neurons they need, themselves included.
func (x *Pruner) mark(k int, targets []int) int {
	r, count := x.from, len(targets)
	n := r.Layers[k].End()
	x.place = memory.Grow(x.place[:0], n)[:n]
	x.centre, x.radius = kernel.Resize(x.centre, n), kernel.Resize(x.radius, n)
	for j := range x.place {
		x.place[j] = unread
	}
	for _, j := range targets {
		x.place[j] = needed
	}
	x.live = slices.Grow(x.live[:0], k+1)[:k+1]
	for i := k; i >= 0; i-- {
		l := &r.Layers[i]
		for j := l.Start; j < l.End() && i < k; j++ {
			if x.place[j] == needed && x.classify(l, j) {
				count++
			}
		}
		x.live[i] = slices.Grow(x.live[i][:0], len(l.Terms))[:len(l.Terms)]
		for n, t := range l.Terms {
			linear.Select(&x.live[i][n], t.Matrix, x.place[l.Start:], needed)
			linear.MarkColumns(&x.live[i][n], x.place[t.From:], needed)
		}
	}
	return count
}

// classify reports whether a neuron that is read must stay, and otherwise records its value.
func (x *Pruner) classify(l *layered.Layer, j int) bool {
	if x.from.State(l, j) != layered.Constant {
		return true
	}
	x.place[j] = constant
	x.centre[j], x.radius[j] = roundoff.Ball(x.from.Range(l, j))
	if x.centre[j] == 0 && x.radius[j] == 0 {
		x.place[j] = zero
	}
	return false
}

// connect gives layer to of out what is left of the terms of layer k. Columns count from neuron 0.
func (x *Pruner) connect(out *layered.Region, to *layered.Layer, k int) {
	l := &x.from.Layers[k]
	if out.Firm != nil {
		to.Radius = l.Radius
	}
	for n, t := range l.Terms {
		m, shared := x.matrix(&x.live[k][n]), map[linear.Key]int32{}
		for b := range linear.Blocks(&x.live[k][n]) {
			x.copyBlock(out, to, l, t.From, b, m, shared)
		}
		if m.Len() > 0 {
			to.Terms = append(to.Terms, layered.Term{Matrix: m})
		} else {
			x.spare = append(x.spare, m)
		}
	}
}

// copyBlock appends to m the rows and columns of b that stay. Blocks that stay whole keep sharing
// their weights, through shared.
func (x *Pruner) copyBlock(out *layered.Region, to, l *layered.Layer, from int, b linear.Block, m *linear.Sparse,
	shared map[linear.Key]int32) {
	rows, cols := b.Rows, b.Cols
	rowPlace, colPlace := x.place[l.Start:], x.place[from:]
	x.indices, x.kept = x.indices[:0], x.kept[:0]
	for _, row := range rows {
		if at := rowPlace[row]; at >= 0 {
			x.indices = append(x.indices, at-int32(to.Start))
		}
	}
	height, constants := len(x.indices), false
	for c, col := range cols {
		switch at := colPlace[col]; at {
		case zero:
		case constant:
			constants = true
		default:
			x.indices, x.kept = append(x.indices, at), append(x.kept, int32(c))
		}
	}
	if constants {
		x.absorb(out, to, rowPlace, rows, cols, b.Weights, from)
	}
	if len(x.kept) == 0 {
		return
	}
	keptRows, keptCols := x.indices[:height], x.indices[height:]
	if height == len(rows) && len(x.kept) == len(cols) && len(b.Weights) >= worthSharing {
		offset, known := shared[b.Key()]
		if !known {
			offset = m.AddWeights(b.Weights...)
			shared[b.Key()] = offset
		}
		m.AddShared(keptRows, keptCols, offset)
		return
	}
	dst := m.AddBlank(keptRows, keptCols)
	for r, row := range rows {
		if rowPlace[row] >= 0 {
			pick(dst, b.Row(r), x.kept)
			dst = dst[len(x.kept):]
		}
	}
}

// worthSharing is the number of weights from which copying a block costs more than looking it up.
const worthSharing = 16

// pick sets dst to the entries of src at some positions, which increase.
func pick(dst, src []float64, positions []int32) {
	if len(positions) == len(src) {
		copy(dst, src)
		return
	}
	dst = dst[:len(positions)]
	for i, at := range positions {
		dst[i] = src[at]
	}
}

// absorb moves the constant neurons among the columns of a block, which count from a neuron, into the biases.
func (x *Pruner) absorb(out *layered.Region, to *layered.Layer, rowPlace, rows, cols []int32, w []float64, from int) {
	k, relative := kernel.Active[float64](), float64(len(cols)+4)*roundoff.Ops1
	x.centres, x.errs = kernel.Zeros(x.centres, len(cols)), kernel.Zeros(x.errs, len(cols))
	for c, col := range cols {
		if j := from + int(col); x.place[j] == constant {
			x.centres[c], x.errs[c] = x.centre[j], x.radius[j]+relative*math.Abs(x.centre[j])+roundoff.Underflow
		}
	}
	if out.Firm != nil {
		x.sizes = kernel.Resize(x.sizes, len(cols))
		for c, centre := range x.centres {
			x.sizes[c] = math.Abs(centre) + x.errs[c]
		}
	}
	for r, row := range rows {
		if at := rowPlace[row]; at >= 0 {
			w := w[r*len(cols):][:len(cols)]
			out.Bias[at] += k.Dot(w, x.centres)
			rounding := k.DotAbs(w, x.errs) + math.Abs(out.Bias[at])*roundoff.Ops1 + roundoff.Underflow
			out.Slack[at] = (out.Slack[at] + rounding) * (1 + relative)
			if out.Firm != nil {
				out.Firm[at] = (out.Firm[at] + rounding + to.Radius*k.DotAbs(w, x.sizes)) * (1 + 2*relative)
			}
		}
	}
}
