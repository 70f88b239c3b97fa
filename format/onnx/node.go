package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
)

// A node is one node of the model, being translated. It keeps its first error. After that its
// methods return stand-ins, so a translation checks failed before it indexes by their results.
type node struct {
	*nodeProto
	r    *reader
	in   []*value // nil where an optional input is left out
	more []*value // outputs after the first
	err  error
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
	n := &node{nodeProto: proto, r: r, in: make([]*value, len(proto.inputs))}
	if v := n.softplusPart(); n.failed() {
		return n.explain()
	} else if v != nil {
		return n.define([]*value{v}, false)
	}
	known, isConstant := true, true
	for i, name := range n.inputs {
		if name != "" {
			v, err := r.lookup(name)
			n.check(err)
			n.in[i], known, isConstant = v, known && !v.unknown, isConstant && v.isConstant
		}
	}
	var results []*value
	if op, supported := n.screen(); supported && known && !n.failed() {
		first := op.translate(n)
		results = append([]*value{first}, n.more...)
	}
	if e, ok := errors.AsType[*network.NonFiniteError](n.err); ok && math.IsInf(e.Value, -1) && (n.op == "Add" || n.op == "Where") {
		n.err = unsupported(n.op + " with a constant of -Inf, such as an attention mask")
	}
	if what, ok := n.err.(unsupported); ok {
		r.refuse(string(what), n.label())
		results = nil
	} else if n.failed() {
		return n.explain()
	}
	return n.define(results, isConstant || n.op == "Shape" || n.op == "Size")
}

// screen checks all that needs no shapes, and returns the operator if the node passes.
func (n *node) screen() (op *operator, supported bool) {
	refuse := func(format string, args ...any) {
		n.r.refuse(fmt.Sprintf(format, args...), n.label())
		supported = false
	}
	if op, supported = n.r.findOperator(n.op); !standard(n.domain) {
		refuse("the operator %s of domain %s", words.Printable(n.op), words.Printable(n.domain))
		return nil, false
	} else if !supported {
		refuse("the operator %s", words.Printable(n.op))
		return nil, false
	}
	for _, a := range n.attributes {
		if !slices.Contains(strings.Fields(op.attributes), a.name) {
			refuse("the attribute %s of %s", words.Printable(a.name), n.op)
		}
	}
	signature, variadic := strings.CutSuffix(op.inputs, "+")
	n.require(len(n.outputs) > 0, "it has no output")
	n.require(variadic || len(n.in) <= len(signature), "it has %d inputs, but takes at most %d", len(n.in), len(signature))
	if missing := len(signature) - len(n.in); missing > 0 {
		n.in = append(n.in, make([]*value, missing)...)
	}
	for i := 0; i < len(n.in) && signature != ""; i++ {
		switch kind := signature[min(i, len(signature)-1)]; {
		case n.in[i] == nil:
			n.require(kind == 'x' || kind == 'c', "its input %d is missing", i+1)
		case (kind == 'C' || kind == 'c') && !n.in[i].isConstant:
			refuse("%s whose input %d depends on the model's input", n.op, i+1)
		}
	}
	return op, supported
}

// explain returns the node's error, with its place.
func (n *node) explain() error {
	if _, ok := errors.AsType[*network.NonFiniteError](n.err); ok {
		for _, name := range n.inputs {
			if v := n.r.values[name]; v != nil && v.tensor.CheckFinite() != nil {
				n.err = fmt.Errorf("tensor %q %w", name, v.tensor.CheckFinite())
				break
			}
		}
	}
	return fmt.Errorf("node %q (%s): %w", n.label(), words.Printable(n.op), n.err)
}

// define names the node's outputs. With no results they are unknown.
func (n *node) define(results []*value, isConstant bool) error {
	for i, name := range n.outputs {
		v := unknown(isConstant)
		switch {
		case name == "":
			continue
		case n.r.defined(name):
			return errDefinedTwice(name)
		case i < len(results):
			v = results[i]
		case results != nil:
			v.refusal = unsupported(fmt.Sprintf("output %d of %s", i+1, n.op))
		}
		if v.isVariable() {
			if n.r.builder.Layer(v.layer).Name != "" { // the node changed nothing, so its name needs a layer
				if v = n.reshape(v, v.shape); n.failed() {
					return n.explain()
				}
			}
			n.r.builder.Name(v.layer, name, n.label())
		}
		n.r.values[name] = v
	}
	return nil
}

func (n *node) failed() bool { return n.err != nil }

// check records err if it is the first, and reports whether all is well so far.
func (n *node) check(err error) bool {
	n.err = cmp.Or(n.err, err)
	return n.err == nil
}

// fail records that the node is invalid.
func (n *node) fail(format string, args ...any) *value {
	n.check(fmt.Errorf(format, args...))
	return unknown(false)
}

// require fails unless ok, and reports whether all is well so far.
func (n *node) require(ok bool, format string, args ...any) bool {
	if !ok {
		n.fail(format, args...)
	}
	return !n.failed()
}

// refuse records that the node is valid but unsupported.
func (n *node) refuse(format string, args ...any) *value {
	n.check(unsupported(fmt.Sprintf(format, args...)))
	return unknown(false)
}
