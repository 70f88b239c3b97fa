package forward

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/progress"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A Condenser turns a vast graph, in which few inputs move, into a small net of its unstable ReLUs.
//
// It carries a zonotope through the graph, in patches, and holds only the nodes that are still to be read. Errors
// pass through the magnitudes of the weights, which multiplies them by 10²³ in VGG16, and no layer there is narrow
// enough to give them symbols. So its forms are in the twofold numbers of package kernel.
type Condenser struct {
	Threads int
	Memory  int64 // the most bytes for the weights of the symbols
	Symbols int   // the most that there may be
	// Pins, if set, may tell more exactly where a pinned input lies: within radius of its lower end plus offset.
	Pins func(input int) (offset, radius float64, ok bool)
}

// Condenses reports whether a [Condenser] takes g: its only functions are ReLUs, and its output is a sum.
func Condenses(g *graph.Graph) bool {
	return g.Output().Kind == graph.Linear && !slices.ContainsFunc(g.Nodes, func(n graph.Node) bool {
		return n.Kind == graph.Product || n.Kind == graph.Function && n.Func != relax.ReLU{}
	})
}

// Condense returns a region with the outputs of g on a box, to within its slack. Its inputs are those that move.
// It returns nil unless it takes g, past a limit, if the errors swamp the values, or if ctx ends.
func (c Condenser) Condense(ctx context.Context, g *graph.Graph, lo, hi []float64) *layered.Fresh {
	if !Condenses(g) {
		return nil
	}
	p := newCondensation(c, g)
	p.enter(lo, hi)
	for k := 1; k < len(g.Nodes); k++ {
		progress.Report(ctx, "condensing layers", k-1, len(g.Nodes)-1)
		var ok bool
		switch {
		case p.readers[k] == 0:
			continue
		case g.Nodes[k].Kind == graph.Linear:
			ok = p.sum(ctx, k)
		default:
			ok = p.rectify(k)
		}
		if !ok || ctx.Err() != nil {
			return nil
		}
		for _, from := range g.Nodes[k].Reads() {
			p.release(from)
		}
		if p.endsAt(k) {
			return p.net.finish(p.values[k], g, k)
		}
	}
	return nil
}

// Shares of the values that the errors may reach.
const (
	handOverShare = 1e-5 // before the pass looks for a node at which to end
	swampShare    = 0.01 // in the argument of a ReLU, before it gives up
)

// errorShare returns the sum of the errors over that of the sizes.
func (v *nodeForms) errorShare() float64 {
	errs, sizes := 0.0, negligibleError
	for i := range v.err {
		fit := v.fit(i)
		errs += fit.Err
		sizes += fit.Size
	}
	return errs / sizes
}

// endsAt reports whether node k is the last to be condensed. Once the errors are about to matter, that is the first
// node that no connection skips. The later nodes then stay as they are, and backward passes let those errors cancel.
func (p *condensation) endsAt(k int) bool {
	if k == len(p.g.Nodes)-1 {
		return true
	}
	skipped := slices.ContainsFunc(p.values[:k], func(v *nodeForms) bool { return v != nil })
	fits := 8*int64(p.g.Nodes[k].Size)*int64(p.net.symbols) <= p.Memory
	return !skipped && fits && !p.gated[k] && p.values[k].errorShare() > handOverShare
}

// A condensation is one pass of a [Condenser].
type condensation struct {
	Condenser
	g       *graph.Graph
	values  []*nodeForms // of the nodes that are still to be read
	readers []int        // by node: the reads that are still to come
	gated   []bool       // by node: only a ReLU reads it
	net     condensedNet

	pool       cellPool
	spare      [][]float64
	multiplier linear.Multiplier
	workers    []patchWorker
}

// nodeForms has a form for each entry of a node. The entry is within err of its centre plus its weights on the
// symbols, which range over [−1, 1].
type nodeForms struct {
	centre linear.Twofold
	err    []float64
	spread []float64     // at least the sum of the magnitudes of the weights' high words
	tiles  []twofoldTile // those of later symbols are left out
	trace  *trace        // of err, in a linear node; nil for none
	on     []float64     // of a ReLU: 1 where it passes its argument on, and otherwise 0
}

// A twofoldTile has the weights of up to [kernel.TwofoldLanes] symbols.
type twofoldTile struct {
	linear.Patch[float64]
	slab *slab
}

const twofoldWidth = 2 * kernel.TwofoldLanes

