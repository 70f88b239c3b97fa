package branch

import (
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A Namer names the ReLUs of a faithful graph as saved trees do.
type Namer struct {
	Widths []int           // of the graph's ReLU nodes
	layers map[int32]int32 // the place of each among them
}

// NewNamer returns the namer of a graph.
func NewNamer(g *graph.Graph) Namer {
	n := Namer{layers: map[int32]int32{}}
	for i, node := range g.Nodes {
		if node.Func == (relax.ReLU{}) {
			n.layers[int32(i)] = int32(len(n.Widths))
			n.Widths = append(n.Widths, node.Size)
		}
	}
	return n
}

// Of returns the name of a neuron, or the zero value if it has none.
func (n Namer) Of(neuron graph.Neuron) splits.Split {
	if layer, isReLU := n.layers[neuron.Node]; isReLU {
		return splits.Split{Kind: splits.Phase, Layer: layer, Index: neuron.Index}
	}
	return splits.Split{}
}

// Slots returns the name of each slot of a net but those of its cuts, and the slot of each name.
func (n Namer) Slots(net *layered.Net) (names []splits.Split, slots map[splits.Split]int32) {
	names = make([]splits.Split, net.Free()-len(net.Cuts))
	slots = make(map[splits.Split]int32, len(names))
	for slot, j := range net.Slots {
		if name := n.Of(net.Origin[j]); slot < len(names) && name.Kind == splits.Phase {
			names[slot], slots[name] = name, int32(slot)
		}
	}
	return names, slots
}
