package onnx

import (
	"fmt"
	"strings"
)

// An UnsupportedError lists everything in a model that Lodestar cannot read.
type UnsupportedError struct {
	Features []Feature // in order of first use
}

// A Feature is one unsupported thing, and where the model uses it.
type Feature struct {
	What  string   // such as "the operator LSTM"
	Nodes []string // the nodes' names or else their first outputs; empty if it concerns the whole model
}

// String describes the feature and its first few uses.
func (f Feature) String() string {
	const shown = 3
	if len(f.Nodes) == 0 {
		return f.What
	}
	names := make([]string, min(len(f.Nodes), shown))
	for i := range names {
		names[i] = fmt.Sprintf("%q", f.Nodes[i])
	}
	where := strings.Join(names, ", ")
	switch {
	case len(f.Nodes) == 1:
		return fmt.Sprintf("%s (node %s)", f.What, where)
	case len(f.Nodes) > shown:
		where += fmt.Sprintf(" and %d more", len(f.Nodes)-shown)
	}
	return fmt.Sprintf("%s (nodes %s)", f.What, where)
}

// Error implements the error interface.
func (e *UnsupportedError) Error() string {
	features := make([]string, len(e.Features))
	for i, f := range e.Features {
		features[i] = f.String()
	}
	const remedy = "; export the model without that (`lodestar supports --onnx-operators` lists what can be used)"
	return "not supported: " + strings.Join(features, "; ") + remedy
}

// refuse records an unsupported feature and the nodes that use it.
func (r *reader) refuse(what string, nodes ...string) {
	i, seen := r.featureIndex[what]
	if !seen {
		i = len(r.features)
		r.featureIndex[what], r.features = i, append(r.features, Feature{What: what})
	}
	r.features[i].Nodes = append(r.features[i].Nodes, nodes...)
}
