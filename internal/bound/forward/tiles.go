package forward

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// A tiled matrix has a column for each symbol. It is cut into tiles of columns, so that it can
// grow, so that a few rows of a tile fit the cache, and so that threads can take a tile each.
type tiled struct {
	tiles       [][]float64 // [row][width]
	rows, width int
	symbols     int
	threads     int
}

// newTiled returns a matrix with no symbols, of which about so many are expected.
func newTiled(rows, expected, threads int) tiled {
	const widest = 520 // not a power of two, at which rows would compete for the same cache sets
	return tiled{rows: rows, width: min(kernel.Width[float64](max(expected, 1)), widest), threads: max(threads, 1)}
}

// lanes returns how much of each row of tile t is in use.
func (f *tiled) lanes(t int) int { return min(f.width, kernel.Width[float64](f.symbols-t*f.width)) }

func (f *tiled) row(t int, row int32) []float64 { return f.tiles[t][int(row)*f.width:][:f.lanes(t)] }

// addSymbol adds a column that is zero but for one row.
func (f *tiled) addSymbol(row int32, weight float64) {
	t, column := f.symbols/f.width, f.symbols%f.width
	if f.symbols++; t == len(f.tiles) {
		f.tiles = append(f.tiles, kernel.Resize[float64](nil, f.rows*f.width))
	}
	f.row(t, row)[column] = weight
}

func (f *tiled) scale(row int32, by float64) {
	for t := range f.tiles {
		cells := f.row(t, row)
		if by == 0 {
			clear(cells)
			continue
		}
		for i := range cells {
			cells[i] *= by
		}
	}
}

// multiply sets some rows to the sum of the terms, which read the others.
func (f *tiled) multiply(rows []int32, terms []linear.Map) {
	parallel.For(f.threads, len(f.tiles), func(_, t int) {
		for _, row := range rows {
			clear(f.row(t, row))
		}
		for _, m := range terms {
			var term linear.Operator[float64]
			term.Load(m)
			term.ApplyLanes(f.tiles[t], f.tiles[t], f.width, f.lanes(t))
		}
	})
}

// norms returns the sum of the absolute coefficients of each expression.
func (f *tiled) norms(values []expression) []float64 {
	k, ones := kernel.Active[float64](), slices.Repeat([]float64{1}, f.width)
	sums := make([][]float64, max(len(f.tiles), 1))
	sums[0] = make([]float64, len(values))
	parallel.For(f.threads, len(f.tiles), func(_, t int) {
		sums[t] = make([]float64, len(values))
		scratch, first := kernel.Resize[float64](nil, f.lanes(t)), []int32{0}
		for i := range values {
			switch e := &values[i]; e.weights {
			case [2]float64{}:
			case [2]float64{1, 0}:
				sums[t][i] = k.DotAbs(f.row(t, e.rows[0]), ones)
			default:
				clear(scratch)
				k.Mul(scratch, f.tiles[t], e.weights[:], first, e.rows[:], 2, 1, f.width, f.width, len(scratch))
				sums[t][i] = k.DotAbs(scratch, ones)
			}
		}
	})
	for _, part := range sums[1:] {
		k.Axpy(sums[0], part, 1)
	}
	return sums[0]
}
