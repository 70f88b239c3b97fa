package onnx

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

func gather(n *node) *value { return n.Gather(n.in[0], n.axis(0), n.integer(1)) }

func (n *node) elementTargets() build.Targets {
	return n.ElementTargets(n.in[0], n.axis(0), n.integer(1))
}

func gatherND(n *node) *value {
	return n.Pick(n.in[0], n.TupleTargets(n.in[0], n.int("batch_dims", 0), n.integer(1)))
}

// scatter writes the entries of the third input to the given entries of the first, or combines them.
func (n *node) scatter(targets build.Targets) *value {
	combine := map[string]network.Op{"add": network.Add, "mul": network.Mul, "max": network.Max, "min": network.Min}
	return n.Scatter(n.in[0], targets, n.in[2], combine[n.choice("reduction", "none", "add", "mul", "max", "min")])
}

func trilu(n *node) *value {
	return n.Triangle(n.in[0], build.ClampInt(n.number("k", 1, 0)), n.flag("upper", true))
}

func pad(n *node) *value {
	x, pads := n.in[0], n.list("pads", 1)
	modes := []string{build.Filled: "constant", build.Reflect: "reflect", build.Edge: "edge", build.Circular: "wrap"}
	padding := build.Padding(slices.Index(modes, n.choice("mode", modes...)))
	axes := n.axesOrAll(n.inputInts(3), x.Rank())
	n.Require(len(pads) == 2*len(axes), "it has %d pads for %d axes", len(pads), len(axes))
	if n.Failed() {
		return nil
	}
	// Negative pads crop first; the rest extend what is kept.
	shape, kept := slices.Clone(x.Shape), slices.Clone(x.Shape)
	before := make([]int, x.Rank())
	for i, a := range axes {
		start, end := pads[i], pads[i+len(axes)]
		shape[a] += start + end
		kept[a] += min(start, 0) + min(end, 0)
		before[a] = start
		enough := kept[a] > 0 || kept[a] == 0 && (padding == build.Filled || shape[a] == 0)
		n.Require(enough, "its pads leave nothing of axis %d", a)
	}
	fill := n.in[2]
	if fill == nil || fill.Shape.Size() == 0 {
		fill = build.Scalar(x.Type, n.float("value", 0))
	} else {
		n.Require(!n.has("value"), "it has value both as an attribute and as an input")
	}
	return n.Take(n.op, x, shape, func(a, i int) int {
		at := padding.Source(i-max(before[a], 0), kept[a])
		if at < 0 {
			return -1
		}
		return at + max(-before[a], 0)
	}, fill)
}

func eyeLike(n *node) *value {
	x := n.in[0]
	typ := build.Type(n.int("dtype", int(x.Type)))
	if x.Rank() != 2 || !typ.IsComputable() {
		return n.Fail("it cannot make a matrix of %v with shape %v", typ, x.Shape)
	}
	return n.Eye(typ, x.Shape[0], x.Shape[1], n.int("k", 0))
}

func centreCropPad(n *node) *value {
	x, sizes := n.in[0], n.inputInts(1)
	axes := n.axesOrAll(n.ints("axes"), x.Rank())
	n.Require(len(sizes) == len(axes), "it has %d sizes for %d axes", len(sizes), len(axes))
	if n.Failed() {
		return nil
	}
	shape := slices.Clone(x.Shape)
	for i, a := range axes {
		shape[a] = sizes[i]
	}
	return n.Take(n.op, x, shape, func(a, i int) int {
		return build.Filled.Source(i+(x.Shape[a]-shape[a])/2, x.Shape[a])
	}, nil)
}

func reverseSequence(n *node) *value {
	x, lengths := n.in[0], n.inputInts(1)
	batch, time := n.int("batch_axis", 1), n.int("time_axis", 0)
	n.Require(batch+time == 1 && batch*time == 0 && x.Rank() >= 2 && x.Shape[batch] == len(lengths),
		"its lengths and axes do not fit an input of shape %v", x.Shape)
	parts := make([]*value, len(lengths))
	for k := 0; k < len(parts) && !n.Failed(); k++ {
		n.Require(0 <= lengths[k] && lengths[k] <= x.Shape[time], "a sequence cannot have %d steps", lengths[k])
		parts[k] = n.Along(n.op, n.Part(x, batch, k, 1), time, x.Shape[time], func(i int) int {
			if i < lengths[k] {
				return lengths[k] - 1 - i
			}
			return i
		})
	}
	if n.Failed() {
		return nil
	}
	return n.Concat(batch, parts...)
}
