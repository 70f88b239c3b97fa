package forward

import (
	"context"
	"math"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// sum finds the forms of node k, which is linear. It reports false past a limit, or if ctx ends.
func (p *condensation) sum(ctx context.Context, k int) bool {
	n := &p.g.Nodes[k]
	v, sizes := p.newForms(n.Size), p.zeros(n.Size)
	defer p.recycle(sizes)
	p.values[k] = v
	maps := make([]linear.Map, len(n.Terms))
	longest := 1 // the bias is a term
	for i, t := range n.Terms {
		maps[i] = t.Map(n.Size)
		longest += linear.LongestSum(maps[i])
		p.measure(v, sizes, maps[i], p.values[t.From])
		if ctx.Err() != nil {
			return false
		}
	}
	v.trace = p.startTrace(k)
	p.followTrace(k, v)
	if !p.allow(n, v, sizes, longest) {
		return false
	}
	if n.Contest {
		p.cancelLosers(n, v)
	}
	for i, size := range sizes {
		v.centre.High[i] = kernel.TwofoldOffset * size
	}
	for i, bias := range n.Bias {
		v.centre.High[i], v.centre.Low[i] = kernel.AddTwofold(v.centre.High[i], 0, 1, bias, 0)
	}
	for i, t := range n.Terms {
		p.multiplier.AddTwofold(v.centre, maps[i], p.values[t.From].centre)
	}
	for i, size := range sizes {
		offset := kernel.TwofoldOffset * size
		v.centre.High[i], v.centre.Low[i] = kernel.EndTwofold(v.centre.High[i], v.centre.Low[i], offset)
	}
	return p.carry(ctx, k, maps)
}

// measure adds the magnitudes of one term: those of its centres to sizes, and the others to the forms v.
func (p *condensation) measure(v *nodeForms, sizes []float64, m linear.Map, from *nodeForms) {
	centres := p.zeros(len(from.err))
	for i, high := range from.centre.High {
		centres[i] = math.Abs(high)
	}
	p.multiplier.AddAbs(sizes, m, centres)
	p.multiplier.AddAbs(v.spread, m, from.spread)
	p.multiplier.AddAbs(v.err, m, from.err)
	p.recycle(centres)
}

// allow completes the sums of magnitudes of node n, of at most so many terms each, and adds to its errors all that
// its own sums will lose. It reports false if a value is too large.
func (p *condensation) allow(n *graph.Node, v *nodeForms, sizes []float64, longest int) bool {
	up := 1 + float64(longest+8)*roundoff.Ops1
	twofold, symbols := kernel.TwofoldError(longest), float64(p.net.symbols)
	for i := range sizes {
		size, blur := sizes[i], 0.0
		if n.Bias != nil {
			size += math.Abs(n.Bias[i])
		}
		if n.BiasRadius != nil {
			blur = n.BiasRadius[i]
		}
		size = size*up + roundoff.Underflow
		spread := v.spread[i]*up + roundoff.Underflow
		rounding := twofold*(size+symbols*spread) + roundoff.Underflow
		own := rounding + n.Radius*(size+spread+v.err[i]) + blur
		if v.trace != nil {
			v.trace.rest[i] = (v.trace.rest[i] + own) * up
		}
		err := (v.err[i] + own) * up
		if !(size+spread+err < Largest) {
			return false
		}
		sizes[i], v.spread[i], v.err[i] = size, spread, err
	}
	return true
}

// cancelLosers takes out of the errors of a contest those of the entries that have lost it. Each was counted twice,
// where it cancels.
func (p *condensation) cancelLosers(n *graph.Node, v *nodeForms) {
	picks, gains := n.Terms[0], n.Terms[1]
	picked, lost := p.zeros(n.Size), p.zeros(n.Size)
	p.multiplier.AddAbs(picked, picks.Matrix, p.values[picks.From].err)
	p.multiplier.AddAbs(lost, gains.Matrix, p.values[gains.From].on)
	for i := range v.err {
		v.err[i] = (v.err[i] - 2*lost[i]*picked[i]) * (1 + roundoff.Ops2)
	}
	p.recycle(picked, lost)
}

// carry finds the weights of the symbols in node k, whose spreads are so far those of intervals, and narrows those.
func (p *condensation) carry(ctx context.Context, k int, maps []linear.Map) bool {
	n, v := &p.g.Nodes[k], p.values[k]
	links, neurons := make([]linear.Link, len(maps)), n.Size
	for i, t := range n.Terms {
		from := p.values[t.From]
		links[i] = linear.Link{Index: linear.NewIndex(maps[i], n.Size), Col: neurons, Start: neurons}
		neurons += len(from.err)
		links[i].End = neurons
		links[i].FindReaders()
	}
	wanted, offsets := make([]bool, n.Size), p.zeros(n.Size)
	defer p.recycle(offsets)
	for i, spread := range v.spread {
		_, hi := v.bounds(i)
		wanted[i], offsets[i] = hi > 0 || !p.gated[k], kernel.TwofoldOffset*spread
	}
	v.tiles = make([]twofoldTile, len(p.net.tiles))
	workers := p.workers[:max(min(len(p.workers), len(v.tiles)), 1)]
	for i := range workers {
		w := &workers[i]
		w.Fit(neurons)
		w.Width, w.Offsets = twofoldWidth, offsets
		w.spreads = p.zeros(n.Size)
		defer p.recycle(w.spreads)
	}
	var stopped atomic.Bool
	parallel.For(len(workers), len(v.tiles), func(worker, i int) {
		if stopped.Load() || ctx.Err() != nil || !p.carryTile(&workers[worker], k, i, links, wanted) {
			stopped.Store(true)
		}
	})
	up := 1 + float64(p.net.symbols+len(workers)+2)*roundoff.Ops1
	for i, is := range wanted {
		if !is { // the ReLU will find it off by the same bounds
			continue
		}
		spread := 0.0
		for w := range workers {
			spread += workers[w].spreads[i]
		}
		v.spread[i] = spread * up
	}
	return !stopped.Load()
}

// carryTile is carry for one tile. It reports false if the memory runs out.
func (p *condensation) carryTile(w *patchWorker, k, tile int, links []linear.Link, wanted []bool) bool {
	own := &p.values[k].tiles[tile]
	w.sources = w.sources[:0]
	for _, t := range p.g.Nodes[k].Terms {
		source := new(linear.Patch[float64])
		if from := p.values[t.From].tiles; tile < len(from) {
			source = &from[tile].Patch
		}
		w.sources = append(w.sources, source)
	}
	room := func(n int) (cells []float64) {
		cells, own.slab = p.pool.get(n, false)
		return cells
	}
	if !w.Forward(&own.Patch, links, w.sources, wanted, room) {
		return false
	}
	for i, row := range own.Rows {
		cells, offset, spread := own.row(i), w.Offsets[row], 0.0
		for lane := range kernel.TwofoldLanes {
			high, low := kernel.EndTwofold(cells[lane], cells[kernel.TwofoldLanes+lane], offset)
			cells[lane], cells[kernel.TwofoldLanes+lane] = high, low
			spread += math.Abs(high)
		}
		w.spreads[row] += spread
	}
	return true
}
