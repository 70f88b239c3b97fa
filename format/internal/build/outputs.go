package build

import (
	"fmt"

	"github.com/lodestar-verifier/lodestar/network"
)

// NoSuchOutput is the error for a name in the option Outputs that a model with the given outputs lacks.
func NoSuchOutput(name string, outputs []string) error {
	const shown = 8
	return fmt.Errorf("it computes no tensor %q; give the option Outputs one of its outputs, %q, or an inner tensor",
		name, outputs[:min(len(outputs), shown)])
}

// ChooseOutputs makes a network that was just read yield the named tensors, if there are any.
func ChooseOutputs(net *network.Network, names []string) error {
	if len(names) == 0 {
		return nil
	}
	var own []string
	for _, v := range net.Out {
		own = append(own, net.Layers[v].Name)
	}
	net.Out = nil
	for _, name := range names {
		v, found := net.Find(name)
		if !found {
			return NoSuchOutput(name, own)
		}
		net.Out = append(net.Out, v)
	}
	return nil
}
