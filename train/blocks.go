package train

import (
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/network"
)

// A block is a dense part of a matrix, with its weights row by row from an offset. No two blocks of a matrix
// have the same row, but they may share weights.
type block struct {
	rows, cols []int32
	weights    int
}

// A matrix is the pattern of a product, and tells where its weights are: fixed, or among a model's parameters.
type matrix struct {
	blocks []block
	// channels is the number of equal runs of columns in each block, such that two runs never read the same
	// neuron. It is 0 if the weights are fixed.
	channels int

	fixed []float64
	own   span    // the parameters that are the weights, as they lie,
	index []int32 // or else the parameter that each weight is
}

// maxIndices limits the rows and columns that a convolution or a pool lists.
const maxIndices = 1 << 29

// ascending returns the n integers from start.
func ascending(start, n int) []int32 {
	list := make([]int32, n)
	for i := range list {
		list[i] = int32(start + i)
	}
	return list
}

// denseMatrix returns a block for each row of a dense layer's input, which has the given size in all.
func denseMatrix(op network.Dense, weights span, size int) *matrix {
	inputs, outputs := op.Sizes()
	m := &matrix{channels: inputs, own: weights}
	for i := range size / inputs {
		m.blocks = append(m.blocks, block{rows: ascending(i*outputs, outputs), cols: ascending(i*inputs, inputs)})
	}
	return m
}

// convMatrix returns a block for each output position and group. Positions that meet the border in the same way
// share their weights.
func convMatrix(op network.Conv, weights span, in, out network.Shape) (*matrix, error) {
	inputs, outputs := op.GroupChannels()
	inArea, outArea := in[2:].Size(), out[2:].Size()
	groups := in[0] * op.Groups
	m := &matrix{channels: inputs}
	var starts []int // of each pattern's weights
	listed := 0
	for p := range op.Patches(in, out) {
		blockSize := outputs * inputs * len(p.Kernel)
		listed += groups * (outputs + inputs*len(p.Kernel))
		if listed+len(m.index) > maxIndices {
			return nil, fmt.Errorf("the convolution exceeds the limit of %d indices and weights", maxIndices)
		}
		if p.Pattern == len(starts) {
			starts = append(starts, len(m.index))
			m.index = appendTaps(m.index, op, weights, p.Kernel)
		}
		for g := 0; g < groups && blockSize > 0; g++ {
			m.blocks = append(m.blocks, block{
				rows:    planes(g*outputs, outputs, outArea, []int32{int32(p.Position)}),
				cols:    planes(g*inputs, inputs, inArea, p.Input),
				weights: starts[p.Pattern] + g%op.Groups*blockSize,
			})
		}
	}
	if slices.Equal(m.index, ascending(weights.start, weights.len())) {
		m.own, m.index = weights, nil
	}
	return m, nil
}

// appendTaps appends the parameters that meet some taps of the kernel: by output channel, input channel and tap.
func appendTaps(index []int32, op network.Conv, weights span, taps []int32) []int32 {
	inputs, outputs := op.GroupChannels()
	kernelSize := network.Shape(op.Kernel).Size()
	index = memory.Grow(index, op.Groups*outputs*inputs*len(taps))
	for o := range op.Groups * outputs {
		for i := range inputs {
			pair := o*inputs + i
			if op.Transposed {
				pair = (o/outputs*inputs+i)*outputs + o%outputs
			}
			for _, tap := range taps {
				index = append(index, int32(weights.start+pair*kernelSize)+tap)
			}
		}
	}
	return index
}

// planes returns the given positions in each of a run of channels.
func planes(first, channels, area int, positions []int32) []int32 {
	list := make([]int32, 0, channels*len(positions))
	for c := first; c < first+channels; c++ {
		for _, at := range positions {
			list = append(list, int32(c*area)+at)
		}
	}
	return list
}

// gatherMatrix returns the matrix whose row i picks entry from[i].
func gatherMatrix(from []int32) *matrix {
	m := &matrix{fixed: []float64{1}}
	rows := ascending(0, len(from))
	for i := range from {
		m.blocks = append(m.blocks, block{rows: rows[i : i+1], cols: from[i : i+1]})
	}
	return m
}

// fixedBlocks returns the matrix of a term of the graph, or nil if it has none.
func fixedBlocks(t graph.Term) *matrix {
	if t.Matrix == nil {
		return nil
	}
	list := linear.WriteOut(t.Matrix)
	m := &matrix{fixed: list.Weights()}
	for i := range list.Len() {
		b := list.At(i)
		m.blocks = append(m.blocks, block{b.Rows, b.Cols, list.Offset(i)})
	}
	return m
}
