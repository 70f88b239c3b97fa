package property

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Describe shows this many items of a list, and nests this deep.
const (
	shownItems = 10
	shownDepth = 3
)

// Describe says in a few lines what q declares, where its inputs lie and what is unwanted.
// Long lists are cut short, and numbers are rounded to seven digits.
func (q *Query) Describe() string {
	d := describer{Query: q}
	d.declarations()
	var region, unwanted []Formula
	for _, f := range q.Conjuncts(nil, q.root) {
		if q.OnInputs(f) {
			region = append(region, f)
		} else {
			unwanted = append(unwanted, f)
		}
	}
	if len(region) > 0 {
		d.line(0, "The inputs range over:")
		d.conjunction(1, region)
	}
	if len(unwanted) == 0 {
		d.line(0, "Nothing is said of the outputs, so every input in the region is a counterexample.")
	} else {
		d.line(0, "The unwanted case is:")
		d.conjunction(1, unwanted)
	}
	return d.String()
}

type describer struct {
	*Query
	strings.Builder
}

func (d *describer) line(depth int, format string, args ...any) {
	fmt.Fprintf(d, strings.Repeat("  ", depth)+format+"\n", args...)
}

func (d *describer) declarations() {
	if d.Flat {
		d.line(0, "One network, with inputs %s and outputs %s.", d.span(0), d.span(1))
		return
	}
	for k, n := range d.Networks {
		title, tensors := "Network "+n.Name, []string(nil)
		if n.EqualTo != "" {
			title += " (the same model as " + n.EqualTo + ")"
		} else if n.IsomorphicTo != "" {
			title += " (the layers of " + n.IsomorphicTo + ", with other weights)"
		}
		for _, t := range d.Tensors {
			if t.Network == k {
				tensors = append(tensors, fmt.Sprintf("%v %s %s", t.Role, t.Name, Brackets(t.Shape)))
			}
		}
		d.line(0, "%s: %s.", title, strings.Join(tensors, ", "))
	}
}

func (d *describer) span(tensor int32) string {
	first, size := d.Name(Var{tensor, 0}), d.Tensors[tensor].Size()
	if size <= 1 {
		return [...]string{"(none)", first}[size]
	}
	return first + " to " + d.Name(Var{tensor, int32(size - 1)})
}

// list shows the first few of n items.
func (d *describer) list(depth, n int, show func(i int)) {
	for i := range min(n, shownItems) {
		show(i)
	}
	if n > shownItems {
		d.line(depth, "and %d more", n-shownItems)
	}
}

// conjunction describes conditions that all hold.
func (d *describer) conjunction(depth int, parts []Formula) {
	if text := d.ranking(parts, And); text != "" {
		d.line(depth, "%s", text)
		return
	}
	ranges, rest := d.ranges(parts)
	if len(ranges) > shownItems {
		d.line(depth, "%s", summarise(ranges))
	} else {
		d.list(depth, len(ranges), func(i int) { d.line(depth, "%s", d.interval(ranges[i])) })
	}
	d.list(depth, len(rest), func(i int) { d.formula(depth, rest[i]) })
}

func (d *describer) formula(depth int, f Formula) {
	switch {
	case f == True || f == False:
		d.line(depth, "%v", f == True)
	case f.IsAtom():
		left, r, right := d.Sides(f)
		d.line(depth, "%s %v %s", d.sum(left), r, d.sum(right))
	case d.ranking(d.Parts(f), f.Kind()) != "":
		d.line(depth, "%s", d.ranking(d.Parts(f), f.Kind()))
	case depth > shownDepth:
		d.line(depth, "a nested condition with %d parts", len(d.Parts(f)))
	case f.Kind() == And:
		d.line(depth, "all of:")
		d.conjunction(depth+1, d.Conjuncts(nil, f))
	default:
		parts := d.Parts(f)
		d.line(depth, "any of %d alternatives:", len(parts))
		d.list(depth+1, len(parts), func(i int) { d.formula(depth+1, parts[i]) })
	}
}

