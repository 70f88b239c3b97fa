package torch

import (
	"math"
	"slices"
	"strings"
)

// This file deals with what run_decompositions() makes of a program.

// composite lists some common operators that it never leaves.
var composite = strings.Fields("linear conv1d conv2d conv3d matmul reshape flatten transpose t to dropout softmax " +
	"layer_norm batch_norm scaled_dot_product_attention lstm gru stack")

// remedyFor returns the advice for a program that has unsupported operators.
func remedyFor(nodes []node) string {
	isComposite := func(n node) bool {
		name, _, _ := strings.Cut(strings.TrimPrefix(n.operator(), "aten."), ".")
		return slices.Contains(composite, name) || strings.HasPrefix(name, "higher_order")
	}
	if slices.ContainsFunc(nodes, isComposite) {
		return "call .run_decompositions() on the exported program before saving it, " +
			"which rewrites many operators, or replace them"
	}
	return "replace them, or name a tensor before them in the option Outputs"
}

// joinSafeSoftmaxes puts back each softmax that gives zeros where a whole line is −Inf. In its parts,
// where(¬any(¬(x = −Inf)), 0, softmax(x)), it would compare a masked tensor. It reports whether it found any.
func joinSafeSoftmaxes(nodes []node) (found bool) {
	producers := map[string]node{}
	// from returns the node that yields an argument of n, if it has the given operator.
	from := func(n node, argument, operator string) node {
		r, _ := n.argument(argument).(reference)
		if source := producers[r.Name]; r.Name != "" && source.operator() == "aten."+operator {
			return source
		}
		return node{}
	}
	for i, n := range nodes {
		producers[n.name()] = n
		if n.operator() != "aten.where.self" {
			continue
		}
		softmax := from(n, "other", "_softmax.default")
		shown := from(from(n, "condition", "logical_not.default"), "self", "any.dim")
		hidden := from(from(shown, "self", "logical_not.default"), "self", "eq.Scalar")
		scores, _ := softmax.argument("self").(reference)
		axis, _ := softmax.argument("dim").(int)
		if hidden.argument("self") == scores && hidden.argument("other") == math.Inf(-1) &&
			shown.argument("dim") == axis && shown.argument("keepdim") == true &&
			from(n, "self", "full_like.default").argument("fill_value") == 0 {
			nodes[i].Target, nodes[i].Inputs = "torch.ops.aten._safe_softmax.default", softmax.Inputs
			found = true
		}
	}
	return found
}

// argument returns one of the node's, or nil.
func (n node) argument(name string) any {
	for _, input := range n.Inputs {
		if input.Name == name {
			value, _ := input.Arg.decode() // running the node reports any error
			return value
		}
	}
	return nil
}
