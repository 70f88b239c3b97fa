package attack

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A ripple holds a net at one point, and follows a change of one input only as far as it reaches. Stairs swallow most
// small changes, so in a quantised net that costs far less than a pass.
type ripple struct {
	*layered.Net
	readers [][]fan // by neuron, in the order of the layers

	z, h    []float64 // by neuron: its sum, and what it passes on
	shifts  []float64 // of z, by the change that is being tried
	marked  []bool    // by neuron: it is in reached
	reached [][]int32 // by layer
}

// A fan is the weights of one layer on one neuron.
type fan struct {
	layer int
	edges []edge
}

type edge struct {
	to     int32
	weight float32
}

// load makes n the net to run.
func (p *ripple) load(n *layered.Net) {
	if p.Net == n {
		return
	}
	*p = ripple{Net: n, readers: make([][]fan, n.Size()), reached: make([][]int32, len(n.Layers))}
	for k := range n.Layers {
		l := &n.Layers[k]
		for row, w := range l.Weights {
			if w.Value == 0 {
				continue
			}
			fans := p.readers[w.Neuron]
			if len(fans) == 0 || fans[len(fans)-1].layer != k {
				fans = append(fans, fan{layer: k})
				p.readers[w.Neuron] = fans
			}
			last := &fans[len(fans)-1]
			last.edges = append(last.edges, edge{int32(l.Start + row), float32(w.Value)})
		}
	}
	p.h, p.shifts = make([]float64, n.Size()), make([]float64, n.Size())
	p.marked = make([]bool, n.Size())
}

// evaluate runs the whole net on x.
func (p *ripple) evaluate(x []float64) {
	p.z = append(p.z[:0], p.Bias...)
	copy(p.z, x)
	for k := range p.Layers {
		l := &p.Layers[k]
		for j := l.Start; j < l.End(); j++ {
			h, _ := passOn(l, j, p.z[j])
			p.h[j] = h
			for i := 0; i < len(p.readers[j]) && h != 0; i++ {
				for _, e := range p.readers[j][i].edges {
					p.z[e.to] += h * float64(e.weight)
				}
			}
		}
	}
}

// passOn returns what neuron j of l passes on for a sum, and its slope there.
func passOn(l *layered.Layer, j int, z float64) (value, slope float64) {
	if j < l.Start+l.Free {
		return l.Func.Eval(z)
	}
	return z, 1
}

// differentiate sets, for each neuron up to layer depth, the gradient of an output in what that neuron passes straight
// to the layers after depth. slopes is scratch.
func (p *ripple) differentiate(row, depth int, tails, slopes []float64) (_, _ []float64) {
	tails, slopes = kernel.Zeros(tails, p.Size()), kernel.Zeros(slopes, p.Size())
	slopes[p.Output().Start+row] = 1
	for k := len(p.Layers) - 2; k >= 0; k-- {
		l := &p.Layers[k]
		for j := l.Start; j < l.End(); j++ {
			_, slope := passOn(l, j, p.z[j])
			if slope == 0 && k > depth {
				continue
			}
			sum := 0.0
			for _, f := range p.readers[j] {
				for i := 0; i < len(f.edges) && f.layer > depth; i++ {
					sum += float64(f.edges[i].weight) * slopes[f.edges[i].to]
				}
			}
			if k > depth {
				slopes[j] = slope * sum
			} else {
				tails[j] = sum
			}
		}
	}
	return tails, slopes
}

// try follows a shift of one input as far as layer last, and returns the change in Σ tails·h. It must be followed by
// keep or drop.
func (p *ripple) try(input int, shift float64, last int, tails []float64) (change float64) {
	p.shifts[input] = shift
	p.reached[0] = append(p.reached[0], int32(input))
	for k := 0; k <= last; k++ {
		l := &p.Layers[k]
		stairs, isStairs := l.Func.(relax.Stairs)
		for _, j := range p.reached[k] {
			h := p.z[j] + p.shifts[j]
			if isStairs && int(j) < l.Start+l.Free {
				h = stairs.Value(h)
			} else {
				h, _ = passOn(l, int(j), h)
			}
			if by := h - p.h[j]; by != 0 {
				change += tails[j] * by
				p.spread(j, by, last)
			}
		}
	}
	return change
}

// spread passes a change of neuron j on to its readers, up to layer last.
func (p *ripple) spread(j int32, by float64, last int) {
	shifts, marked := p.shifts, p.marked
	for _, f := range p.readers[j] {
		if f.layer > last {
			return
		}
		reached := p.reached[f.layer]
		for _, e := range f.edges {
			shifts[e.to] += by * float64(e.weight)
			if !marked[e.to] {
				marked[e.to] = true
				reached = append(reached, e.to)
			}
		}
		p.reached[f.layer] = reached
	}
}

// finestMargin is far above the drift of sums that are updated many times. Quantised outputs tie often, and a tie
// must come out as zero.
const finestMargin = 0x1p-30

// worst returns the largest of some outputs after the change that is being tried, and its row.
func (p *ripple) worst(rows []int) (value float64, row int) {
	for i, r := range rows {
		j := p.Output().Start + r
		if v := p.z[j] + p.shifts[j]; i == 0 || !(v <= value) {
			value, row = v, r
		}
	}
	return math.Round(value/finestMargin) * finestMargin, row
}

// grazes reports whether that change brings the argument of some stairs within a distance of a step.
func (p *ripple) grazes(distance float64) bool {
	for k, reached := range p.reached {
		l := &p.Layers[k]
		stairs, isStairs := l.Func.(relax.Stairs)
		if !isStairs || stairs.Grain != 0 {
			continue
		}
		for _, j := range reached {
			z := p.z[j] + p.shifts[j]
			if int(j) < l.Start+l.Free && stairs.Value(z-distance) != stairs.Value(z+distance) {
				return true
			}
		}
	}
	return false
}

// keep makes the change that was tried. The layers that it was not followed to are out of date from then on.
func (p *ripple) keep() {
	for k, reached := range p.reached {
		for _, j := range reached {
			p.z[j] += p.shifts[j]
			p.h[j], _ = passOn(&p.Layers[k], int(j), p.z[j])
		}
	}
	p.drop()
}

// drop forgets the change that was tried.
func (p *ripple) drop() {
	for k, reached := range p.reached {
		for _, j := range reached {
			p.shifts[j], p.marked[j] = 0, false
		}
		p.reached[k] = reached[:0]
	}
}