// ranking recognises one output being compared alike with each of the others, or returns "".
func (d *describer) ranking(parts []Formula, kind Kind) string {
	smaller, larger := map[Var]bool{}, map[Var]bool{}
	var a, b Var
	for _, f := range parts {
		var ok bool
		if a, b, ok = d.Compared(f); !ok || a.Tensor != b.Tensor || d.Tensors[a.Tensor].Role != Output ||
			len(parts) != d.Tensors[a.Tensor].Size()-1 || d.Atom(f).Strict != d.Atom(parts[0]).Strict {
			return ""
		}
		smaller[a], larger[b] = true, true
	}
	own, relation := a, [...]string{"at most", "below"}
	if len(smaller) != 1 {
		own, relation = b, [...]string{"at least", "above"}
	}
	if len(parts) < 2 || min(len(smaller), len(larger)) != 1 || max(len(smaller), len(larger)) != len(parts) {
		return ""
	}
	if d.Atom(parts[0]).Strict {
		relation[0] = relation[1]
	}
	return fmt.Sprintf("%s is %s %s other output", d.Name(own), relation[0], [...]string{And: "every", Or: "some"}[kind])
}

// ranges picks out the tightest lower and upper bound of each input that has both.
func (d *describer) ranges(parts []Formula) (ranges [][2]*Bound, rest []Formula) {
	ends := map[Var][2]*Bound{}
	for _, f := range parts {
		if f.Kind() == Bounding && d.OnInputs(f) {
			b, side := d.Bound(f), 0
			if b.Upper {
				side = 1
			}
			if pair := ends[b.Var]; pair[side] == nil || b.Implies(pair[side]) {
				pair[side] = b
				ends[b.Var] = pair
			}
		}
	}
	listed := map[Var]bool{}
	for _, f := range parts {
		var pair [2]*Bound
		if f.Kind() == Bounding {
			pair = ends[d.Bound(f).Var]
		}
		if pair[0] == nil || pair[1] == nil || pair[0].Excludes(pair[1]) {
			rest = append(rest, f)
		} else if !listed[pair[0].Var] {
			ranges, listed[pair[0].Var] = append(ranges, pair), true
		}
	}
	return ranges, rest
}

func (d *describer) interval(ends [2]*Bound) string {
	lower, upper := ends[0], ends[1]
	if lower.Value.Cmp(upper.Value) == 0 {
		return d.Name(lower.Var) + " = " + short(lower.Value)
	}
	return fmt.Sprintf("%s %v %s %v %s", short(lower.Value), lower.Relation().Mirror(), d.Name(lower.Var), upper.Relation(), short(upper.Value))
}

func summarise(ranges [][2]*Bound) string {
	fixed, least, most, widest := 0, math.Inf(1), math.Inf(-1), 0.0
	for _, ends := range ranges {
		lo, _ := ends[0].Value.Enclose()
		_, hi := ends[1].Value.Enclose()
		least, most = min(least, lo), max(most, hi)
		if ends[0].Value.Cmp(ends[1].Value) == 0 {
			fixed++
		} else {
			widest = max(widest, hi-lo)
		}
	}
	return fmt.Sprintf("a box of %d inputs (%d fixed) between %.7g and %.7g, whose widest side is %.7g", len(ranges), fixed, least, most, widest)
}

func short(n Number) string {
	x, _ := n.Enclose()
	return strconv.FormatFloat(x, 'g', 7, 64)
}

func (d *describer) sum(e Expr) string {
	var parts []string
	for i, t := range e.Terms {
		if i == shownItems {
			parts = append(parts, fmt.Sprintf("(%d more terms)", len(e.Terms)-i))
			break
		}
		if parts = append(parts, d.Name(t.Var)); t.Coefficient != Int(1) {
			parts[i] = short(t.Coefficient) + "*" + parts[i]
		}
	}
	if e.Constant.Sign() != 0 || parts == nil {
		parts = append(parts, short(e.Constant))
	}
	return strings.ReplaceAll(strings.Join(parts, " + "), "+ -", "- ")
}
