package prune

import (
	"errors"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// A Size tells how large a network is.
type Size struct {
	Neurons int `json:"neurons"` // outputs of activations
	Weights int `json:"weights"` // of dense layers and convolutions
	Zeros   int `json:"zeros"`   // among the weights
}

func measure(net *network.Network) (s Size) {
	for _, l := range net.Layers {
		if isActivation(l.Op) {
			s.Neurons += l.Shape.Size()
		}
		for _, w := range weightOf(l.Op).Float64s() {
			if s.Weights++; w == 0 {
				s.Zeros++
			}
		}
	}
	return s
}

func isActivation(op network.Op) bool {
	switch op.(type) {
	case network.Activation, network.LeakyReLU, network.Clip:
		return true
	}
	return false
}

// weightOf returns the weight of a dense layer or a convolution, or else an empty tensor.
func weightOf(op network.Op) network.Tensor {
	switch op := op.(type) {
	case network.Dense:
		return op.Weight
	case network.Conv:
		return op.Weight
	}
	return network.Tensor{}
}

// zeroWeights is [ByWeights].
func zeroWeights(net *network.Network, sparsity float64) (*network.Network, error) {
	var magnitudes []float64
	for _, l := range net.Layers {
		magnitudes = appendMagnitudes(magnitudes, weightOf(l.Op))
	}
	if magnitudes == nil {
		return nil, errors.New("the model has no dense layer or convolution to prune")
	}
	limit := threshold(magnitudes, sparsity)
	pruned := *net
	pruned.Layers = slices.Clone(net.Layers)
	for i, l := range net.Layers {
		switch op := l.Op.(type) {
		case network.Dense:
			op.Weight = zeroSmall(op.Weight, l.Type, limit)
			pruned.Layers[i].Op = op
		case network.Conv:
			op.Weight = zeroSmall(op.Weight, l.Type, limit)
			pruned.Layers[i].Op = op
		}
	}
	return &pruned, nil
}

func zeroSmall(t network.Tensor, typ network.Type, limit float64) network.Tensor {
	w := slices.Clone(t.Float64s())
	for i, v := range w {
		if math.Abs(v) <= limit {
			w[i] = 0
		}
	}
	return network.NewTensor(typ, t.Shape, w)
}