func (t *twofoldTile) row(i int) *[twofoldWidth]float64 {
	return (*[twofoldWidth]float64)(t.Cells[i*twofoldWidth:])
}

func newCondensation(c Condenser, g *graph.Graph) *condensation {
	c.Threads = max(c.Threads, 1)
	n := len(g.Nodes)
	p := &condensation{Condenser: c, g: g, values: make([]*nodeForms, n)}
	p.readers, p.gated = make([]int, n), make([]bool, n)
	p.pool.limit, p.multiplier.Threads = c.Memory/8, c.Threads
	p.workers = make([]patchWorker, c.Threads)
	p.readers[n-1] = 1
	for k := n - 1; k > 0; k-- {
		if p.readers[k] == 0 {
			continue
		}
		for _, from := range g.Nodes[k].Reads() {
			p.readers[from]++
			p.gated[from] = p.readers[from] == 1 && g.Nodes[k].Kind == graph.Function
		}
	}
	return p
}

// zeros returns a vector, in storage that an earlier node is done with if there is any.
func (p *condensation) zeros(n int) []float64 {
	i := slices.IndexFunc(p.spare, func(v []float64) bool { return cap(v) >= n })
	if i < 0 {
		return kernel.Resize[float64](nil, n)
	}
	v := p.spare[i][:n]
	p.spare = slices.Delete(p.spare, i, i+1)
	clear(v)
	return v
}

func (p *condensation) recycle(vectors ...[]float64) {
	for _, v := range vectors {
		if v != nil {
			p.spare = append(p.spare, v)
		}
	}
}

func (p *condensation) newForms(n int) *nodeForms {
	return &nodeForms{centre: linear.Twofold{High: p.zeros(n), Low: p.zeros(n)}, err: p.zeros(n), spread: p.zeros(n)}
}

// release counts a read of node k, and frees its forms after the last.
func (p *condensation) release(k int) {
	p.readers[k]--
	v := p.values[k]
	if p.readers[k] > 0 || v == nil {
		return
	}
	p.recycle(v.centre.High, v.centre.Low, v.err, v.spread, v.on)
	for _, t := range v.tiles {
		p.pool.put(t.slab)
	}
	p.values[k] = nil
}

// take returns the forms of node k for its reader to change.
func (p *condensation) take(k int) *nodeForms {
	from := p.values[k]
	if p.readers[k] == 1 {
		p.values[k] = nil
		return from
	}
	v := p.newForms(len(from.err))
	copy(v.centre.High, from.centre.High)
	copy(v.centre.Low, from.centre.Low)
	copy(v.err, from.err)
	copy(v.spread, from.spread)
	v.tiles = make([]twofoldTile, len(from.tiles))
	for i, t := range from.tiles {
		own := &v.tiles[i]
		own.Rows = slices.Clone(t.Rows)
		own.Cells, own.slab = p.pool.get(len(t.Cells), true) // the next sum answers for any excess
		copy(own.Cells, t.Cells)
	}
	return v
}

// enter gives the inputs their forms.
func (p *condensation) enter(lo, hi []float64) {
	v := p.newForms(len(lo))
	p.values[0] = v
	var moving []int
	for i := range lo {
		v.centre.High[i], v.err[i] = roundoff.Ball(lo[i], hi[i])
		if !layered.Pinned(lo[i], hi[i]) {
			moving = append(moving, i)
			continue
		}
		if lo[i] == hi[i] || p.Pins == nil {
			continue
		}
		offset, radius, ok := p.Pins(i)
		if ok && radius < v.err[i] && math.Abs(offset) <= hi[i]-lo[i] {
			v.centre.High[i], v.centre.Low[i] = kernel.EndTwofold(lo[i], offset, 0)
			v.err[i] = radius
		}
	}
	p.sortByReaders(moving, 0)
	p.net.addInputs(v, moving, lo, hi)
	p.addSymbols(v, moving)
}

// sortByReaders puts some entries of node k in the order of the first blocks that read them, as in the image.
func (p *condensation) sortByReaders(entries []int, k int) {
	if len(entries) <= kernel.TwofoldLanes {
		return
	}
	var m linear.Map
	for _, n := range p.g.Nodes[k+1:] {
		i := slices.IndexFunc(n.Terms, func(t graph.Term) bool { return t.From == k && t.Matrix != nil })
		if i >= 0 {
			m = n.Terms[i].Matrix
			break
		}
	}
	if m == nil {
		return
	}
	ranks := slices.Repeat([]int32{math.MaxInt32}, p.g.Nodes[k].Size)
	linear.RankColumns(m, ranks)
	slices.SortStableFunc(entries, func(a, b int) int { return int(ranks[a]) - int(ranks[b]) })
}

