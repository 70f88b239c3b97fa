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
		w := weightOf(l.Op)
		s.Weights, s.Zeros = s.Weights+w.Len(), s.Zeros+zeros(w.F32)+zeros(w.F64)
	}
	return s
}

func zeros[T float32 | float64](weights []T) (n int) {
	for _, w := range weights {
		zero := 0
		if math.Float64bits(float64(w))<<1 == 0 {
			zero = 1
		}
		n += zero
	}
	return n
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
	magnitudes := make([]float64, 0, measure(net).Weights)
	for _, l := range net.Layers {
		magnitudes = appendMagnitudes(magnitudes, weightOf(l.Op))
	}
	if len(magnitudes) == 0 {
		return nil, errors.New("the model has no dense layer or convolution to prune")
	}
	limit := threshold(magnitudes, sparsity)
	pruned := *net
	pruned.Layers = slices.Clone(net.Layers)
	for i, l := range net.Layers {
		switch op := l.Op.(type) {
		case network.Dense:
			op.Weight = zeroSmall(op.Weight, limit)
			pruned.Layers[i].Op = op
		case network.Conv:
			op.Weight = zeroSmall(op.Weight, limit)
			pruned.Layers[i].Op = op
		}
	}
	return &pruned, nil
}

func zeroSmall(t network.Tensor, limit float64) network.Tensor {
	return network.Tensor{Shape: t.Shape, F32: zeroedUpTo(t.F32, limit), F64: zeroedUpTo(t.F64, limit)}
}

// zeroedUpTo looks each result up, since a branch on the weights would be a guess.
func zeroedUpTo[T float32 | float64](weights []T, limit float64) []T {
	weights = slices.Clone(weights)
	for i, w := range weights {
		large := 0
		if math.Abs(float64(w)) > limit {
			large = 1
		}
		weights[i] = [2]T{0, w}[large]
	}
	return weights
}
