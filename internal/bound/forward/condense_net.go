package forward

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A condensedNet is the result of a [Condenser] in the making. Each symbol is a linear neuron of it, which tells where
// an input lies in its range, or a ReLU between its parallel lines. So the net loses nothing by those lines.
type condensedNet struct {
	r       *layered.Region
	symbols int
	tiles   [][]int32 // the neurons of the symbols in each
}

func (c *condensedNet) addNeuron(node, index int, bias, slack, lo, hi float64) {
	r := c.r
	r.Origin = append(r.Origin, graph.Neuron{Node: int32(node), Index: int32(index)})
	r.Bias, r.Slack = append(r.Bias, bias), append(r.Slack, slack)
	r.Lo, r.Hi = append(r.Lo, lo), append(r.Hi, hi)
}

// addSymbol adds the neuron of a symbol that has the weight gap in a form: its terms, less offset and within slack,
// over gap. The caller divides the terms.
func (c *condensedNet) addSymbol(node, index int, offset, slack, gap float64) {
	slack = (slack+roundoff.Ops1*math.Abs(offset))/gap*(1+roundoff.Ops4) + roundoff.Tiny
	c.addNeuron(node, index, -offset/gap, slack, -1, 1)
}

// pushSymbols makes a layer of the last so many neurons, which are symbols.
func (c *condensedNet) pushSymbols(count int, m linear.Map) {
	l := c.r.Push(layered.Layer{Size: count, Terms: []layered.Term{{Matrix: m}}, Radius: roundoff.Ops2})
	neurons := make([]int32, count)
	for i := range neurons {
		neurons[i] = int32(l.Start + i)
	}
	c.tiles = slices.AppendSeq(c.tiles, slices.Chunk(neurons, kernel.TwofoldLanes))
	c.symbols += count
}

// addInputs starts the net with some inputs, whose errors in v are about to become symbols.
func (c *condensedNet) addInputs(v *nodeForms, moving []int, lo, hi []float64) {
	c.r = &layered.Region{Net: new(layered.Net)}
	inputs := slices.Sorted(slices.Values(moving))
	for _, i := range inputs {
		c.addNeuron(0, i, 0, 0, lo[i], hi[i])
	}
	c.r.Push(layered.Layer{Size: len(inputs)})
	m := new(linear.Sparse)
	for row, i := range moving {
		v.err[i] = max(v.err[i], negligibleError) // whose reciprocal is finite
		col, _ := slices.BinarySearch(inputs, i)
		m.AddEntry(row, col, 1/v.err[i])
		c.addSymbol(0, i, v.centre.High[i], 0, v.err[i])
	}
	c.pushSymbols(len(moving), m)
}

// addSums adds a neuron for each of some entries of a node, and returns their weights on the symbols. An entry may
// be listed more than once.
func (c *condensedNet) addSums(v *nodeForms, node int, entries []int) linear.Map {
	rows, rowsOf := make([]int32, len(entries)), map[int32][]int{}
	listed := make([]bool, len(v.err))
	for row, i := range entries {
		rows[row], listed[i] = int32(row), true
		rowsOf[int32(i)] = append(rowsOf[int32(i)], row)
		lo, hi := v.bounds(i)
		c.addNeuron(node, i, v.centre.High[i], loose.Margin(v.fit(i)), lo, hi)
	}
	m, first := new(linear.Sparse), 0
	weights := m.AddBlank(rows, slices.Concat(c.tiles...))
	clear(weights)
	for n, t := range v.tiles {
		lanes := len(c.tiles[n])
		for at, i := range t.Rows {
			if i == linear.Dropped || !listed[i] {
				continue
			}
			for _, row := range rowsOf[i] {
				copy(weights[row*c.symbols+first:], t.row(at)[:lanes])
			}
		}
		first += lanes
	}
	return m
}

// addReLUs adds the unstable entries of a ReLU node, given the forms of its argument: a layer of each ReLU and a copy
// of its argument, and a layer of their symbols.
func (c *condensedNet) addReLUs(v *nodeForms, node int, unstable []int) {
	n := len(unstable)
	if n == 0 {
		return
	}
	terms := []layered.Term{{Matrix: c.addSums(v, node, slices.Concat(unstable, unstable))}}
	start := c.r.Push(layered.Layer{Size: 2 * n, Free: n, Func: relax.ReLU{}, Terms: terms}).Start
	m := new(linear.Sparse)
	for row, i := range unstable {
		slope, offset, passed := v.line(i)
		m.AddEntry(row, start+row, 1/passed.Err)
		m.AddEntry(row, start+n+row, -slope/passed.Err)
		// The form that goes on is slope·z + offset only to within the error of z, and its own rounding.
		c.addSymbol(node, i, offset, loose.Margin(Fit{slope*v.err[i] + loose.Underflow, passed.Size}), passed.Err)
	}
	c.pushSymbols(n, m)
}

// finish adds all entries of a node of g, and then the layers of the later nodes, which read no earlier one.
func (c *condensedNet) finish(v *nodeForms, g *graph.Graph, node int) *layered.Fresh {
	entries := make([]int, len(v.err))
	for i := range entries {
		entries[i] = i
	}
	terms := []layered.Term{{Matrix: c.addSums(v, node, entries)}}
	start := c.r.Push(layered.Layer{Size: len(entries), Terms: terms}).Start
	if node < len(g.Nodes)-1 {
		c.attach(layered.Compile(g.From(node)), node, start)
	}
	c.r.SetRounding()
	return layered.Unsealed(c.r)
}

// attach adds the layers of a net whose inputs are the neurons from start on, and whose nodes count from a first one.
func (c *condensedNet) attach(tail *layered.Net, first, start int) {
	for _, l := range tail.Layers[1:] {
		for j := l.Start; j < l.End(); j++ {
			at := tail.Origin[j]
			c.addNeuron(first+int(at.Node), int(at.Index), tail.Bias[j], tail.Slack[j], math.Inf(-1), math.Inf(1))
		}
		l.Terms = slices.Clone(l.Terms)
		for i := range l.Terms {
			l.Terms[i].From += start
		}
		c.r.Push(l)
	}
}
