package build

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// A Gate is one of the affine maps of a recurrent cell.
type Gate int

// The gates. An LSTM has the first four, a GRU the candidate and the last two, and a plain RNN only the candidate.
const (
	Candidate Gate = iota
	InputGate
	ForgetGate
	OutputGate
	UpdateGate
	ResetGate
	gateKinds
)

// A Cell is one direction of one recurrent layer.
type Cell struct {
	Gates                    []Gate  // in the order in which the weights hold them
	Input, Recurrent         *Tensor // matrices, with a band of rows for each gate
	InputBias, RecurrentBias *Tensor // likewise, or both nil
	Peepholes                *Tensor // of an LSTM's input, output and forget gates; may be nil
	Projection               *Tensor // of an LSTM's hidden state; may be nil
	ResetAfter               bool    // a GRU resets the product with its recurrent weights, not the state
	// Activations are those of the gates, of the candidate, and of an LSTM's memory. An RNN has one.
	Activations []network.Op
}

// A State is what a cell keeps between steps, with a row for each sequence. Nil stands for zeros.
type State struct{ Hidden, Memory *Tensor }

// Recur unrolls a cell over some steps, from the last if backwards is set. It returns the hidden state at
// each step, and the state after all. The steps share their weights.
func (n *Node) Recur(cell Cell, steps []*Tensor, state State, backwards bool) (each []*Tensor, last State) {
	n.Require(len(steps) > 0 && steps[0].Rank() == 2, "it needs a batch of sequences that are not empty")
	n.Require(cell.Input.Rank() == 2 && cell.Recurrent.Rank() == 2, "its weights are not matrices")
	if n.Failed() {
		return nil, state
	}
	u := n.unrolling(cell)
	batch := steps[0].Shape[0]
	state.Hidden = n.initial(state.Hidden, steps[0].Type, batch, cell.Recurrent.Shape[1])
	step := u.plain
	switch {
	case slices.Contains(cell.Gates, ForgetGate):
		state.Memory = n.initial(state.Memory, steps[0].Type, batch, cell.Recurrent.Shape[0]/len(cell.Gates))
		step = u.lstm
	case slices.Contains(cell.Gates, ResetGate):
		step = u.gru
	}
	each = make([]*Tensor, len(steps))
	for i := 0; i < len(steps) && !n.Failed(); i++ {
		t := i
		if backwards {
			t = len(steps) - 1 - i
		}
		state = step(steps[t], state)
		each[t] = state.Hidden
	}
	return each, state
}

func (n *Node) initial(given *Tensor, typ Type, shape ...int) *Tensor {
	if given == nil {
		return n.Expand(Scalar(typ, 0), shape)
	}
	n.Require(slices.Equal(given.Shape, shape), "its initial state has shape %v, not %v", given.Shape,
		network.Shape(shape))
	return given
}

// An unrolling has a cell's weights by gate, so that each gate becomes one layer with no slices.
type unrolling struct {
	*Node
	Cell
	input, recurrent [gateKinds]affineMap
	peepholes        [gateKinds]*Tensor
}

// An affineMap is a matrix with a row for each output, and a bias that may be nil.
type affineMap struct{ weight, bias *Tensor }

func (n *Node) unrolling(cell Cell) *unrolling {
	u := &unrolling{Node: n, Cell: cell}
	count := len(cell.Gates)
	byGate := func(weight, bias *Tensor) (maps [gateKinds]affineMap) {
		weights, biases := n.Chunks(weight, 0, count), make([]*Tensor, count)
		if bias != nil {
			biases = n.Chunks(bias, 0, count)
		}
		for i, gate := range cell.Gates {
			maps[gate] = affineMap{weights[i], biases[i]}
		}
		return maps
	}
	u.input, u.recurrent = byGate(cell.Input, cell.InputBias), byGate(cell.Recurrent, cell.RecurrentBias)
	if cell.Peepholes != nil {
		p := n.Chunks(cell.Peepholes, 0, 3)
		u.peepholes[InputGate], u.peepholes[OutputGate] = p[0], p[1]
		u.peepholes[ForgetGate] = p[2]
	}
	return u
}

// Linear returns x·weightᵀ + bias. The bias may be nil.
func (n *Node) Linear(x, weight, bias *Tensor) *Tensor {
	if weight.IsConstant && (bias == nil || bias.IsConstant) {
		op := network.Dense{Weight: weight.Value}
		n.SameType(x, weight)
		if bias != nil {
			n.SameType(x, bias)
			op.Bias = bias.Value
		}
		return n.Apply(op, x)
	}
	return n.Affine(n.MatMul(x, n.Swap(weight, -2, -1)), nil, bias)
}

func (u *unrolling) through(m affineMap, x *Tensor) *Tensor { return u.Linear(x, m.weight, m.bias) }

func (u *unrolling) add(a, b *Tensor) *Tensor { return u.Apply(network.Add, a, b) }

func (u *unrolling) mul(a, b *Tensor) *Tensor { return u.Apply(network.Mul, a, b) }

// gate applies an activation to what a gate makes of the input and of the state.
func (u *unrolling) gate(g Gate, activation int, x *Tensor, s State) *Tensor {
	z := u.add(u.through(u.input[g], x), u.through(u.recurrent[g], s.Hidden))
	if u.peepholes[g] != nil {
		z = u.add(z, u.mul(u.peepholes[g], s.Memory))
	}
	return u.Apply(u.Activations[activation], z)
}

func (u *unrolling) plain(x *Tensor, s State) State { return State{Hidden: u.gate(Candidate, 0, x, s)} }

func (u *unrolling) lstm(x *Tensor, s State) State {
	input, forget := u.gate(InputGate, 0, x, s), u.gate(ForgetGate, 0, x, s)
	candidate := u.gate(Candidate, 1, x, s)
	s.Memory = u.add(u.mul(forget, s.Memory), u.mul(input, candidate))
	s.Hidden = u.mul(u.gate(OutputGate, 0, x, s), u.Apply(u.Activations[2], s.Memory))
	if u.Projection != nil {
		s.Hidden = u.Linear(s.Hidden, u.Projection, nil)
	}
	return s
}

func (u *unrolling) gru(x *Tensor, s State) State {
	update, reset := u.gate(UpdateGate, 0, x, s), u.gate(ResetGate, 0, x, s)
	var carried *Tensor
	if u.ResetAfter {
		carried = u.mul(reset, u.through(u.recurrent[Candidate], s.Hidden))
	} else {
		carried = u.through(u.recurrent[Candidate], u.mul(reset, s.Hidden))
	}
	candidate := u.Apply(u.Activations[1], u.add(u.through(u.input[Candidate], x), carried))
	return State{Hidden: u.add(candidate, u.mul(update, u.Apply(network.Sub, s.Hidden, candidate)))}
}
