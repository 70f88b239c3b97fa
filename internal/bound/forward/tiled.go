package forward

import (
	"iter"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// A tiled table stores forms that are many and long. Lane 0 is the constant. The lanes are cut into tiles, so that the
// table grows without copying, a few rows of a tile fit the cache, and threads take a tile each.
//
// Most symbols reach only some neurons, such as those of one token. So each row of a tile knows which of its runs of
// lanes may be other than zero, and no operation touches the rest.
type tiled struct {
	tiles   []*laneTile
	rowOf   []int32 // of each neuron; those that are not in use at the same time share a row
	rows    int
	width   int // the lanes of a tile
	threads int
}

type laneTile struct {
	cells    []float64 // [row][stride]; zero outside the supports
	supports []support // of each row
	stride   int
}

// A support has a bit for each run of lanes in a tile.
type support uint64

const (
	runLanes   = 8
	widestTile = 64 * runLanes
)

// spans yields the first and the end of each stretch of lanes in s.
func (s support) spans(yield func(first, end int) bool) {
	for s != 0 {
		first := bits.TrailingZeros64(uint64(s))
		end := first + bits.TrailingZeros64(^uint64(s>>first))
		if !yield(first*runLanes, end*runLanes) {
			return
		}
		s = s >> end << end
	}
}

// runsPerCall is how many runs a kernel gets through in the time that it takes to call one.
const runsPerCall = 4

// bridged returns s with its gaps filled, if that is quicker than to take its stretches one by one.
func (s support) bridged() support {
	if s == 0 {
		return 0
	}
	hull := ^support(0) >> bits.LeadingZeros64(uint64(s)) &^ (s&-s - 1)
	gaps := bits.OnesCount64(uint64(s&^(s<<1))) - 1
	if bits.OnesCount64(uint64(hull&^s)) > gaps*runsPerCall {
		return s
	}
	return hull
}

// spareTiles holds tiles of zeros, since clearing a new one costs more than most passes write to it.
var spareTiles sync.Pool

// newTiled returns a table of zeros, in which about so many lanes are expected.
func newTiled(rowOf []int32, rows, expected, threads int) *tiled {
	t := &tiled{rowOf: rowOf, rows: rows, width: min(kernel.Width[float64](expected), widestTile), threads: threads}
	t.addTile()
	return t
}

func (t *tiled) addTile() {
	stride := t.width + runLanes // at a power of two, rows would compete for the same cache sets
	spare, _ := spareTiles.Get().(*laneTile)
	if spare == nil || spare.stride != stride || len(spare.supports) != t.rows {
		spare = &laneTile{kernel.Resize[float64](nil, t.rows*stride), make([]support, t.rows), stride}
	}
	t.tiles = append(t.tiles, spare)
}

// release ends the use of the table.
func (t *tiled) release() {
	for _, each := range t.tiles {
		for row := range t.rows {
			each.clear(int32(row))
		}
		spareTiles.Put(each)
	}
	t.tiles = nil
}

func (t *laneTile) row(row int32) []float64 { return t.cells[int(row)*t.stride:][:t.stride] }

// parts yields the stretches of a row that may be other than zero.
func (t *laneTile) parts(row int32) iter.Seq[[]float64] {
	return func(yield func([]float64) bool) {
		for first, end := range t.supports[row].spans {
			if !yield(t.row(row)[first:end]) {
				return
			}
		}
	}
}

func (t *laneTile) clear(row int32) {
	for part := range t.parts(row) {
		clear(part)
	}
	t.supports[row] = 0
}

// touch writes to both ends of some lanes of a row of zeros. A fresh page that is read first would fault twice.
func (t *laneTile) touch(row int32, lanes support) {
	cells := t.row(row)
	cells[runLanes*bits.TrailingZeros64(uint64(lanes))] = 0
	cells[runLanes*bits.Len64(uint64(lanes))-1] = 0
}

// cell returns a lane of neuron j's form. The table grows by a tile if the lane is the next.
func (t *tiled) cell(j, lane int) *float64 {
	if lane == len(t.tiles)*t.width {
		t.addTile()
	}
	own, row := t.tiles[lane/t.width], t.rowOf[j]
	lane %= t.width
	own.supports[row] |= 1 << (lane / runLanes)
	return &own.row(row)[lane]
}

// read returns a lane, which is in use, of neuron j's form.
func (t *tiled) read(j, lane int) float64 { return t.tiles[lane/t.width].row(t.rowOf[j])[lane%t.width] }

// centre returns the constant of neuron j's form.
func (t *tiled) centre(j int) float64 { return t.tiles[0].row(t.rowOf[j])[0] }

// scale multiplies the form of neuron j.
func (t *tiled) scale(j int, by float64) {
	for _, each := range t.tiles {
		if by == 0 {
			each.clear(t.rowOf[j])
		}
		for part := range each.parts(t.rowOf[j]) {
			scale(part, by)
		}
	}
}

// product sets the forms of l to the sum of its terms and the biases. It returns the most that the symbols add to each.
func (t *tiled) product(l *layered.Layer, biases []float64) (spreads []float64) {
	spreads = t.sumOver(l.Size, func(own *laneTile, weights, sums []float64) { t.productIn(own, l, weights, sums) })
	for i, bias := range biases {
		*t.cell(l.Start+i, 0) += bias
	}
	return spreads
}

// A stage is how far a product has come with a row.
type stage uint8

const (
	stale stage = iota // it still holds another neuron's form
	begun
	measured
)

// productIn is product in one tile. It clears, sums and measures the rows of a block together, while they are cached.
func (t *tiled) productIn(own *laneTile, l *layered.Layer, weights, spreads []float64) {
	k := kernel.Active[float64]()
	rowOf, stages := t.rowOf[l.Start:l.End()], make([]stage, l.Size)
	var rows, cols []int32
	for n, term := range l.Terms {
		for b := range linear.Blocks(term.Matrix) {
			var reached support
			cols = cols[:0]
			for _, j := range b.Cols {
				col := t.rowOf[term.From+int(j)]
				cols, reached = append(cols, col), reached|own.supports[col]
			}
			if reached == 0 {
				continue
			}
			rows = rows[:0]
			for _, i := range b.Rows {
				row := rowOf[i]
				if stages[i] == stale {
					own.clear(row)
					own.touch(row, reached)
					stages[i] = begun
				}
				rows = append(rows, row)
				own.supports[row] |= reached
			}
			for first, end := range reached.spans {
				cells := own.cells[first:]
				k.Mul(cells, cells, b.Weights, rows, cols, len(cols), 1, own.stride, own.stride, end-first)
			}
			if n < len(l.Terms)-1 {
				continue
			}
			for _, i := range b.Rows {
				spreads[i] = own.spread(rowOf[i], own.supports[rowOf[i]], weights)
				stages[i] = measured
			}
		}
	}
	for i, row := range rowOf {
		switch stages[i] {
		case stale:
			own.clear(row)
		case begun:
			spreads[i] = own.spread(row, own.supports[row], weights)
		}
	}
}

// allLanes weighs every lane of a tile, and symbolLanes every lane but the constant.
var (
	allLanes    = slices.Repeat([]float64{1}, widestTile)
	symbolLanes = append([]float64{0}, allLanes[1:]...)
)

// sumOver returns so many sums, to which a function adds what it finds in each tile. The function gets a weight for
// each lane, which is 1 for a symbol.
func (t *tiled) sumOver(count int, find func(own *laneTile, weights, sums []float64)) []float64 {
	sums := make([][]float64, len(t.tiles))
	parallel.For(t.threads, len(t.tiles), func(_, i int) {
		weights := allLanes
		if i == 0 {
			weights = symbolLanes
		}
		sums[i] = make([]float64, count)
		find(t.tiles[i], weights, sums[i])
	})
	for _, part := range sums[1:] {
		kernel.Active[float64]().Axpy(sums[0], part, 1)
	}
	return sums[0]
}

// spread returns the weighted sum of the magnitudes in some lanes of a row.
func (t *laneTile) spread(row int32, lanes support, weights []float64) (sum float64) {
	k, cells := kernel.Active[float64](), t.row(row)
	for first, end := range lanes.spans {
		sum += k.DotAbs(cells[first:end], weights[first:])
	}
	return sum
}

// cancellations returns by how much less than the sum of its two terms' spreads that of each expression is.
func (t *tiled) cancellations(expressions []expression) []float64 {
	type measure struct {
		lanes  support
		spread float64
	}
	if len(expressions) == 0 {
		return nil
	}
	k := kernel.Active[float64]()
	return t.sumOver(len(expressions), func(own *laneTile, weights, sums []float64) {
		last := make([]measure, t.rows) // a row meets many others, mostly in the same lanes
		spread := func(row int32, lanes support) float64 {
			if last[row].lanes != lanes {
				last[row] = measure{lanes, own.spread(row, lanes, weights)}
			}
			return last[row].spread
		}
		for i := range expressions {
			e := &expressions[i]
			if e.weights[0] == 0 || e.weights[1] == 0 {
				continue
			}
			small := 0 // the term by whose weight the other's is divided, which so cannot underflow
			if math.Abs(e.weights[1]) < math.Abs(e.weights[0]) {
				small = 1
			}
			x, y := t.rowOf[e.variables[small]], t.rowOf[e.variables[1-small]]
			shared := (own.supports[x] & own.supports[y]).bridged() // any other lane adds as much to both sums
			if shared == 0 {
				continue
			}
			ratio := e.weights[1-small] / e.weights[small]
			apart := spread(x, shared) + math.Abs(ratio)*spread(y, shared)
			together := 0.0
			for first, end := range shared.spans {
				if weights[first] == 0 { // the constant
					first++
				}
				together += k.AxpyNorm(own.row(x)[first:end], own.row(y)[first:end], ratio)
			}
			if apart <= math.MaxFloat64 {
				sums[i] = math.Abs(e.weights[small]) * (apart - together)
			}
		}
	})
}
