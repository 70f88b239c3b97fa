package onnx

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// attribute returns the named attribute, or nil if it is absent or of another kind.
func (n *node) attribute(name string, kind int64) *attribute {
	var found *attribute
	for i := range n.attributes {
		if a := &n.attributes[i]; a.name == name {
			n.Require(found == nil && a.kind == kind, "its attribute %s is repeated or has the wrong type", name)
			if n.Failed() {
				return nil
			}
			found = a
		}
	}
	return found
}

func (n *node) has(name string) bool {
	return slices.ContainsFunc(n.attributes, func(a attribute) bool { return a.name == name })
}

func (n *node) int(name string, usual int) int {
	if a := n.attribute(name, kindInt); a != nil {
		return build.ClampInt(float64(a.ints[0]))
	}
	return usual
}

// requiredInt returns an attribute that has no default.
func (n *node) requiredInt(name string) int {
	n.Require(n.has(name), "its attribute %s is missing", name)
	return n.int(name, 0)
}

func (n *node) flag(name string, usual bool) bool {
	v := n.int(name, int(build.Truth(usual)))
	n.Require(v == 0 || v == 1, "its attribute %s is %d, not 0 or 1", name, v)
	return v == 1
}

func (n *node) float(name string, usual float32) float64 {
	if a := n.attribute(name, kindFloat); a != nil {
		return float64(floatsOf[float32](a.floats)[0])
	}
	return float64(usual)
}

// ints returns a list attribute, or nil if it is absent.
func (n *node) ints(name string) []int {
	if a := n.attribute(name, kindInts); a != nil {
		return ints(a.ints)
	}
	return nil
}

// strings returns a list attribute, or nil if it is absent.
func (n *node) strings(name string) []string {
	if a := n.attribute(name, kindStrings); a != nil {
		return a.strings
	}
	return nil
}

// choice returns a string attribute that must be one of options, the first being its default.
func (n *node) choice(name string, options ...string) string {
	if a := n.attribute(name, kindString); a != nil {
		if slices.Contains(options, string(a.data)) {
			return string(a.data)
		}
		n.Refuse("%s with %s %q", n.op, name, a.data)
	}
	return options[0]
}

// axis returns the attribute "axis" as an axis of the first input.
func (n *node) axis(usual int) int { return n.Axis(n.int("axis", usual), n.in[0].Rank()) }

// integer returns input i, which must be of an integer type.
func (n *node) integer(i int) *value {
	n.Require(!n.in[i].Type.IsFloat(), "its input %d is %v, not integer", i+1, n.in[i].Type)
	return n.in[i]
}

// inputInts returns the entries of a constant integer input, or nil if it is left out.
func (n *node) inputInts(i int) []int {
	if n.in[i] == nil {
		return nil
	}
	return n.Integers(n.integer(i))
}

// list returns integers that older opsets give as an attribute, and newer ones as input i.
func (n *node) list(name string, i int) []int {
	if n.in[i] == nil {
		return n.ints(name)
	}
	n.Require(!n.has(name), "it has %s both as an attribute and as an input", name)
	return n.inputInts(i)
}

// number returns a scalar that older opsets give as an attribute, and newer ones as input i.
func (n *node) number(name string, i int, usual float32) float64 {
	v := n.in[i]
	if v == nil {
		return n.float(name, usual)
	}
	n.Require(!n.has(name), "it has %s both as an attribute and as an input", name)
	n.Require(v.Value.Len() == 1, "its %s has shape %v, but must be a scalar", name, v.Shape)
	if n.Failed() {
		return float64(usual)
	}
	return v.Value.At(0)
}

// axes resolves a list of distinct axes.
func (n *node) axes(list []int, rank int) []int {
	resolved := make([]int, 0, len(list))
	for _, a := range list {
		a = n.Axis(a, rank)
		n.Require(!slices.Contains(resolved, a), "it lists axis %d twice", a)
		n.Check(make(network.Shape, rank).Check())
		if n.Failed() {
			return nil
		}
		resolved = append(resolved, a)
	}
	return resolved
}

// axesOrAll is like axes, but nil stands for all of them.
func (n *node) axesOrAll(list []int, rank int) []int {
	if list == nil {
		return build.UpTo(rank)
	}
	return n.axes(list, rank)
}

// weight returns constant input i, which must have the type of the first. It is empty if left out.
func (n *node) weight(i int) network.Tensor {
	if n.in[i] == nil {
		return network.Tensor{}
	}
	n.SameType(n.in[0], n.in[i])
	return n.in[i].Value
}
