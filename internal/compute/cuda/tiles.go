package cuda

import (
	"cmp"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// A tiling is one direction of a net, cut into tiles: up to 16 neurons of one layer, with dense weights
// on all the neurons that any of them reads. Each neuron is in one tile, so no two warps write to it.
//
// Going backward, a neuron reads the neurons that it feeds, and output i reads row Size+i, the objective.
type tiling struct {
	tiles   []tile
	first   []int // the tiles of layer k are first[k] to first[k+1]
	index   []int32
	weights []float64
}

// A slab is a block of a matrix, as one direction reads it.
type slab struct {
	cols          []int32
	from          int32 // the neuron that is column 0
	weights       []float64
	rowStep, step int // between the weights of two rows, and of two columns
	entries       int // of its whole matrix
}

// A segment is a row of a slab.
type segment struct{ slab, row int32 }

// A tiler holds the rows of one direction: each neuron's is a sum of segments.
type tiler struct {
	tiling
	slabs    []slab
	segments [][]segment // by neuron

	// A column or a slab is in the tile being measured or built if it has the current stamp.
	stamp              int32
	colStamp, slabSeen []int32
	cols               []int32 // of that tile
	place              []int32 // by neuron, in cols
}

func newTiling(n *layered.Net, backward bool) *tiling {
	out := n.Output()
	cols := n.Size() + out.Size
	t := &tiler{segments: make([][]segment, n.Size()), colStamp: make([]int32, cols), place: make([]int32, cols)}
	for _, l := range n.Layers {
		for _, term := range l.Terms {
			m := linear.WriteOut(term.Matrix)
			entries := m.Entries()
			for i := range m.Len() {
				if b := m.At(i); backward {
					t.add(b.Cols, term.From, slab{b.Rows, int32(l.Start), b.Weights, 1, len(b.Cols), entries})
				} else {
					t.add(b.Rows, l.Start, slab{b.Cols, int32(term.From), b.Weights, len(b.Cols), 1, entries})
				}
			}
		}
	}
	first, one := []int32{0}, []float64{1}
	for i := 0; backward && i < out.Size; i++ {
		t.add(first, out.Start+i, slab{cols: first, from: int32(n.Size() + i), weights: one})
	}
	t.weights = make([]float64, 0, n.Entries()*3/2)
	t.slabSeen = make([]int32, len(t.slabs))
	for k, l := range n.Layers {
		t.first = append(t.first, len(t.tiles))
		if k > 0 || backward {
			t.cut(t.order(l.Start, l.End()))
		}
	}
	t.first = append(t.first, len(t.tiles))
	return &t.tiling
}

func (t *tiler) add(rows []int32, start int, s slab) {
	for i, row := range rows {
		t.segments[start+int(row)] = append(t.segments[start+int(row)], segment{int32(len(t.slabs)), int32(i)})
	}
	t.slabs = append(t.slabs, s)
}

// order sorts some neurons so that those which read alike are adjacent. Blocks that are near in a
// matrix's list are near in the image, and what matters most is the matrix with the most entries.
func (t *tiler) order(start, end int) (neurons []int32) {
	for j := start; j < end; j++ {
		slices.SortStableFunc(t.segments[j], func(a, b segment) int { return cmp.Compare(t.weight(b), t.weight(a)) })
		neurons = append(neurons, int32(j))
	}
	slices.SortStableFunc(neurons, func(i, j int32) int {
		return slices.CompareFunc(t.segments[i], t.segments[j], func(a, b segment) int { return cmp.Compare(a.slab, b.slab) })
	})
	return neurons
}

func (t *tiler) weight(s segment) int { return t.slabs[s.slab].entries }

// tileCost is about the cycles that a tile takes. Loading a column costs as much as six rows of products.
func tileCost(rows, cols int) int { return (ceil(cols, stride)*stride + 8) * (ceil(rows, 4)*4 + 6) }

// cut divides neurons, in their order, into the tiles that cost the least.
func (t *tiler) cut(neurons []int32) {
	cost := make([]int, len(neurons)+1) // of the best tiles from each neuron on
	size := make([]int, len(neurons))   // of the first of them
	for i := len(neurons) - 1; i >= 0; i-- {
		cost[i] = math.MaxInt
		t.begin()
		for n, j := range neurons[i:min(i+tileRows, len(neurons))] {
			t.include(j)
			if c := tileCost(n+1, len(t.cols)) + cost[i+n+1]; c <= cost[i] {
				cost[i], size[i] = c, n+1
			}
		}
	}
	for i := 0; i < len(neurons); i += size[i] {
		t.build(neurons[i : i+size[i]])
	}
}

func (t *tiler) begin() { t.stamp, t.cols = t.stamp+1, t.cols[:0] }

// include adds what a neuron reads to the columns.
func (t *tiler) include(j int32) {
	for _, seg := range t.segments[j] {
		if t.slabSeen[seg.slab] == t.stamp {
			continue
		}
		t.slabSeen[seg.slab] = t.stamp
		s := &t.slabs[seg.slab]
		for _, col := range s.cols {
			col += s.from
			if t.colStamp[col] != t.stamp {
				t.colStamp[col] = t.stamp
				t.place[col] = int32(len(t.cols))
				t.cols = append(t.cols, col)
			}
		}
	}
}

// build appends a tile. Where two matrices join the same two neurons, the column is repeated: adding
// the weights would round them.
func (t *tiler) build(neurons []int32) {
	t.begin()
	for _, j := range neurons {
		t.include(j)
	}
	rows, start := ceil(len(neurons), 4)*4, len(t.weights)
	t.weights = append(t.weights, make([]float64, rows*len(t.cols))...)
	for r, j := range neurons {
		for _, seg := range t.segments[j] {
			s := &t.slabs[seg.slab]
			for c, col := range s.cols {
				w, at := s.weights[int(seg.row)*s.rowStep+c*s.step], int(t.place[col+s.from])
				if t.weights[start+at*rows+r] != 0 {
					at = t.repeat(col+s.from, rows)
				}
				t.weights[start+at*rows+r] = w
			}
		}
	}
	for len(t.cols)%stride != 0 {
		t.repeat(t.cols[0], rows)
	}
	t.tiles = append(t.tiles, tile{int32(len(neurons)), int32(len(t.cols)), int32(len(t.index)), int32(start / 4)})
	t.index = append(append(append(t.index, neurons...), make([]int32, tileRows-len(neurons))...), t.cols...)
}

// repeat adds a column with zero weights, and returns its place.
func (t *tiler) repeat(col int32, rows int) int {
	t.place[col] = int32(len(t.cols))
	t.cols = append(t.cols, col)
	t.weights = append(t.weights, make([]float64, rows)...)
	return len(t.cols) - 1
}