// addSymbols turns the errors of some entries into symbols, which the net has just been given.
func (p *condensation) addSymbols(v *nodeForms, entries []int) {
	if len(entries) == 0 {
		return
	}
	tiles := (len(entries) + kernel.TwofoldLanes - 1) / kernel.TwofoldLanes
	v.tiles = append(v.tiles, make([]twofoldTile, len(p.net.tiles)-tiles-len(v.tiles))...)
	for some := range slices.Chunk(entries, kernel.TwofoldLanes) {
		var t twofoldTile
		t.Cells, t.slab = p.pool.get(len(some)*twofoldWidth, true)
		clear(t.Cells)
		for lane, i := range some {
			t.Rows = append(t.Rows, int32(i))
			t.row(lane)[lane] = v.err[i]
			v.spread[i] = (v.spread[i] + v.err[i]) * (1 + roundoff.Ops1)
			v.err[i] = 0
		}
		v.tiles = append(v.tiles, t)
	}
}

// loose is the rounding of whatever is done to a form in plain float64, which drops its low words.
var loose = Rounding{Relative: roundoff.Ops4, Underflow: roundoff.Underflow}

func (v *nodeForms) fit(i int) Fit { return Fit{v.err[i], math.Abs(v.centre.High[i]) + v.spread[i]} }

// bounds returns those of entry i.
func (v *nodeForms) bounds(i int) (lo, hi float64) {
	reach := v.spread[i] + loose.Margin(v.fit(i))
	return v.centre.High[i] - reach, v.centre.High[i] + reach
}

// rectify finds the forms of node k, which is a ReLU. It reports false past a limit.
func (p *condensation) rectify(k int) bool {
	v := p.take(p.g.Nodes[k].Args[0])
	p.values[k], v.trace = v, nil
	var unstable []int
	for i, err := range v.err {
		if lo, hi := v.bounds(i); lo < 0 && hi > 0 && v.spread[i] > err+negligibleError {
			unstable = append(unstable, i)
		}
	}
	if !(v.errorShare() <= swampShare) || p.net.symbols+len(unstable) > p.Symbols {
		return false
	}
	p.sortByReaders(unstable, k)
	p.net.addReLUs(v, k, unstable)

	slopes := p.zeros(len(v.err))
	for i := range slopes {
		slopes[i] = v.relax(i)
	}
	parallel.For(p.Threads, len(v.tiles), func(_, i int) { v.tiles[i].scale(slopes) })
	for i, slope := range slopes {
		slopes[i] = math.Floor(slope)
	}
	for _, i := range unstable {
		slopes[i] = 0
	}
	p.recycle(v.on)
	v.on = slopes
	p.addSymbols(v, unstable)
	return true
}

// line returns the parallel lines round the ReLU of entry i, which is unstable, as [Rounding.Relax] does.
func (v *nodeForms) line(i int) (slope, offset float64, passed Fit) {
	lo, hi := v.bounds(i)
	return loose.Relax(relax.ReLU{}, lo, hi, v.fit(i))
}

// relax sends all but the weights of entry i through a ReLU, and returns the factor on those.
func (v *nodeForms) relax(i int) (slope float64) {
	lo, hi := v.bounds(i)
	if lo >= 0 {
		return 1
	}
	var offset float64
	var passed Fit
	if hi > 0 {
		slope, offset, passed = v.line(i)
	}
	v.centre.High[i], v.centre.Low[i] = slope*v.centre.High[i]+offset, 0
	v.spread[i] *= slope * (1 + roundoff.Ops4)
	v.err[i] = passed.Err
	return slope
}

// scale multiplies each row of t by its neuron's slope.
func (t *twofoldTile) scale(slopes []float64) {
	for i, row := range t.Rows {
		switch {
		case row == linear.Dropped || slopes[row] == 1:
		case slopes[row] == 0:
			t.Rows[i] = linear.Dropped
		default:
			scale(t.row(i)[:kernel.TwofoldLanes], slopes[row])
			clear(t.row(i)[kernel.TwofoldLanes:])
		}
	}
}
