package onnx

import (
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// suppliedInputs returns the inputs of the network, among those that the graph lists.
func (r *reader) suppliedInputs(listed []valueInfo) []valueInfo {
	if len(r.Declared) != len(listed) { // older exporters list the weights as inputs too
		return slices.DeleteFunc(listed, func(in valueInfo) bool { return r.stored[in.name] != nil })
	}
	for i, in := range listed {
		if !r.Declared[i].Initialized {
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
	x, err := r.graph.Input(name, initial.Type, initial.Shape)
	if err != nil {
		return err
	}
	if r.defaults == nil {
		r.defaults = map[network.Value][]float64{}
	}
	r.defaults[x.Layer] = initial.Value.Float64s()
	return nil
}
