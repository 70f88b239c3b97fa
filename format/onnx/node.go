package onnx

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
)

// A value is a tensor of the model.
type value = build.Tensor

// A node is one node of the model, being translated.
type node struct {
	*nodeProto
	*build.Node
	r    *reader
	in   []*value // nil where an optional input is left out
	more []*value // outputs after the first
}

func (n *nodeProto) label() string {
	if n.name == "" && len(n.outputs) > 0 {
		return n.outputs[0]
	}
	return n.name
}

// addNode translates a node whose inputs are all defined. If it is unsupported, its outputs become
// unknown, and reading goes on in search of more to report.
func (r *reader) addNode(proto *nodeProto) error {
	n := &node{nodeProto: proto, Node: r.graph.Node(proto.op, r.prefix+proto.label()), r: r,
		in: make([]*value, len(proto.inputs))}
	if waits, err := n.postpone(); waits {
		return err
	}
	known, isConstant := true, true
	for i, name := range n.inputs {
		if name != "" {
			v, err := r.lookup(name)
			n.Check(err)
			n.in[i] = v
			known = known && !v.IsUnknown
			isConstant = isConstant && v.IsConstant
		}
	}
	var results []*value
	op, supported := n.screen()
	yieldsText := n.followText()
	if supported && known && !n.Failed() {
		first := op.translate(n)
		results = append([]*value{first}, n.more...)
		if yieldsText {
			r.texts[first] = true
		}
	}
	if what, ok := n.Err.(build.Unsupported); ok {
		r.refuse(string(what), n.Label)
		results = nil
	} else if n.Failed() {
		return n.explain()
	}
	return n.define(results, isConstant || n.op == "Shape" || n.op == "Size")
}

// screen checks all that needs no shapes, and returns the operator if the node passes.
func (n *node) screen() (op *operator, supported bool) {
	refuse := func(format string, args ...any) {
		n.r.refuse(fmt.Sprintf(format, args...), n.Label)
		supported = false
	}
	if f := n.r.decoder.functions[functionKey{n.domain, n.op, n.overload}]; f != nil && !standard(n.domain) {
		n.Require(len(n.outputs) > 0, "it has no output")
		return &operator{translate: func(n *node) *value { return n.call(f) }}, true
	}
	op, supported = n.r.findOperator(n.domain, n.op)
	if !supported && !standard(n.domain) {
		refuse("the operator %s of domain %s", words.Printable(n.op), words.Printable(n.domain))
		return nil, false
	}
	if !supported {
		refuse("the operator %s", words.Printable(n.op))
		return nil, false
	}
	for _, a := range n.attributes {
		if !slices.Contains(strings.Fields(op.attributes), a.name) {
			refuse("the attribute %s of %s", words.Printable(a.name), n.op)
		}
	}
	signature, variadic := strings.CutSuffix(op.inputs, "+")
	n.Require(len(n.outputs) > 0, "it has no output")
	n.Require(variadic || len(n.in) <= len(signature), "it has %d inputs, but takes at most %d", len(n.in),
		len(signature))
	if variadic && signature[len(signature)-1] == 'A' && len(n.in) < len(signature) { // there may be none of those
		signature = signature[:len(signature)-1]
	}
	if missing := len(signature) - len(n.in); missing > 0 {
		n.in = append(n.in, make([]*value, missing)...)
	}
	for i := 0; i < len(n.in) && signature != ""; i++ {
		switch kind := signature[min(i, len(signature)-1)]; {
		case n.in[i] == nil:
			n.Require(strings.ContainsRune("xc", rune(kind)), "its input %d is missing", i+1)
		case kind != 'A' && !n.in[i].IsUnknown && (kind == 'S') != (n.in[i].Type == sequenceType):
			n.Fail("its input %d is a tensor where a sequence belongs, or the other way round", i+1)
		case (kind == 'C' || kind == 'c') && !n.in[i].IsConstant:
			refuse("%s whose input %d depends on the model's input", n.op, i+1)
		}
	}
	return op, supported
}

// explain returns the node's error, with its place.
func (n *node) explain() error {
	if _, ok := errors.AsType[*network.NonFiniteError](n.Err); ok {
		for _, name := range n.inputs {
			if v, _ := n.r.lookup(name); v != nil && v.Value.CheckFinite() != nil {
				n.Err = fmt.Errorf("tensor %q %w", name, v.Value.CheckFinite())
				break
			}
		}
	}
	return fmt.Errorf("node %q (%s): %w", n.Label, words.Printable(n.op), n.Err)
}

// define names the node's outputs. With no results they are unknown.
func (n *node) define(results []*value, isConstant bool) error {
	for i, name := range n.outputs {
		v := build.Unknown(isConstant)
		switch {
		case name == "":
			continue
		case n.r.defines(name):
			return errDefinedTwice(name)
		case i < len(results):
			v = results[i]
		case results != nil:
			n.r.refusals[v] = build.Unsupported(fmt.Sprintf("output %d of %s", i+1, n.op))
		}
		if v.IsVariable() {
			if n.r.graph.Layers.Layer(v.Layer).Name != "" { // the node changed nothing, so its name needs a layer
				isText := n.r.texts[v]
				v = n.Reshape(v, v.Shape)
				if isText {
					n.r.texts[v] = true
				}
				if n.Failed() {
					return n.explain()
				}
			}
			n.r.graph.Layers.Name(v.Layer, n.r.prefix+name, n.Label)
		}
		n.r.values[name] = v
	}
	return nil
}
