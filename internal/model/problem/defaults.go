package problem

import (
	"fmt"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// defaultsOf returns the values of each tensor of q that is initialized, and nil for the others.
// The networks and their values are as [match] pairs them with q.
func defaultsOf(nets []*network.Network, q *property.Query, values [][]network.Value) (property.Point, error) {
	defaults := make(property.Point, len(q.Tensors))
	for i, t := range q.Tensors {
		if !t.Initialized {
			continue
		}
		defaults[i] = nets[t.Network].Defaults[values[i][0]]
		if len(defaults[i]) != t.Size() || !roundoff.Finite(defaults[i]...) {
			return nil, fmt.Errorf("%s is declared initialized, but the model has no finite initializer for it; "+
				"leave out that word, and assert its values", t.Name)
		}
	}
	return defaults, nil
}

// pinDefaults returns root together with the conditions that fix each initialized input.
func (f *flattening) pinDefaults(root property.Formula) (property.Formula, error) {
	defaults, err := defaultsOf(f.Networks, f.Query, f.values)
	parts := []property.Formula{root}
	for t, values := range defaults {
		for i, x := range values {
			v := f.FlatVar(property.Var{Tensor: int32(t), Index: int32(i)})
			parts = append(parts, f.Bound(v, property.Equal, property.Float(x)))
		}
	}
	return f.And(parts...), err
}
