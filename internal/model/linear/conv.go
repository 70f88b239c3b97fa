package linear

import (
	"cmp"
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/network"
)

// A Conv is a convolution, or a transposed one, between flattened tensors of shape [batch, channels, ...].
// It has a block for each output position and group, but stores its kernel once, and its indices once
// for each way of meeting the border.
type Conv struct {
	op              network.Conv // for its geometry
	in, out         network.Shape
	inputs, outputs int // channels in a group
	groups          int // in all images of the batch
	inArea, outArea int

	// weights is laid out [output channel][slot][input channel], with a slot for each tap of the kernel. Taps
	// that are used together have adjacent slots, so a position away from the border is a single piece.
	weights []float64
	slots   []int32 // of each tap

	rows      []int32 // of the first block
	channels  []int32 // the columns of the first input position and group
	patterns  []pattern
	positions []position // those that read more than padding, in Z-order
	entries   int

	gangs      func() []gang
	magnitudes func() []float64 // of the weights
}

// A position is an output position, the first input position that it reads, and the index of its pattern.
type position struct{ out, in, pattern int32 }

// A pattern is the taps that some positions use: the others fall on padding, or between the inputs of a
// transposed convolution.
type pattern struct {
	taps    []int32
	offsets []int32 // of the input that each tap reads, from the position's first
	runs    []run

	// These are the pattern as a [Block], by channel and then by tap. They are made only if it is read as one.
	packing *sync.Once
	cols    []int32
	packed  []float64
}

// A run is taps in adjacent slots, and the columns that they read.
type run struct {
	slot int
	cols []int32
}

// NewConv returns the map of op, without its bias, given the shapes of its input and its output.
func NewConv(op network.Conv, in, out network.Shape) *Conv {
	c := newGeometry(op, in, out)
	c.assignSlots()
	c.findRuns()
	c.weights = op.PackWeights(nil, ascending(len(c.slots)))
	byChannel := make([]float64, c.rowLength())
	for row := range slices.Chunk(c.weights, len(byChannel)) {
		copy(byChannel, row)
		for tap, slot := range c.slots {
			own := row[int(slot)*c.inputs:][:c.inputs]
			for i := range own {
				own[i] = byChannel[i*len(c.slots)+tap]
			}
		}
	}
	c.gangs, c.magnitudes = sync.OnceValue(c.findGangs), sync.OnceValue(c.findMagnitudes)
	return c
}

// newGeometry returns a convolution that lacks its slots, its runs and its weights.
func newGeometry(op network.Conv, in, out network.Shape) *Conv {
	c := &Conv{op: op, in: in, out: out, groups: in[0] * op.Groups, inArea: in[2:].Size(), outArea: out[2:].Size()}
	c.inputs, c.outputs = op.GroupChannels()
	for o := range c.outputs {
		c.rows = append(c.rows, int32(o*c.outArea))
	}
	for i := range c.inputs {
		c.channels = append(c.channels, int32(i*c.inArea))
	}
	c.positions = make([]position, 0, c.outArea)
	for p := range op.Patches(in, out) {
		var first int32
		if len(p.Input) > 0 {
			first = slices.Min(p.Input)
			c.positions = append(c.positions, position{int32(p.Position), first, int32(p.Pattern)})
		}
		if p.Pattern == len(c.patterns) {
			offsets := shifted(nil, -int(first), p.Input)
			c.patterns = append(c.patterns, pattern{taps: slices.Clone(p.Kernel), offsets: offsets, packing: new(sync.Once)})
		}
		c.entries += c.groups * c.outputs * c.inputs * len(p.Kernel)
	}
	c.sortByZ()
	return c
}

// assignSlots gives adjacent slots to the taps of the largest patterns.
func (c *Conv) assignSlots() {
	taps := network.Shape(c.op.Kernel).Size()
	bySize := slices.Clone(c.patterns)
	slices.SortStableFunc(bySize, func(a, b pattern) int { return cmp.Compare(len(b.taps), len(a.taps)) })
	c.slots = slices.Repeat([]int32{-1}, taps)
	var next int32
	for _, p := range append(bySize, pattern{taps: ascending(taps)}) {
		for _, tap := range p.taps {
			if c.slots[tap] < 0 {
				c.slots[tap] = next
				next++
			}
		}
	}
}

