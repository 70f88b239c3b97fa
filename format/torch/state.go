package torch

import (
	"errors"
	"fmt"
	"strings"

	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/network/arch"
)

const maxName = 1024

type namedView struct {
	name string
	view
}

// state loads named tensors onto the architecture.
func (d *decoder) state(views []namedView, ordered bool) (*network.Network, error) {
	if len(views) > maxLayers {
		return nil, fmt.Errorf("it exceeds the limit of %d tensors", maxLayers)
	}
	state := arch.State{Ordered: ordered}
	for _, v := range views {
		if len(v.name) > maxName {
			return nil, fmt.Errorf("the name %.80q exceeds the limit of %d bytes", v.name, maxName)
		}
		t, err := v.read(d.budget)
		if err == nil && !isFloat(v.dtype) && strings.HasSuffix(v.name, "weight") {
			err = errElementType
		}
		if err != nil {
			return nil, fmt.Errorf("tensor %.80q: %w", v.name, err)
		}
		if !isFloat(v.dtype) { // a counter must not make the network float64
			t, _ = network.Apply(network.Cast{To: network.Float32}, network.Float32, t) // it takes any shape
		}
		// DataParallel and torch.compile wrap the model.
		name := strings.TrimPrefix(strings.TrimPrefix(v.name, "module."), "_orig_mod.")
		state.Parameters = append(state.Parameters, arch.Parameter{Name: name, Value: t})
	}
	switch {
	case len(views) == 0:
		return nil, errors.New("it holds no tensors")
	case d.Layers == nil:
		return nil, fmt.Errorf("it holds weights but not the layers that join them: %v; "+
			"if the model is a plain chain, list its layers in the option Layers, as in 256,relu,10; "+
			"otherwise %s", state, exportAdvice)
	}
	shape := d.batchedShape()
	if shape == nil {
		shape = d.Layers.InputShape(state)
		if shape == nil {
			return nil, errNeedsShape
		}
	}
	return d.Layers.Build(shape, arch.Stored(state))
}
