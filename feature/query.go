package feature

import (
	"fmt"

	"github.com/lodestar-verifier/lodestar/property"
)

// Confine returns q with the inputs of its network k kept to the table's [Table.Region].
func (t *Table) Confine(q *property.Query, k int) (*property.Query, error) {
	var inputs []property.Var
	for i, tensor := range q.Tensors {
		if tensor.Network != k || tensor.Role != property.Input {
			continue
		}
		for entry := range tensor.Size() {
			inputs = append(inputs, property.Var{Tensor: int32(i), Index: int32(entry)})
		}
	}
	if len(inputs) != len(t.Inputs) {
		return nil, fmt.Errorf("the property declares %d inputs, but the features list %d", len(inputs), len(t.Inputs))
	}
	return q.And(func(b *property.Builder) (property.Formula, error) {
		return t.Region(b, func(i int) property.Var { return inputs[i] })
	})
}

// Label returns q with the table's names for the inputs and outputs of its network k, where they are as many.
// They change how messages spell the variables, and nothing else. Among several networks, a name follows that
// of its tensor, as in A.speed.
func (t *Table) Label(q *property.Query, k int) *property.Query {
	sizes, starts := map[property.Role]int{}, make([]int, len(q.Tensors))
	for i, tensor := range q.Tensors {
		if tensor.Network == k {
			starts[i] = sizes[tensor.Role]
			sizes[tensor.Role] += tensor.Size()
		}
	}
	return q.WithEntries(func(i int) (names []string) {
		tensor := q.Tensors[i]
		var name func(int) string
		switch {
		case tensor.Network != k:
			return tensor.Entries
		case tensor.Role == property.Input && sizes[tensor.Role] == len(t.Inputs):
			name = t.InputName
		case tensor.Role == property.Output && sizes[tensor.Role] == len(t.Outputs):
			name = t.OutputName
		default:
			return tensor.Entries
		}
		prefix := ""
		if len(q.Networks) > 1 {
			prefix = tensor.Name + "."
		}
		for entry := range tensor.Size() {
			names = append(names, prefix+name(starts[i]+entry))
		}
		return names
	})
}
