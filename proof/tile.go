package proof

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
)

// lanes is the number of symbols, or of objectives, in a tile.
const lanes = 8

// A cell is the weights of one neuron in the lanes of a tile.
type cell [lanes]float64

// A tile is the weights on a few symbols, by layer. A certificate lists neighbours together, so that in a
// convolutional net a tile reaches only a window of each layer.
type tile []patch

// A patch has the cells of some distinct rows of a layer. The others are zero.
type patch struct {
	rows  []int32
	cells []cell
}

// addSymbols turns the errors of some neurons of layer k into symbols. Nothing has read the layer yet.
func (z *zonotope) addSymbols(k int, marks []certificate.Mark) error {
	l := &z.net.layers[k]
	var own *patch
	for _, m := range marks {
		if !within(m.Index-l.start, l.size) {
			return errMisfit
		}
		f := &z.shapes[m.Index]
		if !(f.err > 0) { // as for a neuron that is listed twice
			continue
		}
		if own == nil || len(own.rows) == lanes {
			z.tiles = append(z.tiles, make(tile, len(z.stages)))
			z.used = append(z.used, 0)
			own = &z.tiles[len(z.tiles)-1][k]
			own.cells = make([]cell, 0, lanes)
			if z.cells.Add(int64(cap(own.cells)+len(z.stages))) > maxCells {
				return errCells
			}
		}
		var weights cell
		weights[len(own.rows)] = f.err
		own.rows, own.cells = append(own.rows, int32(m.Index-l.start)), append(own.cells, weights)
		z.used[len(z.used)-1]++
		f.spread, f.err = up(f.spread+f.err), 0
	}
	return nil
}

// forget drops the cells of layer k.
func (z *zonotope) forget(k int) {
	held := 0
	for _, t := range z.tiles {
		held += cap(t[k].cells)
		t[k] = patch{}
	}
	z.cells.Add(-int64(held))
}

// release is the last use of z.
func (z *zonotope) release() {
	for k := range z.stages {
		z.forget(k)
	}
	z.cells.Add(-int64(len(z.tiles)*len(z.stages) + len(z.shapes)/2))
}

// scale multiplies each row by its slope, and drops those whose slope is zero.
func (p *patch) scale(slopes []float64) {
	kept := 0
	for i, row := range p.rows {
		slope := slopes[row]
		if slope == 0 {
			continue
		}
		p.rows[kept], p.cells[kept] = row, p.cells[i]
		for lane := 0; lane < lanes && slope != 1; lane++ {
			p.cells[kept][lane] *= slope
		}
		kept++
	}
	p.rows, p.cells = p.rows[:kept], p.cells[:kept]
}

// multiply carries every tile into layer k, with a thread for each carrier, and sets the spreads there.
func (z *zonotope) multiply(ctx context.Context, k int, carriers []carrier) error {
	l := &z.net.layers[k]
	carriers = carriers[:min(len(carriers), len(z.tiles))]
	for i := range carriers {
		carriers[i].fit(len(z.net.ones))
		carriers[i].spreads = append(carriers[i].spreads[:0], make([]float64, l.size)...)
	}
	wanted := func(row int32) bool { return z.wanted[l.start+int(row)] }
	parallel.For(len(carriers), len(z.tiles), func(thread, i int) {
		if ctx.Err() != nil || z.cells.Load() > maxCells {
			return
		}
		c, t := &carriers[thread], z.tiles[i]
		c.used = z.used[i]
		for i := range l.terms {
			c.addTerm(&l.terms[i], t[l.terms[i].From], wanted)
		}
		t[k] = c.take(patch{})
		t[k].addSpreads(c.spreads)
		z.cells.Add(int64(cap(t[k].cells)))
	})
	if z.cells.Load() > maxCells {
		return errCells
	}
	growth := 1 + float64(lanes+len(z.tiles)+len(carriers)+2)*unit
	for i := range l.size {
		spread := 0.0
		for c := range carriers {
			spread += carriers[c].spreads[i]
		}
		z.shapes[l.start+i].spread = spread * growth
	}
	for _, t := range l.terms {
		z.unread[t.From]--
		if z.unread[t.From] == 0 {
			z.forget(t.From)
		}
	}
	return context.Cause(ctx)
}

// addSpreads adds the magnitudes in each cell to the spread of its row.
func (p patch) addSpreads(spreads []float64) {
	for i, row := range p.rows {
		x := &p.cells[i]
		spreads[row] += math.Abs(x[0]) + math.Abs(x[1]) + (math.Abs(x[2]) + math.Abs(x[3])) +
			(math.Abs(x[4]) + math.Abs(x[5]) + (math.Abs(x[6]) + math.Abs(x[7])))
	}
}

// A carrier is one thread's room for multiplying patches.
type carrier struct {
	spreads []float64 // by row: Σ |weights| in the tiles so far
	used    int       // lanes of the patches that it reads; the others are zero

	out      patch   // the sum of the products so far
	from, to []int32 // by row: 1 + its place in the patch that is read, and in out; zero between uses
	met      []bool  // by block; false between uses
	blocks   []int32 // those met
	inputs   []input // of one block
}

