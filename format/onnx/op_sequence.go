package onnx

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// Exporters use sequences for Python's lists of tensors. Their lengths must be constant, so they leave no trace.

// sequenceType marks a value that stands for one. No file can name it.
const sequenceType build.Type = -1 << 40

// newSequence returns an empty constant that stands for a list of tensors.
func (n *node) newSequence(parts []*value) *value {
	n.Spend(len(parts))
	v := build.ConstantOf(sequenceType, network.Shape{0})
	n.r.sequences[v] = parts
	return v
}

// sequence returns the tensors of the first input.
func (n *node) sequence() []*value { return n.r.sequences[n.in[0]] }

// place returns input i as a position in the sequence, up to and including the last that is allowed.
func (n *node) place(i, last int) int {
	at := build.ClampInt(n.number("position", i, float32(last)))
	if at < 0 {
		at += len(n.sequence())
	}
	n.Require(0 <= at && at <= last, "its position is outside a sequence of %d tensors", len(n.sequence()))
	return at
}

func sequenceAt(n *node) *value {
	at := n.place(1, len(n.sequence())-1)
	if n.Failed() {
		return nil
	}
	return n.sequence()[at]
}

func sequenceInsert(n *node) *value {
	at := n.place(2, len(n.sequence()))
	if n.Failed() {
		return nil
	}
	return n.newSequence(slices.Insert(slices.Clone(n.sequence()), at, n.in[1]))
}

func sequenceLength(n *node) *value { return build.Scalar(build.Int64, float64(len(n.sequence()))) }

func concatFromSequence(n *node) *value {
	if n.flag("new_axis", false) {
		return n.Stack(n.requiredInt("axis"), n.sequence()...)
	}
	return n.Concat(n.requiredInt("axis"), n.sequence()...)
}

func splitToSequence(n *node) *value {
	x := n.in[0]
	axis := n.axis(0)
	sizes := n.inputInts(1)
	if n.Failed() {
		return nil
	}
	if n.in[1] == nil && !n.flag("keepdims", true) {
		return n.newSequence(n.Unstack(x, axis))
	}
	if length := x.Shape[axis]; n.in[1] == nil {
		sizes = slices.Repeat([]int{1}, length)
	} else if each := append(sizes, 0)[0]; n.in[1].Rank() == 0 && each > 0 {
		sizes = slices.Repeat([]int{each}, length/each)
		if length%each != 0 {
			sizes = append(sizes, length%each)
		}
	}
	return n.newSequence(n.parts(x, axis, sizes))
}
