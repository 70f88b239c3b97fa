package linear

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
)

// A single vector fills no lanes. But the positions of a convolution share their weights, so those can be the lanes.

// A gang is some positions of a convolution that have one pattern.
type gang []position

const (
	gangLanes = 32 // the most positions in a gang, which fill the widest float64 tile

	// With fewer of these, gathering the lanes costs more than they save.
	leastGangOutputs = 4
	leastGangArea    = 16

	sharedGangs = 1 << 21 // multiply-adds from which goroutines share a product
)

// ganged returns m if it is a convolution that is worth multiplying by gangs, and otherwise nil.
func ganged(m Map) *Conv {
	c, ok := m.(*Conv)
	if !ok || c.outputs < leastGangOutputs || len(c.positions) < max(leastGangArea, 4*len(c.patterns)) {
		return nil
	}
	return c
}

func (c *Conv) findGangs() (gangs []gang) {
	byPattern := make([]gang, len(c.patterns))
	for _, at := range c.positions {
		byPattern[at.pattern] = append(byPattern[at.pattern], at)
	}
	for _, all := range byPattern {
		gangs = slices.AppendSeq(gangs, slices.Chunk(all, gangLanes))
	}
	return gangs
}

func (c *Conv) findMagnitudes() []float64 {
	magnitudes := make([]float64, len(c.weights))
	for i, w := range c.weights {
		magnitudes[i] = math.Abs(w)
	}
	return magnitudes
}

// planes are vectors that take the same weights, or the two words of a twofold vector.
type planes [][]float64

// A convolution is a product to add to some planes, with weights that are laid out as those of a [Conv].
type convolution struct {
	weights  []float64
	dst, src planes
	twofold  bool
}

// A gangBench is the storage in which one goroutine multiplies gangs.
type gangBench struct {
	in, out    []float64 // [row][lane]
	rows, cols []kernel.Pick
	lanes      []int // of each position, in the first plane
	width      int
	planeStep  int // from the lane of a position in one plane to that in the next
}

// convolve adds a product by c.
func (x *Multiplier) convolve(c *Conv, job convolution) {
	gangs, threads := c.gangs(), 1
	if c.entries >= sharedGangs {
		threads = max(x.Threads, 1)
	}
	for len(x.benches) < threads {
		x.benches = append(x.benches, gangBench{})
	}
	parallel.For(threads, len(gangs)*c.groups, func(worker, i int) {
		x.benches[worker].multiply(c, gangs[i/c.groups], i%c.groups, &job)
	})
}

// layOut gives lanes to so many positions.
func (b *gangBench) layOut(positions int, job *convolution) {
	const n = kernel.TwofoldLanes
	b.lanes = b.lanes[:0]
	b.width, b.planeStep = kernel.Width[float64](positions*len(job.src)), positions
	if job.twofold {
		b.width, b.planeStep = 2*kernel.Width[float64](positions), n
	}
	for i := range positions {
		if job.twofold {
			i += i / n * n
		}
		b.lanes = append(b.lanes, i)
	}
}

// multiply is convolve for one gang and one group of channels.
func (b *gangBench) multiply(c *Conv, g gang, group int, job *convolution) {
	b.layOut(len(g), job)
	runs := c.patterns[g[0].pattern].runs
	b.rows, b.cols = b.rows[:0], b.cols[:0]
	for _, r := range runs {
		for i := range r.cols {
			b.cols = append(b.cols, kernel.Pick(len(b.cols)*b.width)+kernel.Pick(r.slot*c.inputs+i)*kernel.PickWeight)
		}
	}
	for o := range c.outputs {
		b.rows = append(b.rows, kernel.Pick(o*b.width)+kernel.Pick(o*c.rowLength())*kernel.PickWeight)
	}
	// Lanes that no position has are never read back, so they may hold anything.
	b.in, b.out = kernel.Resize(b.in, len(b.cols)*b.width), kernel.Resize(b.out, c.outputs*b.width)
	var ins, outs [gangLanes]int
	for i, at := range g {
		ins[i], outs[i] = group*c.inputs*c.inArea+int(at.in), group*c.outputs*c.outArea+int(at.out)
	}
	for plane, src := range job.src {
		cells := b.in[plane*b.planeStep:]
		for _, r := range runs {
			b.gather(cells, src, r.cols, ins[:len(g)])
			cells = cells[min(len(r.cols)*b.width, len(cells)):]
		}
		b.gather(b.out[plane*b.planeStep:], job.dst[plane], c.rows, outs[:len(g)])
	}
	k, weights := kernel.Active[float64](), job.weights[group%c.op.Groups*c.outputs*c.rowLength():]
	if job.twofold {
		k.MulTwofold(b.out, b.in, weights, b.rows, b.cols, b.width)
	} else {
		k.MulPicked(b.out, b.in, weights, b.rows, b.cols, b.width)
	}
	for plane, dst := range job.dst {
		for o, row := range c.rows {
			cells := b.out[o*b.width+plane*b.planeStep:]
			for i, lane := range b.lanes {
				dst[outs[i]+int(row)] = cells[lane]
			}
		}
	}
}

// gather fills a row of cells for each index, from the entries that lie that far from the positions' bases.
func (b *gangBench) gather(cells, from []float64, indices []int32, bases []int) {
	lanes := b.lanes[:len(bases)]
	for r, index := range indices {
		row, from := cells[r*b.width:], from[index:]
		for i, base := range bases {
			row[lanes[i]] = from[base]
		}
	}
}