// An input is a column of a block whose cell is not zero.
type input struct {
	place int
	cell  *cell
}

// fit makes room for the widest layer.
func (c *carrier) fit(widest int) {
	if len(c.from) < widest {
		c.from, c.to = make([]int32, widest), make([]int32, widest)
		c.met = make([]bool, widest)
	}
}

// take returns the sum, in the room of an old patch, and starts a new one.
func (c *carrier) take(old patch) patch {
	for _, row := range c.out.rows {
		c.to[row] = 0
	}
	sum := patch{append(old.rows[:0], c.out.rows...), append(old.cells[:0], c.out.cells...)}
	c.out = patch{c.out.rows[:0], c.out.cells[:0]}
	return sum
}

// cell returns that of a row of the sum, which is valid until the next call.
func (c *carrier) cell(row int32) *cell {
	if c.to[row] == 0 {
		c.out.rows, c.out.cells = append(c.out.rows, row), append(c.out.cells, cell{})
		c.to[row] = int32(len(c.out.rows))
	}
	return &c.out.cells[c.to[row]-1]
}

// addTerm adds the wanted rows of the product of t and a patch.
func (c *carrier) addTerm(t *term, source patch, wanted func(row int32) bool) {
	if t.Matrix != nil {
		c.addMatrix(t, source, wanted)
		return
	}
	for i, row := range source.rows {
		if wanted(row) {
			sum, w := c.cell(row), t.Scale[row]
			for lane, x := range &source.cells[i] {
				sum[lane] += w * x
			}
		}
	}
}

func (c *carrier) addMatrix(t *term, source patch, wanted func(row int32) bool) {
	t.findReaders()
	c.blocks = c.blocks[:0]
	for i, row := range source.rows {
		c.from[row] = int32(i + 1)
		for _, b := range t.index.readers(row) {
			if !c.met[b] {
				c.met[b], c.blocks = true, append(c.blocks, b)
			}
		}
	}
	for _, b := range c.blocks {
		c.met[b] = false
		rows, cols, weights := t.blocks.Parts(int(b))
		inputs := c.gather(cols, source.cells)
		for r, row := range rows {
			switch own := weights[r*len(cols):][:len(cols)]; {
			case !wanted(row):
			case c.used <= fewLanes:
				c.cell(row).addLanes(own, inputs, c.used)
			default:
				c.cell(row).add(own, inputs)
			}
		}
	}
	for _, row := range source.rows {
		c.from[row] = 0
	}
}

// gather returns the inputs of a block. Its loop has no branch, since no processor can guess which columns have cells.
func (c *carrier) gather(cols []int32, cells []cell) []input {
	c.inputs = slices.Grow(c.inputs[:0], len(cols))
	inputs, count := c.inputs[:len(cols)], 0
	for place, col := range cols {
		at := int(c.from[col])
		found := min(at, 1)
		inputs[count] = input{place, &cells[at-found]}
		count += found
	}
	return inputs[:count]
}

// fewLanes is the most that are quicker to add one by one.
const fewLanes = 3

// addLanes is add for the first few lanes.
func (sum *cell) addLanes(weights []float64, inputs []input, used int) {
	for lane := range sum[:used] {
		var even, odd float64
		rest := inputs
		for ; len(rest) >= 2; rest = rest[2:] {
			even += weights[rest[0].place] * rest[0].cell[lane]
			odd += weights[rest[1].place] * rest[1].cell[lane]
		}
		for _, x := range rest {
			even += weights[x.place] * x.cell[lane]
		}
		sum[lane] += even + odd
	}
}

// add adds a sum of inputs, each times its weight. Nearly all the time on a large net goes here. Taken in twos,
// the sums stay in registers.
func (sum *cell) add(weights []float64, inputs []input) {
	var s0, s1, s2, s3, s4, s5, s6, s7 float64
	if len(inputs)%2 == 1 {
		w, x := weights[inputs[0].place], inputs[0].cell
		s0, s1, s2, s3 = w*x[0], w*x[1], w*x[2], w*x[3]
		s4, s5, s6, s7 = w*x[4], w*x[5], w*x[6], w*x[7]
	}
	for i := len(inputs) - 1; i > 0; i -= 2 {
		w, x := weights[inputs[i].place], inputs[i].cell
		v, y := weights[inputs[i-1].place], inputs[i-1].cell
		s0 = s0 + w*x[0] + v*y[0]
		s1 = s1 + w*x[1] + v*y[1]
		s2 = s2 + w*x[2] + v*y[2]
		s3 = s3 + w*x[3] + v*y[3]
		s4 = s4 + w*x[4] + v*y[4]
		s5 = s5 + w*x[5] + v*y[5]
		s6 = s6 + w*x[6] + v*y[6]
		s7 = s7 + w*x[7] + v*y[7]
	}
	sum[0], sum[1], sum[2], sum[3] = sum[0]+s0, sum[1]+s1, sum[2]+s2, sum[3]+s3
	sum[4], sum[5], sum[6], sum[7] = sum[4]+s4, sum[5]+s5, sum[6]+s6, sum[7]+s7
}