// findRuns cuts each pattern into runs.
func (c *Conv) findRuns() {
	for i := range c.patterns {
		p := &c.patterns[i]
		for t, tap := range p.taps {
			if t == 0 || c.slots[tap] != c.slots[p.taps[t-1]]+1 {
				p.runs = append(p.runs, run{slot: int(c.slots[tap])})
			}
			last := &p.runs[len(p.runs)-1]
			for channel := range c.inputs {
				last.cols = append(last.cols, int32(channel*c.inArea)+p.offsets[t])
			}
		}
	}
}

// rowLength returns the number of weights of an output channel.
func (c *Conv) rowLength() int { return len(c.slots) * c.inputs }

// Len implements [Map].
func (c *Conv) Len() int { return len(c.positions) * c.groups }

// Entries implements [Map].
func (c *Conv) Entries() int { return c.entries }

func (c *Conv) stored() []float64 { return c.weights }

// locate returns the position of block i, its group in the batch, and that group's place in its image.
func (c *Conv) locate(i int) (at position, group, inImage int) {
	if c.groups == 1 { // spares the divisions
		return c.positions[i], 0, 0
	}
	group = i % c.groups
	return c.positions[i/c.groups], group, group % c.op.Groups
}

func (c *Conv) piece(i, j int) (piece, bool) {
	at, group, inImage := c.locate(i)
	runs := c.patterns[at.pattern].runs
	return piece{
		rows:    c.rows,
		cols:    runs[j].cols,
		rowBase: group*c.outputs*c.outArea + int(at.out),
		colBase: group*c.inputs*c.inArea + int(at.in),
		offset:  inImage*c.outputs*c.rowLength() + runs[j].slot*c.inputs,
		stride:  c.rowLength(),
	}, j == len(runs)-1
}

func (c *Conv) block(i int, scratch []int32) (Block, []int32) {
	at, group, inImage := c.locate(i)
	p := &c.patterns[at.pattern]
	p.packing.Do(func() { c.pack(p) })
	scratch = shifted(scratch[:0], group*c.outputs*c.outArea+int(at.out), c.rows)
	scratch = shifted(scratch, group*c.inputs*c.inArea+int(at.in), p.cols)
	size := c.outputs * len(p.cols)
	return Block{scratch[:c.outputs], scratch[c.outputs:], p.packed[inImage*size:][:size]}, scratch
}

// pack gives p its form as a block.
func (c *Conv) pack(p *pattern) {
	for channel := range c.inputs {
		p.cols = shifted(p.cols, channel*c.inArea, p.offsets)
	}
	p.packed = make([]float64, c.op.Groups*c.outputs*len(p.cols))
	for o := range c.op.Groups * c.outputs {
		row := p.packed[o*len(p.cols):][:len(p.cols)]
		for t, tap := range p.taps {
			for i, w := range c.weights[o*c.rowLength()+int(c.slots[tap])*c.inputs:][:c.inputs] {
				row[i*len(p.taps)+t] = w
			}
		}
	}
}

// norm is [Norm].
func (c *Conv) norm() (norm float64) {
	bySlot := make([]float64, len(c.slots))
	for row := range slices.Chunk(c.weights, c.rowLength()) {
		for slot := range bySlot {
			bySlot[slot] = sumAbs(row[slot*c.inputs:][:c.inputs])
		}
		for i := range c.patterns {
			sum := 0.0
			for _, tap := range c.patterns[i].taps {
				sum += bySlot[c.slots[tap]]
			}
			norm = max(norm, sum)
		}
	}
	return norm
}

// byChannel reports whether a number for each row depends only on the row's channel.
func (c *Conv) byChannel(numbers []float64) bool {
	for plane := range c.groups * c.outputs {
		want := numbers[plane%c.out[1]*c.outArea]
		for _, number := range numbers[plane*c.outArea:][:c.outArea] {
			if number != want {
				return false
			}
		}
	}
	return true
}

// scaled is [ScaleRows] for a scale that depends only on the channel.
func (c *Conv) scaled(scale []float64, threads int) *Conv {
	out := *c
	out.weights = make([]float64, len(c.weights))
	parallel.ForWork(threads, len(c.weights), c.out[1], func(o int) {
		start := o * c.rowLength()
		scaleInto(out.weights[start:], c.weights[start:][:c.rowLength()], scale[o*c.outArea])
	})
	out.magnitudes = sync.OnceValue(out.findMagnitudes)
	out.patterns = make([]pattern, len(c.patterns))
	for i := range c.patterns {
		p := &c.patterns[i]
		out.patterns[i] = pattern{taps: p.taps, offsets: p.offsets, runs: p.runs, packing: new(sync.Once)}
	}
	return &out
}
