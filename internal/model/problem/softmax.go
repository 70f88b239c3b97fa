package problem

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// dropsSoftmax reports whether the logits of net can stand in for a tensor of the query that is their softmax.
func (m *Model) dropsSoftmax(net *network.Network, tensor int) bool {
	if m.Query.Tensors[tensor].Role != property.Output || !m.onlyOrders(tensor) {
		return false
	}
	if m.Arithmetic == Real {
		return true
	}
	// An execution can round any two small probabilities to a tie, but not the largest and a distant one.
	casts := slices.ContainsFunc(net.Layers, func(l network.Layer) bool {
		_, isCast := l.Op.(network.Cast)
		return isCast && l.Type.IsFloat() && l.Type != net.Type
	})
	top := topQuestion{q: m.Query, tensor: int32(tensor), label: -1, seen: map[property.Formula]bool{}}
	return !casts && top.asked(m.Query.Root())
}

// A topQuestion is "does any other entry of the tensor reach the one with the label?".
type topQuestion struct {
	q             *property.Query
	tensor, label int32 // the label is −1 until it is known
	seen          map[property.Formula]bool
}

// asked reports whether f, which only compares entries of the tensor with each other, asks nothing else of them.
func (t *topQuestion) asked(f property.Formula) bool {
	if t.seen[f] {
		return true
	}
	alternatives := []property.Formula{f}
	if !f.IsAtom() {
		t.seen[f] = true
		alternatives = t.q.Parts(f)
		if f.Kind() == property.And {
			return !slices.ContainsFunc(alternatives, func(part property.Formula) bool { return !t.asked(part) })
		}
	}
	var rivals []int32
	for _, part := range alternatives {
		if !part.IsAtom() {
			if !t.asked(part) {
				return false
			}
			continue
		}
		if label, rival, ok := t.q.Compared(part); ok && label.Tensor == t.tensor {
			if t.label >= 0 && t.label != label.Index {
				return false
			}
			t.label = label.Index
			rivals = append(rivals, rival.Index)
		}
	}
	slices.Sort(rivals)
	return len(rivals) == 0 || len(slices.Compact(rivals)) == t.q.Tensors[t.tensor].Size()-1
}
