package graph

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/network"
)

// sparseRatio is how many weights there must be for each nonzero one before blocks of one row beat
// a dense block.
const sparseRatio = 8

// Matrices holds the dense layers that have been lowered, so that those with the same weights share a matrix.
type Matrices map[denseKey]linear.Map

type denseKey struct {
	first                  any // the address of the first weight
	inputs, outputs, batch int
	inputMajor             bool
}

// dense emits the layer without its bias.
func (l *lowering) dense(op network.Dense, x vector) vector {
	inputs, outputs := op.Sizes()
	batch := x.size / inputs
	key := denseKey{inputs: inputs, outputs: outputs, batch: batch, inputMajor: op.InputMajor}
	if op.Weight.F64 != nil {
		key.first = &op.Weight.F64[0]
	} else {
		key.first = &op.Weight.F32[0]
	}
	m := l.matrices[key]
	if m == nil && op.Weight.F64 != nil {
		m = denseMatrix(l, op, op.Weight.F64, batch)
	} else if m == nil {
		m = denseMatrix(l, op, op.Weight.F32, batch)
	}
	if l.matrices != nil && l.err == nil {
		l.matrices[key] = m
	}
	return l.mapped(batch*outputs, m, x, nil, 0)
}

// spread repeats each entry inner times and the whole outer times.
func spread(x []float64, outer, inner int) []float64 {
	if outer*inner == 1 {
		return x
	}
	y := memory.Make[float64](outer * len(x) * inner)[:0]
	for range outer {
		for _, v := range x {
			for range inner {
				y = append(y, v)
			}
		}
	}
	return y
}

func denseMatrix[T float32 | float64](l *lowering, op network.Dense, w []T, batch int) linear.Map {
	var sparse bool
	l.scratch, sparse = nonzeros(l.scratch[:0], w, len(w)/sparseRatio)
	if sparse {
		return l.sparseMatrix(op, l.scratch, batch)
	}
	inputs, outputs := op.Sizes()
	if !l.reserve(len(w) + batch*max(inputs, outputs)) {
		return nil
	}
	weights := kernel.Resize[float64](nil, len(w))
	if op.InputMajor {
		transpose(weights, w, inputs, outputs)
	} else {
		for i, v := range w {
			weights[i] = float64(v)
		}
	}
	return linear.NewBatched(batch, outputs, inputs, weights)
}

// transpose works through a few rows of src at a time, so that it writes whole cache lines.
func transpose[T float32 | float64](dst []float64, src []T, rows, cols int) {
	const band = 8
	for first := 0; first < rows; first += band {
		in := src[first*cols:]
		for c := range cols {
			out := dst[c*rows+first:][:min(band, rows-first)]
			for r := range out {
				out[r] = float64(in[r*cols+c])
			}
		}
	}
}

// nonzeros appends the positions of the nonzero weights, unless there are more than limit.
func nonzeros[T float32 | float64](positions []int32, w []T, limit int) (_ []int32, ok bool) {
	for i, v := range w {
		if v != 0 {
			if len(positions) == limit {
				return positions, false
			}
			positions = append(positions, int32(i))
		}
	}
	return positions, true
}

// sparseMatrix returns a block of one row for each output, given the positions of its weights.
func (l *lowering) sparseMatrix(op network.Dense, positions []int32, batch int) linear.Map {
	inputs, outputs := op.Sizes()
	if !l.reserve((batch+1)*len(positions) + batch*outputs) {
		return nil
	}
	locate := func(p int32) (row, col int32) {
		if op.InputMajor {
			return p % int32(outputs), p / int32(outputs)
		}
		return p / int32(inputs), p % int32(inputs)
	}
	starts := make([]int32, outputs+1) // of each row's entries, by a counting sort
	for _, p := range positions {
		row, _ := locate(p)
		starts[row+1]++
	}
	for row := range outputs {
		starts[row+1] += starts[row]
	}
	weights, cols := make([]float64, len(positions)), make([]int32, len(positions))
	next := slices.Clone(starts)
	for _, p := range positions {
		row, col := locate(p)
		cols[next[row]], weights[next[row]] = col, op.Weight.At(int(p))
		next[row]++
	}
	m := newRows(batch*outputs, batch*len(cols), weights...)
	for b := range batch {
		for row := range outputs {
			addRow(m, b*outputs+row, starts[row], cols[starts[row]:starts[row+1]]...)
		}
		for i := range cols {
			cols[i] += int32(inputs)
		}
	}
	return m
}
