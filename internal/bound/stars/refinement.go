package stars

import (
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
)

// Whole is the level at which a neuron is never cut. For ReLU it is the same as level 0,
// at which an S-shaped function is still cut at zero.
const Whole = -1

// A Refinement gives each neuron its level of refinement, as package star describes.
type Refinement struct {
	Level  int
	Levels [][]int
	Best   int
	Source string
}

// activations returns the nodes of g that apply a function. Refinements count layers by this list.
func activations(g *graph.Graph) (nodes []int) {
	for i := range g.Nodes {
		if g.Nodes[i].Kind == graph.Function {
			nodes = append(nodes, i)
		}
	}
	return nodes
}

// CheckFit reports a refinement that does not fit g.
func CheckFit(r Refinement, g *graph.Graph) error {
	_, err := r.byNode(g)
	return err
}

// byNode returns the refinement's explicit levels for each node of g, or nil if it has none.
func (r Refinement) byNode(g *graph.Graph) (_ [][]int, err error) {
	defer func() {
		if err != nil && r.Source != "" {
			err = fmt.Errorf("%s: %w", r.Source, err)
		}
	}()
	nodes := activations(g)
	switch {
	case r.Best < 0 || r.Level < Whole:
		return nil, fmt.Errorf("cannot refine %d neurons a layer and leave the rest at level %d", r.Best, r.Level)
	case r.Levels == nil:
		return nil, nil
	case len(r.Levels) != len(nodes):
		sizes := make([]int, len(nodes))
		for k, node := range nodes {
			sizes[k] = g.Nodes[node].Size
		}
		return nil, fmt.Errorf("there are levels for %d layers, but the network has %d activation layers, of sizes %v; "+
			"give each a list, or null", len(r.Levels), len(nodes), sizes)
	}
	levels := make([][]int, len(g.Nodes))
	for k, list := range r.Levels {
		node := &g.Nodes[nodes[k]]
		switch {
		case list == nil:
			continue
		case len(list) != node.Size:
			return nil, fmt.Errorf("activation layer %d (%s) has %d neurons, but %d levels; "+
				"give each neuron one, or null for the layer", k, node.Name, node.Size, len(list))
		case slices.Min(list) < Whole:
			return nil, fmt.Errorf("activation layer %d (%s) has the level %d; the least is %d",
				k, node.Name, slices.Min(list), Whole)
		}
		levels[nodes[k]] = list
	}
	return levels, nil
}
