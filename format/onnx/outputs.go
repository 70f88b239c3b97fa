package onnx

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
)

// chooseOutputs gives g the outputs that were asked for, or else a classifier's scores, and drops the
// nodes that those do not need.
func (r *reader) chooseOutputs(g *graphProto) error {
	names := r.Outputs
	if len(names) == 0 && r.decoder.usesML && isClassifier(g.outputs) {
		names = []string{g.outputs[1].name}
	}
	if len(names) == 0 {
		return nil
	}
	producers := map[string]int{}
	for i, n := range g.nodes {
		for _, name := range n.outputs {
			producers[name] = i
		}
	}
	var chosen []valueInfo
	for _, name := range names {
		if _, computed := producers[name]; !computed || name == "" {
			return build.NoSuchOutput(name, namesOf(g.outputs))
		}
		chosen = append(chosen, valueInfo{name: name})
	}
	needed := make([]bool, len(g.nodes))
	for wanted := slices.Clone(names); len(wanted) > 0; {
		i, computed := producers[wanted[0]]
		if computed && wanted[0] != "" && !needed[i] {
			needed[i] = true
			wanted = r.appendReads(wanted, &g.nodes[i], 0)
		}
		wanted = wanted[1:]
	}
	var nodes []nodeProto
	for i, n := range g.nodes {
		if needed[i] {
			nodes = append(nodes, n)
		}
	}
	g.nodes, g.outputs = nodes, chosen
	return r.decoder.err
}

// isClassifier reports whether the outputs are a label and its scores, which may be a list of maps.
func isClassifier(outputs []valueInfo) bool {
	isLabel := func(v valueInfo) bool { return v.typ == build.Int64 || v.typ == build.String }
	return len(outputs) == 2 && isLabel(outputs[0]) && (outputs[1].typ == 0 || outputs[1].typ.IsFloat())
}

// appendReads appends the names of the tensors that a node reads, in its subgraphs too.
func (r *reader) appendReads(names []string, n *nodeProto, depth int) []string {
	names = append(names, n.inputs...)
	for _, a := range n.attributes {
		if a.kind != kindGraph || depth >= maxNesting { // reading the node will fail
			continue
		}
		g := r.decoder.graph(a.data)
		names = append(names, namesOf(g.outputs)...)
		for i := range g.nodes {
			names = r.appendReads(names, &g.nodes[i], depth+1)
		}
	}
	return names
}

func namesOf(infos []valueInfo) []string {
	names := make([]string, len(infos))
	for i, info := range infos {
		names[i] = info.name
	}
	return names
}
