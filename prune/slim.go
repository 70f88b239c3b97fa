package prune

import (
	"errors"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/network"
)

// slimNeurons is [BySlimming].
func slimNeurons(net *network.Network, sparsity float64) (*network.Network, error) {
	blocks := findBlocks(net)
	if blocks == nil {
		return nil, errors.New("slimming needs a batch norm between two dense layers or convolutions, " +
			"as in 256,bn,relu,10; " +
			"train the model with them, or prune its weights")
	}
	var magnitudes []float64
	for _, b := range blocks {
		magnitudes = append(magnitudes, b.scales...)
	}
	limit := threshold(magnitudes, sparsity)
	layers := slices.Clone(net.Layers)
	for _, b := range blocks {
		b.narrow(layers, b.survivors(limit))
	}
	builder := network.NewBuilder(net.Type)
	for _, l := range layers {
		builder.Name(builder.Add(l.Op, l.Args...), l.Name, l.Node)
	}
	slim, err := builder.Network(net.Out...)
	if err == nil {
		slim.Names, slim.Limits = net.Names, net.Limits
	}
	return slim, err
}

// A block is the layers that share some channels: their producer, their batch norm, any that pass
// them on, and their consumer.
type block struct {
	path   []network.Value
	scales []float64 // magnitudes
}

func findBlocks(net *network.Network) (blocks []block) {
	readers := make([][]network.Value, len(net.Layers))
	for i, l := range net.Layers {
		for _, a := range l.Args {
			readers[a] = append(readers[a], network.Value(i))
		}
	}
	for i, l := range net.Layers {
		if !mixesChannels(l) {
			continue
		}
		path := follow(net, readers, network.Value(i))
		if len(path) < 3 {
			continue
		}
		if norm, ok := net.Layers[path[1]].Op.(network.BatchNorm); ok {
			blocks = append(blocks, block{path, appendMagnitudes(nil, norm.Scale)})
		}
	}
	return blocks
}

// follow returns the path from a producer to the one consumer of its channels, or nil.
func follow(net *network.Network, readers [][]network.Value, v network.Value) []network.Value {
	for path := []network.Value{v}; len(readers[v]) == 1 && !slices.Contains(net.Out, v); {
		v = readers[v][0]
		l := net.Layers[v]
		path = append(path, v)
		if mixesChannels(l) {
			return path
		}
		if _, norm := l.Op.(network.BatchNorm); !(norm && len(path) == 2) && !keepsChannels(l) {
			break
		}
	}
	return nil
}

func mixesChannels(l network.Layer) bool {
	switch op := l.Op.(type) {
	case network.Dense:
		return len(l.Shape) == 2 && l.Shape[0] == 1
	case network.Conv:
		return op.Groups == 1 && !op.Transposed && l.Shape[0] == 1
	}
	return false
}

func keepsChannels(l network.Layer) bool {
	switch l.Op.(type) {
	case network.Dropout, network.MaxPool, network.AveragePool:
		return true
	case network.Reshape:
		return len(l.Shape) == 2 && l.Shape[0] == 1
	}
	return isActivation(l.Op)
}

// survivors returns the channels whose scales are above the limit, or else the largest one.
func (b block) survivors(limit float64) (keep []int) {
	for c, scale := range b.scales {
		if scale > limit {
			keep = append(keep, c)
		}
	}
	if keep == nil {
		keep = []int{slices.Index(b.scales, slices.Max(b.scales))}
	}
	return keep
}

// narrow leaves the block's layers only the given channels.
func (b block) narrow(layers []network.Layer, keep []int) {
	for i, v := range b.path {
		l, side := &layers[v], 0 // the axis of a weight that runs over the channels
		if i > 0 {
			side = 1
		}
		take := func(t network.Tensor, axis int) network.Tensor { return b.take(t, l.Type, axis, keep) }
		switch op := l.Op.(type) {
		case network.Dense:
			if i == 0 {
				op.Bias = take(op.Bias, len(op.Bias.Shape)-1)
			}
			if op.InputMajor {
				side = 1 - side
			}
			op.Weight = take(op.Weight, side)
			l.Op = op
		case network.Conv:
			op.Weight = take(op.Weight, side)
			if i == 0 {
				op.Bias = take(op.Bias, 0)
			}
			l.Op = op
		case network.BatchNorm:
			op.Scale = take(op.Scale, 0)
			op.Bias = take(op.Bias, 0)
			op.Mean = take(op.Mean, 0)
			op.Variance = take(op.Variance, 0)
			l.Op = op
		case network.Reshape:
			l.Op = network.Reshape{Shape: network.Shape{1, op.Shape[1] / len(b.scales) * len(keep)}}
		}
	}
}

// take keeps some channels of an axis, along which each channel has an equal run of entries.
func (b block) take(t network.Tensor, typ network.Type, axis int, keep []int) network.Tensor {
	if t.Len() == 0 {
		return t
	}
	shape, run := slices.Clone(t.Shape), t.Shape[axis]/len(b.scales)
	shape[axis] = len(keep) * run
	kept := index.Take(t.Shape, shape, func(a, i int) int {
		if a == axis {
			return keep[i/run]*run + i%run
		}
		return i
	})
	return network.NewTensor(typ, shape, index.Pick(kept, t.Float64s()))
}
