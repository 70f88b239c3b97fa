package problem

import (
	"reflect"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Rerun is two networks of a query that are the same function, whatever files they came from.
type Rerun struct {
	Network *network.Network
	// Inputs and Outputs have, for each run, the index in Flat of each of the network's inputs and outputs.
	Inputs, Outputs [2][]int32
}

// Reruns pairs each network of the query with the first one that has the same layers and weights, if that is another.
func (m *Model) Reruns() (reruns []Rerun) {
	for second, net := range m.Networks {
		first := slices.IndexFunc(m.Networks[:second], func(other *network.Network) bool { return same(net, other) })
		if first < 0 {
			continue
		}
		r := Rerun{Network: net}
		for run, k := range [...]int{first, second} {
			r.Inputs[run], r.Outputs[run] = m.indices(k, property.Input), m.indices(k, property.Output)
		}
		if len(r.Outputs[0]) == net.Outputs() && len(r.Outputs[1]) == net.Outputs() {
			reruns = append(reruns, r)
		}
	}
	return reruns
}

// indices returns those in Flat of the tensors of network k that have a role.
func (m *Model) indices(k int, role property.Role) (indices []int32) {
	for _, t := range tensorsOf(m.Query, k, role) {
		for i := range m.Query.Tensors[t].Size() {
			indices = append(indices, m.FlatVar(property.Var{Tensor: int32(t), Index: int32(i)}).Index)
		}
	}
	return indices
}

// same reports whether two networks differ in nothing but names.
func same(a, b *network.Network) bool {
	sameLayer := func(x, y network.Layer) bool {
		return x.Type == y.Type && slices.Equal(x.Args, y.Args) && slices.Equal(x.Shape, y.Shape) &&
			reflect.DeepEqual(x.Op, y.Op)
	}
	return a == b ||
		slices.Equal(a.In, b.In) && slices.Equal(a.Out, b.Out) && slices.EqualFunc(a.Layers, b.Layers, sameLayer)
}

// IsTotal reports whether the networks are plainly defined at every input, in real arithmetic.
func (m *Model) IsTotal() bool {
	isPartial := func(n graph.Node) bool {
		_, partial := n.Func.(relax.Partial)
		return partial
	}
	mayFail := func(net *network.Network) bool {
		return slices.ContainsFunc(net.Layers, func(l network.Layer) bool { return !isTotal(l.Op) })
	}
	return !slices.ContainsFunc(m.Base.Nodes, isPartial) || !slices.ContainsFunc(m.Networks, mayFail)
}

// isTotal knows the usual operators round a softmax, whose reciprocal is defined whatever its bounds suggest.
func isTotal(op network.Op) bool {
	switch op := op.(type) {
	case network.Input, network.Constant, network.Dense, network.Conv, network.BatchNorm, network.MaxPool,
		network.AveragePool, network.Dropout, network.Reshape, network.Select, network.Reduce, network.Softmax:
		return true
	case network.Binary:
		return slices.Contains([]network.Binary{network.Add, network.Sub, network.Mul, network.Min, network.Max}, op)
	}
	return slices.Contains([]network.Op{network.ReLU, network.Sigmoid, network.Tanh, network.Gelu, network.Sign}, op)
}
