package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// treeWidth is the width of a tree's drawing, which is stretched to that of the page.
const treeWidth = 1000

// layOut places each node: x shares the width among the leaves, and y is the level.
func layOut(nodes []lodestar.TraceNode) (at []point, leaf []bool) {
	leaves, total := make([]float64, len(nodes)), 0.0
	at, leaf = make([]point, len(nodes)), make([]bool, len(nodes))
	for i, n := range slices.Backward(nodes) {
		leaf[i] = leaves[i] == 0
		if leaf[i] {
			leaves[i], total = 1, total+1
		}
		if n.Parent >= 0 {
			leaves[n.Parent] += leaves[i]
		}
	}
	free := make([]float64, len(nodes)+1) // the first leaf that each parent, from -1, has not given out
	for i, n := range nodes {
		free[i+1] = free[n.Parent+1]
		free[n.Parent+1] += leaves[i]
		at[i][0] = treeWidth * (free[i+1] + leaves[i]/2) / total
		if n.Parent >= 0 {
			at[i][1] = at[n.Parent][1] + 1
		}
	}
	return at, leaf
}

func (p *page) tree(nodes []lodestar.TraceNode, sat bool) {
	at, leaf := layOut(nodes)
	var edges, cut, way page
	levels := 1.0
	found := -1
	all := int64(0)
	var heat axis
	for i, n := range nodes {
		heat.include(n.Potentiality)
		levels = max(levels, at[i][1]+0.5)
		if n.OnPath {
			found = i
		}
		if leaf[i] && n.Size > 1 {
			cut.add("M%.1f %gv.5", at[i][0], at[i][1])
		}
		switch {
		case n.Parent < 0:
			all += n.Size
		case n.OnPath:
			way.add("M%.1f %gL%.1f %g", at[n.Parent][0], at[n.Parent][1], at[i][0], at[i][1])
		default:
			edges.add("M%.1f %gL%.1f %g", at[n.Parent][0], at[n.Parent][1], at[i][0], at[i][1])
		}
	}
	heat.pad(0)
	p.figure("tree", "The tree", treeCaption(len(nodes), all, sat, found >= 0), func() {
		p.add(`<svg class="tree" role="img" aria-label="the search tree" viewBox="0 0 %d %g" height="%g" `+
			`preserveAspectRatio="none">`, treeWidth, levels, min(36*levels, 300))
		p.add(`<path class="edges" d="%s"/><path class="cut" d="%s"/>`, markup(edges.text), markup(cut.text))
		if found >= 0 {
			p.add(`<path class="way" d="%s"/><path class="found" d="M%.1f %gh.01"/>`, markup(way.text), at[found][0],
				at[found][1])
		}
		size := min(max(130/math.Sqrt(float64(len(nodes))), 4), 11)
		for i, n := range nodes {
			hot := heat.at(n.Potentiality)
			p.add(`<path class="node" d="M%.1f %gh.01" stroke="hsl(%.0f %.0f%% 55%%)" stroke-width="%.1f">`+
				`<title>depth %d, bound %s, potentiality %.3f; %s of %s here and below left open</title></path>`+"\n",
				at[i][0], at[i][1], 215+170*hot, 75+20*hot, size, n.Depth, number(n.Bound), n.Potentiality,
				words.Whole(n.Open), words.Whole(n.Size))
		}
		p.add(`</svg><div class="legend"><span>potentiality %.2f<i class="ramp"></i>%.2f</span></div>`, heat.lo,
			heat.hi)
	})
}

func treeCaption(drawn int, all int64, sat, found bool) string {
	text := "Each dot is a subproblem that its own bound did not settle, with its parts below it. " +
		"Potentiality, from depth and bound, estimates how likely it is to hold a counterexample."
	if int64(drawn) < all {
		text += fmt.Sprintf(" Of %s, the top %s are drawn; dotted stubs mark the rest.", words.Whole(all),
			words.Whole(drawn))
	}
	if found {
		return text + " The heavy path leads to where the search found the counterexample."
	} else if sat {
		return text + " The counterexample came from a probe of the whole region, so no path leads to it."
	}
	return text
}
