package onnx

import (
	"fmt"
	"slices"
)

// Branches, the bodies of loops and local functions are all inlined.

// maxNesting limits how deeply they may lie within each other.
const maxNesting = 32

// A scope holds the tensors of one graph, by name.
type scope struct {
	stored map[string]*tensorProto // initializers, which are decoded on first use
	values map[string]*value
	outer  *scope      // whose names are visible too; nil for the model and for a function
	prefix string      // of the names of its layers, which keeps them apart from the model's own
	bound  []attribute // of the call of the function that it lies in
	depth  int
}

func newScope(g graphProto) *scope {
	return &scope{
		stored: make(map[string]*tensorProto, len(g.initializers)),
		values: make(map[string]*value, len(g.nodes)+len(g.initializers)),
	}
}

// owner returns the innermost scope that defines a name, or nil.
func (s *scope) owner(name string) *scope {
	for s != nil && !s.defines(name) {
		s = s.outer
	}
	return s
}

func (s *scope) defines(name string) bool { return s.values[name] != nil || s.stored[name] != nil }

// subgraph returns the graph in an attribute.
func (n *node) subgraph(name string) graphProto {
	a := n.attribute(name, kindGraph)
	if a == nil {
		n.Fail("it has no %s", name)
		return graphProto{}
	}
	g := n.r.decoder.graph(a.data)
	n.Check(n.r.decoder.err)
	return g
}

// within returns a scope for a subgraph of the node.
func (n *node) within(g graphProto, prefix string) *scope {
	s := newScope(g)
	s.outer = n.r.scope
	s.bound = n.r.bound
	s.prefix = prefix
	return s
}

// inline translates g in its scope, and returns its outputs. An input may be nil, if it is left out.
func (n *node) inline(what string, g graphProto, inner *scope, inputs []*value) []*value {
	r, caller := n.r, n.r.scope
	r.inlined += len(g.nodes) + len(g.outputs) + 1
	n.Require(r.inlined <= maxParts, "written out, the model exceeds the limit of %d nodes", maxParts)
	n.Require(caller.depth < maxNesting, "it lies within more than %d others", maxNesting)
	n.Require(len(g.inputs) == len(inputs), "its %s takes %d inputs, not %d", what, len(g.inputs), len(inputs))
	if n.Failed() {
		return nil
	}
	inner.depth = caller.depth + 1
	r.scope = inner
	defer func() { r.scope = caller }()
	n.Check(r.store(g))
	for i, in := range g.inputs {
		inner.values[in.name] = inputs[i]
	}
	if err := r.addNodes(g.nodes); err != nil {
		n.Fail("%s: %w", what, err)
	}
	results := make([]*value, len(g.outputs))
	for i := 0; i < len(results) && !n.Failed(); i++ {
		results[i], n.Err = r.lookup(g.outputs[i].name)
		n.Require(results[i] != nil, "nothing computes output %q of its %s", g.outputs[i].name, what)
	}
	return results
}

// yield makes results the node's outputs, and returns the first.
func (n *node) yield(results []*value) *value {
	n.Require(len(results) >= len(n.outputs), "it has %d outputs, but yields %d", len(n.outputs), len(results))
	if n.Failed() {
		return nil
	}
	n.more = results[1:]
	return results[0]
}

// ifNode inlines the branch that a constant condition picks. Exporters use If to squeeze an axis
// whose size is dynamic.
func ifNode(n *node) *value {
	name := "then_branch"
	if n.number("condition", 0, 0) == 0 {
		name = "else_branch"
	}
	g := n.subgraph(name)
	n.Require(len(g.outputs) == len(n.outputs), "its %s has the wrong inputs or outputs", name)
	return n.yield(n.inline(name, g, n.within(g, n.r.prefix), nil))
}

// A functionKey names a local function.
type functionKey struct{ domain, name, overload string }

// A function is an operator that the model defines.
type function struct {
	body     graphProto
	defaults []attribute
}

// call inlines a local function.
func (n *node) call(f *function) *value {
	body := f.body
	n.Require(len(n.in) <= len(body.inputs), "it has %d inputs, but takes at most %d", len(n.in), len(body.inputs))
	if n.Failed() {
		return nil
	}
	inputs := append(n.in, make([]*value, len(body.inputs)-len(n.in))...)
	if slices.Contains(inputs, nil) {
		body.nodes = withoutAbsent(body, inputs)
	}
	inner := newScope(body)
	inner.prefix, inner.bound = n.Label+"/", slices.Concat(n.attributes, f.defaults)
	return n.yield(n.inline("function", body, inner, inputs))
}

// withoutAbsent returns a function's nodes, with the inputs left out that its call leaves out.
func withoutAbsent(body graphProto, inputs []*value) []nodeProto {
	absent := map[string]bool{}
	for i, in := range body.inputs {
		absent[in.name] = inputs[i] == nil
	}
	nodes := slices.Clone(body.nodes)
	for i := range nodes {
		nodes[i].inputs = slices.Clone(nodes[i].inputs)
		for k, name := range nodes[i].inputs {
			if absent[name] {
				nodes[i].inputs[k] = ""
			}
		}
	}
	return nodes
}

// bind returns a node whose attributes have the values that they refer to. One that finds none is left out.
func (s *scope) bind(n *nodeProto) *nodeProto {
	if !slices.ContainsFunc(n.attributes, func(a attribute) bool { return a.reference != "" }) {
		return n
	}
	bound := *n
	bound.attributes = nil
	for _, a := range n.attributes {
		if name := a.name; a.reference != "" {
			i := slices.IndexFunc(s.bound, func(given attribute) bool { return given.name == a.reference })
			if i < 0 {
				continue
			}
			a = s.bound[i]
			a.name = name
		}
		bound.attributes = append(bound.attributes, a)
	}
	return &bound
}

// pass inlines the body of a loop once more. Its result is nil after a failure or a refusal.
func (n *node) pass(body graphProto, count int, inputs []*value) []*value {
	results := n.inline("body", body, n.within(body, fmt.Sprintf("%s/%d/", n.Label, count)), inputs)
	if n.Failed() || slices.ContainsFunc(results, func(v *value) bool { return v.IsUnknown }) {
		return nil
	}
	return results
}
