package onnx

import (
	"context"
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// DecodeDeclared is [DecodeFileContext] for the input tensors that a VNN-LIB 2.0 query declares. They give
// sizes to dynamic dimensions. If they are as many as the graph lists, an input that has an initializer is
// an input all the same; or, if it is declared initialized, one that has the initializer for its default.
func DecodeDeclared(
	ctx context.Context, path string, data []byte, inputs []property.Tensor,
) (net *network.Network, external []string, err error) {
	r := newReader(ctx, maxWork, nil)
	r.declared = inputs
	for _, t := range inputs {
		r.shapes = append(r.shapes, t.Shape)
	}
	return r.readFile(path, data)
}

// suppliedInputs returns the inputs of the network, among those that the graph lists.
func (r *reader) suppliedInputs(listed []valueInfo) []valueInfo {
	if len(r.declared) != len(listed) { // older exporters list the weights as inputs too
		return slices.DeleteFunc(listed, func(in valueInfo) bool { return r.stored[in.name] != nil })
	}
	for i, in := range listed {
		if !r.declared[i].Initialized {
			delete(r.stored, in.name)
		}
	}
	return listed
}

// addDefaulted adds an input that no node reads, since they read its initializer as a constant.
func (r *reader) addDefaulted(name string) error {
	initial, err := r.lookup(name)
	if err != nil {
		return fmt.Errorf("input %q: %w", name, err)
	}
	x, err := r.graph.Input(name, initial.Shape)
	if err != nil {
		return err
	}
	if r.defaults == nil {
		r.defaults = map[network.Value][]float64{}
	}
	r.defaults[x.Layer] = initial.Value.Float64s()
	return nil
}
