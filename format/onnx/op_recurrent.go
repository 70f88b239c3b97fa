package onnx

import (
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

const recurrentAttributes = "activation_alpha activation_beta activations clip direction hidden_size layout"

// The inputs of LSTM. GRU and RNN have all but the last two.
const (
	recurrentX = iota
	recurrentW
	recurrentR
	recurrentB
	recurrentLengths
	recurrentHidden
	recurrentMemory
	recurrentPeepholes
)

// recurrent returns the translation of an operator whose cells have the given gates, in the order of
// its weights, and by default the given activations.
func recurrent(gates []build.Gate, activations ...string) translation {
	return func(n *node) *value {
		direction := n.choice("direction", "forward", "reverse", "bidirectional")
		passes := 1 + int(build.Truth(direction == "bidirectional"))
		layout := int(build.Truth(n.flag("layout", false))) // the axis of time in X, and of direction in a state
		n.Require(n.in[recurrentX].Rank() == 3, "its input of shape %v is not a batch of sequences", n.in[0].Shape)
		steps := n.Unstack(n.in[recurrentX], layout)
		if slices.ContainsFunc(n.inputInts(recurrentLengths), func(length int) bool { return length != len(steps) }) {
			return n.Refuse("%s on sequences of different lengths", n.op)
		}
		functions := n.recurrentActivations(slices.Repeat(activations, passes))
		var outputs, hidden, memory []*value
		for pass := 0; pass < passes && !n.Failed(); pass++ {
			cell := n.cell(gates, pass, passes)
			cell.Activations = functions[pass*len(activations):][:len(activations)]
			state := build.State{
				Hidden: n.ofPass(recurrentHidden, layout, pass, passes),
				Memory: n.ofPass(recurrentMemory, layout, pass, passes),
			}
			each, last := n.Recur(cell, steps, state, pass == 1 || direction == "reverse")
			outputs = append(outputs, n.Stack(layout, each...))
			hidden, memory = append(hidden, last.Hidden), append(memory, last.Memory)
		}
		if n.Failed() {
			return nil
		}
		results := []*value{n.Stack(1+layout, outputs...), n.Stack(layout, hidden...)}
		if n.op == "LSTM" {
			results = append(results, n.Stack(layout, memory...))
		}
		return n.yield(results)
	}
}

// ofPass returns the part of input i that serves one direction, or nil if the input is left out.
func (n *node) ofPass(i, axis, pass, passes int) *value {
	if i >= len(n.in) || n.in[i] == nil {
		return nil
	}
	parts := n.Unstack(n.in[i], axis)
	if len(parts) != passes {
		return n.Fail("its input %d of shape %v does not have %d directions", i+1, n.in[i].Shape, passes)
	}
	return parts[pass]
}

// cell returns the weights of one direction.
func (n *node) cell(gates []build.Gate, pass, passes int) build.Cell {
	cell := build.Cell{
		Gates: gates, Input: n.ofPass(recurrentW, 0, pass, passes), Recurrent: n.ofPass(recurrentR, 0, pass, passes),
		Peepholes:  n.ofPass(recurrentPeepholes, 0, pass, passes),
		ResetAfter: n.int("linear_before_reset", 0) != 0,
	}
	if biases := n.ofPass(recurrentB, 0, pass, passes); biases != nil {
		halves := n.Chunks(biases, 0, 2)
		cell.InputBias, cell.RecurrentBias = halves[0], halves[1]
	}
	if n.has("clip") || n.flag("input_forget", false) { // runtimes differ on where these apply
		n.Refuse("%s with clip or input_forget", n.op)
	}
	return cell
}

// recurrentActivations returns the node's activations. Each takes its parameters from the front of their lists.
func (n *node) recurrentActivations(usual []string) (ops []network.Op) {
	names := usual
	if n.has("activations") {
		names = n.strings("activations")
	}
	if n.op == "RNN" && len(names) == 2 { // its default lists both directions
		names = names[:len(usual)]
	}
	n.Require(len(names) == len(usual), "it has %d activations, not %d", len(names), len(usual))
	taken := map[string]int{}
	next := func(name string) float64 {
		list, i := n.vector(name), taken[name]
		taken[name]++
		if list == nil || i >= list.Shape[0] { // runtimes differ on the defaults
			n.Refuse("%s with too few entries in %s", n.op, name)
			return 0
		}
		return list.Value.At(i)
	}
	for _, name := range names {
		switch strings.ToLower(name) {
		case "sigmoid":
			ops = append(ops, network.Sigmoid)
		case "tanh":
			ops = append(ops, network.Tanh)
		case "relu":
			ops = append(ops, network.ReLU)
		case "leakyrelu":
			ops = append(ops, network.LeakyReLU{Alpha: next("activation_alpha")})
		case "hardsigmoid":
			ops = append(ops, network.HardSigmoid{Alpha: next("activation_alpha"), Beta: next("activation_beta")})
		default:
			n.Refuse("%s with the activation %q", n.op, name)
		}
	}
	return ops
}

var (
	lstm = recurrent([]build.Gate{build.InputGate, build.OutputGate, build.ForgetGate, build.Candidate},
		"Sigmoid", "Tanh", "Tanh")
	gru = recurrent([]build.Gate{build.UpdateGate, build.ResetGate, build.Candidate}, "Sigmoid", "Tanh")
	rnn = recurrent([]build.Gate{build.Candidate}, "Tanh")
)
