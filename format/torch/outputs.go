package torch

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
)

// outputNames returns those of a program. An output that is no tensor is an error, unless others were chosen.
func outputNames(specs []map[string]spec, chosen []string) (names []string, err error) {
	for _, union := range specs {
		s, ok := union["user_output"]
		switch _, mutation := union["user_input_mutation"]; {
		case mutation:
		case !ok:
			return nil, fmt.Errorf("it has an output of the kind %q: %w", slices.Collect(maps.Keys(union)), errStateful)
		case s.Arg.Tensor != nil:
			names = append(names, s.Arg.Tensor.Name)
		case len(chosen) == 0:
			return nil, errors.New("an output is not a tensor; name those that are in the option Outputs")
		}
	}
	return names, nil
}

// checkComputed fails unless each name is that of a result, in a program with the given outputs.
func checkComputed(names []string, nodes []node, outputs []string) error {
	for _, name := range names {
		if name == "" || !slices.ContainsFunc(nodes, func(n node) bool { return slices.Contains(n.outputs(), name) }) {
			return build.NoSuchOutput(name, outputs)
		}
	}
	return nil
}

// neededBy returns the nodes that some tensors depend on.
func neededBy(names []string, nodes []node) []node {
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[name] = true
	}
	var kept []node
	for _, n := range slices.Backward(nodes) {
		// One that works in place may change what a later one reads, under another name.
		mutates := len(kept) > 0 && n.lookUp().mutates
		if mutates || slices.ContainsFunc(n.outputs(), func(name string) bool { return wanted[name] }) {
			kept = append(kept, n)
			for _, name := range n.reads() {
				wanted[name] = true
			}
		}
	}
	slices.Reverse(kept)
	return kept
}

// reads returns the names in the node's arguments.
func (n node) reads() (names []string) {
	for _, input := range n.Inputs {
		names = append(names, slices.DeleteFunc(input.Arg.names(), func(name string) bool { return name == "" })...)
	}
	return names
}

// names returns a name for each value in an argument, which is empty if the value has none.
func (a argument) names() (names []string) {
	value, _ := a.decode() // running the node reports any error
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	for _, value := range list {
		r, _ := value.(reference)
		names = append(names, r.Name)
	}
	return names
}
