package train

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/network"
)

// A model is a network with all of its parameters in one vector.
type model[T kernel.Float] struct {
	net          *network.Network
	values, grad []T
	spans        [][]span // for each layer, those of its tensors
}

// A span is the place of one tensor in a model's vectors.
type span struct{ start, end int }

func (s span) len() int { return s.end - s.start }

// within returns the part of a vector that a span covers.
func within[T any](vector []T, s span) []T { return vector[s.start:s.end] }

// The order of a layer's tensors. Batch normalisation has its scale in the place of the weight.
const (
	weight = iota
	bias
	runningMean
	runningVariance
)

// vectorLanes is the width at which kernels sweep a model's vectors, whose length it divides.
const vectorLanes = 64

func newModel[T kernel.Float](net *network.Network) *model[T] {
	own := *net
	own.Layers = slices.Clone(net.Layers)
	m := &model[T]{net: &own, spans: make([][]span, len(net.Layers))}
	var tensors []network.Tensor
	end := 0
	biases := looseBiases(net)
	for i := range own.Layers {
		l := &own.Layers[i]
		if dense, ok := l.Op.(network.Dense); ok && dense.InputMajor {
			l.Op = outputMajor(dense, l.Type)
		}
		if _, constant := l.Op.(network.Constant); constant && !biases[i] {
			continue
		}
		for _, t := range l.Tensors() {
			m.spans[i] = append(m.spans[i], span{end, end + t.Len()})
			tensors, end = append(tensors, t), end+t.Len()
		}
	}
	size := (end + vectorLanes - 1) / vectorLanes * vectorLanes
	m.values, m.grad = kernel.Resize[T](nil, size), kernel.Resize[T](nil, size)
	for k, s := range slices.Concat(m.spans...) {
		for i := range s.len() {
			m.values[s.start+i] = T(tensors[k].At(i))
		}
	}
	return m
}

func outputMajor(d network.Dense, t network.Type) network.Dense {
	order, _ := network.Transpose(d.Weight.Shape, []int{1, 0}) // a weight is a matrix
	weights := index.Pick(order.Index, d.Weight.Float64s())
	return network.Dense{Weight: network.NewTensor(t, order.Shape, weights), Bias: d.Bias}
}

// tensorsOf returns the spans of one of the tensors of every layer with an operator of type Op.
func tensorsOf[Op network.Op, T kernel.Float](m *model[T], which int) (list []span) {
	for i, l := range m.net.Layers {
		if _, ok := l.Op.(Op); ok {
			list = append(list, m.spans[i][which])
		}
	}
	return list
}

// weights returns the spans of the weights of dense layers and convolutions.
func (m *model[T]) weights() []span {
	return append(tensorsOf[network.Dense](m, weight), tensorsOf[network.Conv](m, weight)...)
}

// export returns the network with the given parameters.
func (m *model[T]) export(values []T) *network.Network {
	net := *m.net
	net.Layers = slices.Clone(net.Layers)
	for i, spans := range m.spans {
		l := &net.Layers[i]
		tensors := l.Tensors()
		for k, s := range spans {
			if s.len() == 0 {
				continue
			}
			entries := make([]float64, s.len())
			for j := range entries {
				entries[j] = float64(values[s.start+j])
			}
			tensors[k] = network.NewTensor(l.Type, tensors[k].Shape, entries)
		}
		l.Op = withTensors(l.Op, tensors)
	}
	return &net
}

func withTensors(op network.Op, t []network.Tensor) network.Op {
	switch op := op.(type) {
	case network.Dense:
		op.Weight, op.Bias = t[weight], t[bias]
		return op
	case network.Conv:
		op.Weight, op.Bias = t[weight], t[bias]
		return op
	case network.Constant:
		return network.Constant{Value: t[0]}
	case network.BatchNorm:
		op.Scale = t[weight]
		op.Bias = t[bias]
		op.Mean = t[runningMean]
		op.Variance = t[runningVariance]
		return op
	}
	return op
}
