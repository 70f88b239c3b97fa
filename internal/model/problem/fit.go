package problem

import (
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// assign returns a model for each network that q declares.
func assign(nets []*network.Network, q *property.Query) ([]*network.Network, error) {
	own := 0
	for _, d := range q.Networks {
		if d.EqualTo == "" {
			own++
		}
	}
	if len(nets) != own && len(nets) != len(q.Networks) || slices.Contains(nets, nil) {
		return nil, fmt.Errorf("the property needs %s and was given %d; give one for each network that has no equal-to",
			words.Count(own, "model"), len(nets))
	}
	all := slices.Clone(nets)
	for k, d := range q.Networks {
		if d.EqualTo == "" {
			continue
		}
		twin := slices.IndexFunc(q.Networks[:k], func(n property.Network) bool { return n.Name == d.EqualTo })
		switch {
		case twin < 0:
			return nil, fmt.Errorf("network %s is equal to %s, which is not declared before it", d.Name, d.EqualTo)
		case len(nets) == own:
			all = slices.Insert(all, k, all[twin])
		case all[k] != all[twin]:
			return nil, fmt.Errorf("network %s is declared equal to %s but has another model; "+
				"give the same one, or write isomorphic-to", d.Name, d.EqualTo)
		}
	}
	return all, nil
}

// match returns for each tensor of q the values of its network that, joined, it stands for.
func match(nets []*network.Network, q *property.Query) ([][]network.Value, error) {
	if q.Flat {
		values := [][]network.Value{nets[0].In, nets[0].Out}
		for i, t := range q.Tensors {
			if size := nets[0].Size(values[i]...); size != t.Size() {
				return nil, fmt.Errorf("the property declares %s and the model has %d; "+
					"check that they belong together, and declare %s_0 to %s_%d",
					words.Count(t.Size(), t.Role.String()), size, t.Name, t.Name, size-1)
			}
		}
		return values, nil
	}
	values := make([][]network.Value, len(q.Tensors))
	for k, net := range nets {
		for role, own := range [...][]network.Value{property.Input: net.In, property.Output: net.Out} {
			declared := tensorsOf(q, k, property.Role(role))
			if own != nil && len(declared) != len(own) {
				return nil, fmt.Errorf("network %s declares %s and its model has %d; "+
					"declare each of them, in the model's order",
					q.Networks[k].Name, words.Count(len(declared), property.Role(role).String()+" tensor"), len(own))
			}
			for position, i := range declared {
				v, ok := net.Find(q.Tensors[i].Node)
				if own != nil {
					v = own[position]
				} else if !ok {
					return nil, fmt.Errorf("hidden tensor %s: the model of %s has no tensor named %q; "+
						"give the name of a node's output",
						q.Tensors[i].Name, q.Networks[k].Name, q.Tensors[i].Node)
				}
				if err := fits(q.Tensors[i], &net.Layers[v]); err != nil {
					return nil, err
				}
				values[i] = []network.Value{v}
			}
		}
	}
	return values, nil
}

func tensorsOf(q *property.Query, net int, role property.Role) (indices []int) {
	for i, t := range q.Tensors {
		if t.Network == net && t.Role == role {
			indices = append(indices, i)
		}
	}
	return indices
}

// fits accepts a declared shape that differs from the layer's only in dimensions of 1, or by
// flattening. Any other difference, such as the order of channels, would renumber the entries.
func fits(t property.Tensor, layer *network.Layer) error {
	squeeze := func(shape []int) []int {
		return slices.DeleteFunc(slices.Clone(shape), func(d int) bool { return d == 1 })
	}
	a, b := squeeze(t.Shape), squeeze(layer.Shape)
	switch {
	case t.Size() != layer.Shape.Size() || len(a) > 1 && len(b) > 1 && !slices.Equal(a, b):
		return fmt.Errorf("the property declares %s with shape %s and the model's %s has shape %v; "+
			"declare the model's shape",
			t.Name, property.Brackets(t.Shape), t.Role, layer.Shape)
	case t.Type == "real":
		return nil
	case t.Type != layer.Type.String():
		return fmt.Errorf("the property declares %s as %s and the model's %s is %v; declare it as real",
			t.Name, t.Type, t.Role, layer.Type)
	case layer.Type == network.Float32 || layer.Type.IsInteger():
		return nil
	}
	return fmt.Errorf("the type %s of %s asks for a proof about floating-point execution, which is supported only "+
		"for float32; declare it as real for one in real arithmetic", t.Type, t.Name)
}
