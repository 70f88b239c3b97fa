package onnx

import "fmt"

// maxNesting limits how deeply If nodes may lie within each other.
const maxNesting = 32

// ifNode inlines the branch that a constant condition picks. Exporters use If to squeeze an axis
// whose size is dynamic.
func ifNode(n *node) *value {
	name := "then_branch"
	if n.number("condition", 0, 0) == 0 {
		name = "else_branch"
	}
	branch, r := n.attribute(name, kindGraph), n.r
	n.require(r.depth < maxNesting, "it lies within more than %d others", maxNesting)
	if !n.require(branch != nil, "it has no %s", name) {
		return nil
	}
	g := r.decoder.graph(branch.data)
	n.check(r.decoder.err)
	if !n.require(len(g.inputs) == 0 && len(g.outputs) == len(n.outputs), "its %s has the wrong inputs or outputs", name) || !n.check(r.store(g)) {
		return nil
	}
	r.depth++
	err := r.addNodes(g.nodes)
	if r.depth--; err != nil {
		return n.fail("%s: %w", name, err)
	}
	results := make([]*value, len(g.outputs))
	for i, out := range g.outputs {
		results[i], err = r.lookup(out.name)
		if n.check(err) && results[i] == nil {
			n.check(fmt.Errorf("nothing computes output %q of its %s", out.name, name))
		}
	}
	r.forget(g)
	n.more = results[1:]
	return results[0]
}

// forget ends the scope of a branch's names.
func (r *reader) forget(g graphProto) {
	for _, t := range g.initializers {
		delete(r.stored, t.name)
		delete(r.values, t.name)
	}
	for _, n := range g.nodes {
		for _, name := range n.outputs {
			delete(r.values, name)
		}
	}
}
