package torch

import (
	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// The cells, without their weights.
var (
	lstmCell = build.Cell{
		Gates:       []build.Gate{build.InputGate, build.ForgetGate, build.Candidate, build.OutputGate},
		Activations: []network.Op{network.Sigmoid, network.Tanh, network.Tanh},
	}
	gruCell = build.Cell{
		Gates:       []build.Gate{build.ResetGate, build.UpdateGate, build.Candidate},
		Activations: []network.Op{network.Sigmoid, network.Tanh}, ResetAfter: true,
	}
	tanhCell = build.Cell{Gates: []build.Gate{build.Candidate}, Activations: []network.Op{network.Tanh}}
	reluCell = build.Cell{Gates: []build.Gate{build.Candidate}, Activations: []network.Op{network.ReLU}}
)

func recurrentRows() []row {
	return []row{
		{"lstm.input", recurrent(lstmCell)},
		{"gru.input", recurrent(gruCell)},
		{"rnn_tanh.input", recurrent(tanhCell)},
		{"rnn_relu.input", recurrent(reluCell)},
		{"lstm_cell", oneStep(lstmCell)},
		{"gru_cell", oneStep(gruCell)},
		{"rnn_tanh_cell", oneStep(tanhCell)},
		{"rnn_relu_cell", oneStep(reluCell)},
	}
}

// tensors returns a list of tensors, for which one may stand.
func (c *call) tensors(name string) (list []*tensor) {
	if _, one := c.args[name].(*tensor); one {
		return []*tensor{c.tensor(name)}
	}
	for _, value := range typed[[]any](c, name, nil) {
		c.args[name] = value
		list = append(list, c.tensor(name))
	}
	return list
}

// states returns the hidden state of a cell and, for an LSTM, its memory.
func (c *call) states(cell build.Cell) []*tensor {
	states, wanted := c.tensors("hx"), 1
	if len(cell.Gates) == len(lstmCell.Gates) {
		wanted = 2
	}
	if len(states) != wanted {
		c.invalid("hx")
	}
	return states
}

func stateOf(parts []*tensor) build.State {
	parts = append(parts[:len(parts):len(parts)], nil)
	return build.State{Hidden: parts[0], Memory: parts[1]}
}

// oneStep is nn.LSTMCell and its like.
func oneStep(kind build.Cell) operator {
	return func(c *call) {
		cell, x := kind, c.self()
		states := c.states(cell)
		cell.Input, cell.Recurrent = c.tensor("w_ih"), c.tensor("w_hh")
		cell.InputBias, cell.RecurrentBias = c.optional("b_ih"), c.optional("b_hh")
		if c.Failed() {
			return
		}
		_, last := c.Recur(cell, []*tensor{x}, stateOf(states), false)
		for _, t := range []*tensor{last.Hidden, last.Memory}[:len(states)] {
			c.yield(t)
		}
	}
}

// recurrent is nn.LSTM and its like: layers of one or two passes, each with its own weights and state.
func recurrent(kind build.Cell) operator {
	return func(c *call) {
		time := int(build.Truth(c.flag("batch_first", false)))
		steps, states := c.Unstack(c.self(), time), c.states(kind)
		passes := 1 + int(build.Truth(c.flag("bidirectional", false)))
		cells := c.cells(kind, passes*c.integer("num_layers", 1))
		if c.number("dropout", 0) != 0 {
			c.refuseTraining("train")
		}
		c.ignore("train")
		parts := make([][]*tensor, len(states)) // of each state, one for each cell
		for i, state := range states {
			parts[i] = c.Unstack(state, 0)
			c.Require(len(parts[i]) == len(cells), "its state of shape %v does not fit its layers", state.Shape)
		}
		var outputs [][]*tensor // of the passes of the current layer
		for k := 0; k < len(cells) && !c.Failed(); k++ {
			var own []*tensor
			for i := range parts {
				own = append(own, parts[i][k])
			}
			each, last := c.Recur(cells[k], steps, stateOf(own), k%passes == 1)
			for i, t := range []*tensor{last.Hidden, last.Memory}[:len(parts)] {
				parts[i][k] = t
			}
			outputs = append(outputs, each)
			if len(outputs) == passes {
				steps, outputs = c.sideBySide(outputs), nil
			}
		}
		c.yield(c.Stack(time, steps...))
		for _, own := range parts {
			c.yield(c.Stack(0, own...))
		}
	}
}

// sideBySide joins the outputs of one or two passes at each step.
func (c *call) sideBySide(passes [][]*tensor) []*tensor {
	steps := passes[0]
	for t := 0; len(passes) > 1 && t < len(steps) && !c.Failed(); t++ {
		steps[t] = c.Concat(1, steps[t], passes[1][t])
	}
	return steps
}

// cells deals the call's weights out to so many cells.
func (c *call) cells(kind build.Cell, count int) (cells []build.Cell) {
	weights, biased := c.tensors("params"), c.flag("has_biases", true)
	plain := 2 + 2*int(build.Truth(biased))
	each := len(weights) / max(count, 1)
	if each*count != len(weights) || each != plain && each != plain+1 {
		c.invalid("params")
		return nil
	}
	for ; len(weights) > 0; weights = weights[each:] {
		cell := kind
		cell.Input, cell.Recurrent = weights[0], weights[1]
		if biased {
			cell.InputBias, cell.RecurrentBias = weights[2], weights[3]
		}
		if each > plain {
			cell.Projection = weights[plain]
		}
		cells = append(cells, cell)
	}
	return cells
}
