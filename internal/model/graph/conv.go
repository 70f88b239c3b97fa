package graph

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/network"
)

// conv emits a block for each output position and group. Positions that meet the border in the
// same way share their weights. It leaves out the bias.
func (l *lowering) conv(op network.Conv, x vector, in, out network.Shape) vector {
	inputs, outputs := op.GroupChannels()
	inArea, outArea, groups := in[2:].Size(), out[2:].Size(), in[0]*op.Groups
	taps := outArea * network.Shape(op.Kernel).Size()
	if op.Transposed {
		taps = min(taps, inArea*network.Shape(op.Kernel).Size())
	}
	indices := groups * (taps*inputs + outArea*outputs)
	if !l.reserve(indices) {
		return vector{size: out.Size()}
	}
	m := &linear.Matrix{Blocks: make([]linear.Block, 0, groups*outArea), Index: make([]int32, 0, indices)}
	var patterns [][]int32 // the kernel positions of each
	starts := []int{0}     // of each pattern's weights
	origin := []int32{0}
	for p := range op.Patches(in, out) {
		blockSize := outputs * inputs * len(p.Kernel)
		if p.Pattern == len(patterns) {
			if !l.reserve(op.Groups * blockSize) {
				return vector{size: out.Size()}
			}
			patterns, starts = append(patterns, slices.Clone(p.Kernel)), append(starts, starts[p.Pattern]+op.Groups*blockSize)
		}
		for g := 0; g < groups && blockSize > 0; g++ {
			m.Blocks = append(m.Blocks, linear.Block{
				Rows:    addPlanes(m, g*outputs*outArea+p.Position, outputs, outArea, origin),
				Cols:    addPlanes(m, g*inputs*inArea, inputs, inArea, p.Input),
				Weights: int32(starts[p.Pattern] + g%op.Groups*blockSize),
			})
		}
	}
	m.Weights = make([]float64, starts[len(patterns)])
	parallel.ForWork(l.threads, len(m.Weights), len(patterns), func(i int) {
		op.PackWeights(m.Weights[starts[i]:starts[i]], patterns[i])
	})
	return l.mapped(out.Size(), m, x, nil, 0)
}

// addPlanes adds to the pool of indices the given positions in each of a run of channels.
func addPlanes(m *linear.Matrix, start, channels, area int, positions []int32) linear.Span {
	index := m.Index
	for c := range channels {
		plane := int32(start + c*area)
		for _, at := range positions {
			index = append(index, plane+at)
		}
	}
	span := linear.Span{Start: int32(len(m.Index)), Len: int32(len(index) - len(m.Index))}
	m.Index = index
	return span
}
