package onnx

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
)

const scanAttributes = "body directions num_scan_inputs scan_input_axes scan_input_directions scan_output_axes " +
	"scan_output_directions"

// loop unrolls a Loop whose count and conditions do not depend on the model's input.
func loop(n *node) *value {
	body, state := n.subgraph("body"), n.in[2:]
	count, conditional := build.ClampInt(n.number("trip count", 0, build.MaxInt)), n.in[1] != nil
	n.Require(n.in[0] != nil || conditional, "it never ends")
	n.Require(len(body.outputs) > len(state), "its body has too few outputs")
	if n.Failed() {
		return nil
	}
	condition := build.Scalar(build.Bool, n.number("condition", 1, 1))
	scans := make([][]*value, len(body.outputs)-1-len(state))
	for i := 0; i < count && condition.Value.At(0) != 0; i++ {
		results := n.pass(body, i, slices.Concat([]*value{build.Scalar(build.Int64, float64(i)), condition}, state))
		if results == nil {
			return n.unknown()
		}
		condition, state = results[0], results[1:][:len(state)]
		switch {
		case !condition.IsConstant || condition.Shape.Size() != 1:
			return n.Refuse("Loop whose condition depends on the model's input")
		case !conditional && condition.Value.At(0) == 0: // the specification goes on, and onnxruntime stops
			return n.Refuse("Loop that takes no condition, but whose body ends it")
		}
		for k := range scans {
			scans[k] = append(scans[k], results[1+len(state)+k])
		}
	}
	outputs := slices.Clone(state)
	for _, parts := range scans {
		outputs = append(outputs, n.Stack(0, parts...))
	}
	return n.yield(outputs)
}

// scan unrolls a Scan.
func scan(n *node) *value {
	if n.r.opset < 9 {
		return n.Refuse("Scan before opset 9")
	}
	body, scanned := n.subgraph("body"), n.requiredInt("num_scan_inputs")
	states := len(n.in) - scanned
	n.Require(!slices.Contains(n.in, nil), "one of its inputs is missing")
	n.Require(scanned > 0 && states >= 0 && len(body.outputs) >= states, "it cannot scan %d of its inputs", scanned)
	if n.Failed() {
		return nil
	}
	state, scans := n.in[:states], make([][]*value, len(body.outputs)-states)
	inAxes, inReversed := n.scanOrder("scan_input", scanned)
	outAxes, outReversed := n.scanOrder("scan_output", len(scans))
	sequences := make([][]*value, scanned)
	for k := 0; k < scanned && !n.Failed(); k++ {
		sequences[k] = n.Unstack(n.in[states+k], inAxes[k])
		n.Require(len(sequences[k]) == len(sequences[0]), "the inputs that it scans differ in length")
		if inReversed[k] != 0 {
			slices.Reverse(sequences[k])
		}
	}
	for i := 0; i < len(sequences[0]) && !n.Failed(); i++ {
		inputs := slices.Clone(state)
		for _, parts := range sequences {
			inputs = append(inputs, parts[i])
		}
		results := n.pass(body, i, inputs)
		if results == nil {
			return n.unknown()
		}
		state = results[:states]
		for k := range scans {
			scans[k] = append(scans[k], results[states+k])
		}
	}
	outputs := slices.Clone(state)
	for k := 0; k < len(scans) && !n.Failed(); k++ {
		if outReversed[k] != 0 {
			slices.Reverse(scans[k])
		}
		outputs = append(outputs, n.Stack(outAxes[k], scans[k]...))
	}
	return n.yield(outputs)
}

// scanOrder returns the axis and the direction of each of a Scan's inputs, or of each of its outputs.
func (n *node) scanOrder(side string, count int) (axes, reversed []int) {
	list := func(name string) []int {
		if !n.has(name) {
			return make([]int, count)
		}
		given := n.ints(name)
		n.Require(len(given) == count, "its attribute %s must have %d entries", name, count)
		return given
	}
	return list(side + "_axes"), list(side + "_directions")
}

// unknown makes all of the node's outputs unknown, after something within it was refused.
func (n *node) unknown() *value {
	return n.yield(slices.Repeat([]*value{build.Unknown(false)}, len(n.outputs)))
}
