package problem

import (
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// Evaluate runs the networks on the input tensors of at, which must have their declared sizes, and
// returns every tensor of q. Inputs come back rounded to their model's type. Unlike [Model.Run] it
// takes nothing that the query asserts for granted.
func Evaluate(nets []*network.Network, q *property.Query, at property.Point) (property.Point, error) {
	nets, err := assign(nets, q)
	if err != nil {
		return nil, err
	}
	values, err := match(nets, q)
	if err != nil {
		return nil, err
	}
	defaults, err := defaultsOf(nets, q, values)
	if err != nil {
		return nil, err
	}
	point := make(property.Point, len(q.Tensors))
	for i, t := range q.Tensors {
		var inputs []float64
		for _, j := range tensorsOf(q, t.Network, property.Input) {
			given := at[j]
			if defaults[j] != nil {
				given = defaults[j]
			}
			inputs = append(inputs, given...)
		}
		point[i] = nets[t.Network].EvalValues(inputs, values[i]...)
	}
	return point, nil
}
