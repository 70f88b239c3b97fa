package proof

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
)

// A cell is the weights of one neuron on the symbols of a tile.
type cell [8]float64

// A tile is the weights on a few symbols, by layer. A certificate lists neighbours together, so that in a
// convolutional net a tile reaches only a window of each layer.
type tile []patch

// A patch has the cells of some distinct rows of a layer. The others are zero.
type patch struct {
	rows  []int32
	cells []cell
}

// maxCells limits the cells of all zonotopes together to 16 GiB.
const maxCells = 1 << 28

var errCells = errors.New("its zonotopes take more than 16 GiB; write it again with less memory for the search")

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
		if own == nil || len(own.rows) == len(cell{}) {
			z.tiles = append(z.tiles, make(tile, len(z.stages)))
			own = &z.tiles[len(z.tiles)-1][k]
			own.cells = make([]cell, 0, len(cell{}))
			if z.cells.Add(int64(cap(own.cells)+len(z.stages))) > maxCells {
				return errCells
			}
		}
		var weights cell
		weights[len(own.rows)] = f.err
		own.rows, own.cells = append(own.rows, int32(m.Index-l.start)), append(own.cells, weights)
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
	z.cells.Add(-int64(len(z.tiles) * len(z.stages)))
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
		for lane := 0; lane < len(cell{}) && slope != 1; lane++ {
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
		carriers[i].fit(len(z.net.ones), l.size)
	}
	parallel.For(len(carriers), len(z.tiles), func(thread, i int) {
		if ctx.Err() == nil && z.cells.Load() <= maxCells {
			z.tiles[i][k] = carriers[thread].carry(z.tiles[i], l, z.wanted[l.start:][:l.size])
			z.cells.Add(int64(cap(z.tiles[i][k].cells)))
		}
	})
	if z.cells.Load() > maxCells {
		return errCells
	}
	growth := 1 + float64(len(cell{})+len(z.tiles)+len(carriers)+2)*unit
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

// A carrier is one thread's room for multiplying tiles.
type carrier struct {
	spreads []float64 // by row: Σ |weights| in the tiles so far

	out      patch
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

func (c *carrier) fit(widest, size int) {
	if len(c.from) < widest {
		c.from, c.to = make([]int32, widest), make([]int32, widest)
		c.met = make([]bool, widest)
	}
	c.spreads = append(c.spreads[:0], make([]float64, size)...)
}

// carry returns the patch of a tile in the wanted rows of l.
func (c *carrier) carry(t tile, l *layer, wanted []bool) patch {
	c.out = patch{c.out.rows[:0], c.out.cells[:0]}
	for i := range l.terms {
		term := &l.terms[i]
		if source := t[term.From]; term.Matrix == nil {
			c.addDiagonal(term.Scale, source, wanted)
		} else if len(source.rows) > 0 {
			c.addMatrix(term, source, wanted)
		}
	}
	for i, row := range c.out.rows {
		x := &c.out.cells[i]
		c.spreads[row] += math.Abs(x[0]) + math.Abs(x[1]) + (math.Abs(x[2]) + math.Abs(x[3])) +
			(math.Abs(x[4]) + math.Abs(x[5]) + (math.Abs(x[6]) + math.Abs(x[7])))
		c.to[row] = 0
	}
	return patch{slices.Clone(c.out.rows), slices.Clone(c.out.cells)}
}

// cell returns that of a row of the result, which is valid until the next call.
func (c *carrier) cell(row int32) *cell {
	if c.to[row] == 0 {
		c.out.rows, c.out.cells = append(c.out.rows, row), append(c.out.cells, cell{})
		c.to[row] = int32(len(c.out.rows))
	}
	return &c.out.cells[c.to[row]-1]
}

func (c *carrier) addDiagonal(scale []float64, source patch, wanted []bool) {
	for i, row := range source.rows {
		if wanted[row] {
			c.cell(row).add(scale[row:], []input{{0, &source.cells[i]}})
		}
	}
}

func (c *carrier) addMatrix(t *term, source patch, wanted []bool) {
	readers := t.readers()
	c.blocks = c.blocks[:0]
	for i, row := range source.rows {
		c.from[row] = int32(i + 1)
		for _, b := range readers.of(row) {
			if !c.met[b] {
				c.met[b], c.blocks = true, append(c.blocks, b)
			}
		}
	}
	for _, b := range c.blocks {
		c.met[b] = false
		rows, cols, weights := t.blocks.Parts(int(b))
		inputs := c.inputs[:0]
		for place, col := range cols {
			if at := c.from[col]; at > 0 {
				inputs = append(inputs, input{place, &source.cells[at-1]})
			}
		}
		c.inputs = inputs
		for r, row := range rows {
			if wanted[row] {
				c.cell(row).add(weights[r*len(cols):][:len(cols)], inputs)
			}
		}
	}
	for _, row := range source.rows {
		c.from[row] = 0
	}
}

// add adds each input times its weight. Nearly all the time of a zonotope goes here, so the sums stay in registers.
func (sum *cell) add(weights []float64, inputs []input) {
	s0, s1, s2, s3, s4, s5, s6, s7 := sum[0], sum[1], sum[2], sum[3], sum[4], sum[5], sum[6], sum[7]
	for _, in := range inputs {
		w, x := weights[in.place], in.cell
		s0 += w * x[0]
		s1 += w * x[1]
		s2 += w * x[2]
		s3 += w * x[3]
		s4 += w * x[4]
		s5 += w * x[5]
		s6 += w * x[6]
		s7 += w * x[7]
	}
	sum[0], sum[1], sum[2], sum[3], sum[4], sum[5], sum[6], sum[7] = s0, s1, s2, s3, s4, s5, s6, s7
}

// A readership lists, for each column of a matrix, the blocks that read it.
type readership struct {
	once           sync.Once
	starts, blocks []int32
}

func (r *readership) of(col int32) []int32 {
	if int(col)+1 >= len(r.starts) {
		return nil
	}
	return r.blocks[r.starts[col]:r.starts[col+1]]
}

// readers returns those of t, which it finds on the first call.
func (t *term) readers() *readership {
	r := t.readership
	r.once.Do(func() {
		for b := range t.blocks.Len() {
			for _, col := range t.blocks.At(b).Cols {
				for int(col)+1 >= len(r.starts) {
					r.starts = append(r.starts, 0)
				}
				r.starts[col]++
			}
		}
		var total int32
		for col, count := range r.starts {
			total += count
			r.starts[col] = total // the end of its list, which is filled from there
		}
		r.blocks = make([]int32, total)
		for b := t.blocks.Len() - 1; b >= 0; b-- {
			for _, col := range t.blocks.At(b).Cols {
				r.starts[col]--
				r.blocks[r.starts[col]] = int32(b)
			}
		}
	})
	return r
}
