package onnx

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
	n.Require(r.depth < maxNesting, "it lies within more than %d others", maxNesting)
	n.Require(branch != nil, "it has no %s", name)
	if n.Failed() {
		return nil
	}
	g := r.decoder.graph(branch.data)
	n.Check(r.decoder.err)
	n.Require(len(g.inputs) == 0 && len(g.outputs) == len(n.outputs), "its %s has the wrong inputs or outputs", name)
	n.Check(r.store(g))
	if n.Failed() {
		return nil
	}
	r.depth++
	err := r.addNodes(g.nodes)
	r.depth--
	if err != nil {
		return n.Fail("%s: %w", name, err)
	}
	results := make([]*value, len(g.outputs))
	for i, out := range g.outputs {
		results[i], err = r.lookup(out.name)
		n.Check(err)
		n.Require(results[i] != nil, "nothing computes output %q of its %s", out.name, name)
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
