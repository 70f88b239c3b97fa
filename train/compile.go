package train

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/network"
)

// A form is what a tensor stands for. A linear map takes a radius through its absolute value, and
// leaves out its bias.
type form uint8

const (
	point form = iota
	radius
)

// A rule adds the ops of one node to a program, given the tensor that stands for each earlier node.
// Only a linear node is asked for a radius; every other one must be increasing.
type rule[T kernel.Float] struct {
	linear bool
	emit   func(p *program[T], arg func(node int) *tensor[T], f form) *tensor[T]
}

// newMachine compiles a network up to a tensor, and for boxes as well if asked.
func newMachine[T kernel.Float](
	net *network.Network, output network.Value, team *parallel.Team, boxes bool,
) (*machine[T], error) {
	m := &machine[T]{model: newModel[T](net), kernels: kernel.Active[T](), team: team}
	rules, last, err := m.wire(output)
	if err != nil {
		return nil, err
	}
	points := make([]*tensor[T], len(rules))
	points[0] = m.points.tensor(net.Inputs())
	for k := 1; k < len(rules); k++ {
		points[k] = rules[k].emit(&m.points, func(node int) *tensor[T] { return points[node] }, point)
	}
	m.input, m.output = points[0], points[last]
	if boxes {
		m.compileBoxes(rules, last)
	}
	return m, nil
}

// tensor adds a tensor, which is learned if one of those it comes from is.
func (p *program[T]) tensor(rows int, from ...*tensor[T]) *tensor[T] {
	t := &tensor[T]{rows: rows, learned: slices.ContainsFunc(from, func(t *tensor[T]) bool { return t.learned })}
	p.tensors = append(p.tensors, t)
	return t
}

func (p *program[T]) add(o op[T]) { p.ops = append(p.ops, o) }
