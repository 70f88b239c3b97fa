package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/property"
)

// shown is how many items of a list are spelled out.
const shown = 10

// A Property summarises a query.
type Property struct {
	File    string   `json:"file"`
	Version string   `json:"version"`
	Inputs  int      `json:"inputs"`
	Outputs int      `json:"outputs"`
	Tensors []string `json:"tensors,omitempty"` // the declarations of version 2.0
	// Region and Unwanted say in words what holds of the inputs alone, and the rest of the condition.
	Region   []string `json:"region"`
	Unwanted []string `json:"unwanted"`
	// Meaning says what unsat proves, where the condition is of a well-known form.
	Meaning string `json:"meaning,omitempty"`
}

// Describe puts a query in words.
func Describe(file string, q *property.Query) *Property {
	p := &Property{File: file, Version: "1.0"}
	for _, t := range q.Tensors {
		switch t.Role {
		case property.Input:
			p.Inputs += t.Size()
		case property.Output:
			p.Outputs += t.Size()
		}
		if !q.Flat {
			p.Version = "2.0"
			p.Tensors = append(p.Tensors, declaration(q, t))
		}
	}
	var region, unwanted []property.Formula
	curved := curvedOnInputs(q)
	for _, f := range q.Conjuncts(nil, q.Root()) {
		if q.OnInputs(f) || curved[f] {
			region = append(region, f)
		} else {
			unwanted = append(unwanted, f)
		}
	}
	p.Region = []string{}
	p.Unwanted = conjunction(q, unwanted, 0)
	p.Meaning = meaning(q, unwanted)
	if region != nil {
		p.Region = conjunction(q, region, 0)
	}
	p.Region = append(p.Region, integers(q)...)
	return p
}

// integers returns a line that names the inputs which are declared whole, or none.
func integers(q *property.Query) []string {
	whole := slices.DeleteFunc(slices.Clone(q.Integers()), func(v property.Var) bool { return !q.IsInput(v) })
	var names []string
	for _, v := range whole[:min(len(whole), shown)] {
		names = append(names, q.Name(v))
	}
	if len(whole) > shown {
		names = append(names, "and "+words.Count(len(whole)-shown, "more input"))
	}
	if names == nil {
		return nil
	}
	return []string{words.Printable("only whole values are taken by " + strings.Join(names, ", "))}
}

func declaration(q *property.Query, t property.Tensor) string {
	net := q.Networks[t.Network]
	text := fmt.Sprintf("%s: %s %s, %v of %s", t.Name, t.Type, property.Brackets(t.Shape), t.Role, net.Name)
	switch {
	case t.Role == property.Hidden:
		text += fmt.Sprintf(" at %q", t.Node)
	case net.EqualTo != "":
		text += ", which is equal to " + net.EqualTo
	case net.IsomorphicTo != "":
		text += ", which is isomorphic to " + net.IsomorphicTo
	}
	return words.Printable(text)
}

// String describes the property for people.
func (p *Property) String() string {
	var text strings.Builder
	section := func(heading string, lines []string) {
		text.WriteString(heading)
		for _, line := range lines {
			fmt.Fprintf(&text, "  %s\n", line)
		}
	}
	section(fmt.Sprintf("%s: VNN-LIB %s, %s, %s\n", p.File, p.Version, words.Count(p.Inputs, "input"),
		words.Count(p.Outputs, "output")), p.Tensors)
	if len(p.Region) == 0 {
		section("It asks for an input that gives the unwanted case\n", p.Unwanted)
	} else {
		section("It asks for an input where\n", p.Region)
		section("that gives the unwanted case\n", p.Unwanted)
	}
	if p.Meaning == "" {
		text.WriteString("So sat means that there is such an input, and unsat proves that there is none.\n")
	} else {
		fmt.Fprintf(&text, "So unsat proves that %s in the region.\n", p.Meaning)
	}
	return text.String()
}

// conjunction returns a line for each condition, with bounds on inputs joined into ranges.
func conjunction(q *property.Query, parts []property.Formula, depth int) []string {
	if len(parts) == 0 {
		return []string{"(always true)"}
	}
	lines, rest := ranges(q, parts)
	for _, f := range rest[:min(len(rest), shown>>depth+1)] {
		if f.IsAtom() {
			lines = append(lines, Inequality(q, f))
		} else {
			lines = append(lines, disjunction(q, q.Parts(f), depth)...)
		}
	}
	if left := len(rest) - (shown>>depth + 1); left > 0 {
		lines = append(lines, "and "+words.Count(left, "more condition"))
	}
	return lines
}

func disjunction(q *property.Query, parts []property.Formula, depth int) []string {
	const deepest = 3
	switch values := choice(q, parts); {
	case len(parts) > 1 && values != "":
		return []string{values}
	case len(parts) == 0:
		return []string{"(never true)"}
	case len(parts) == 1 && depth < deepest:
		return conjunction(q, q.Conjuncts(nil, parts[0]), depth+1)
	case depth == deepest:
		return []string{"one of " + words.Count(len(parts), "alternative")}
	}
	lines := []string{"one of " + words.Count(len(parts), "alternative") + ":"}
	for i, f := range parts {
		if i == shown>>depth || len(lines) > 2*shown {
			return append(lines, fmt.Sprintf("  or %s more", words.Whole(len(parts)-i)))
		}
		mark := "  - "
		for _, line := range conjunction(q, q.Conjuncts(nil, f), depth+1) {
			lines, mark = append(lines, mark+line), "    "
		}
	}
	return lines
}

// Inequality spells an atom, such as "Y_0 <= 2·Y_1 + 3".
func Inequality(q *property.Query, f property.Formula) string {
	left, relation, right := q.Sides(f)
	return words.Printable(fmt.Sprintf("%s %v %s", sum(q, left), relation, sum(q, right)))
}

func sum(q *property.Query, e property.Expr) string {
	var terms []string
	for _, t := range e.Terms[:min(len(e.Terms), shown)] {
		if t.Coefficient.Cmp(property.Int(1)) == 0 {
			terms = append(terms, q.Name(t.Var))
		} else {
			terms = append(terms, t.Coefficient.String()+"·"+q.Name(t.Var))
		}
	}
	if len(e.Terms) > shown {
		terms = append(terms, "("+words.Count(len(e.Terms)-shown, "more term")+")")
	}
	if e.Constant.Sign() != 0 || terms == nil {
		terms = append(terms, e.Constant.String())
	}
	return strings.ReplaceAll(strings.Join(terms, " + "), "+ -", "- ")
}

// meaning recognises the conditions that compare one output with others, all in the same direction.
func meaning(q *property.Query, unwanted []property.Formula) string {
	atoms, anyOf := unwanted, len(unwanted) == 1 && unwanted[0].Kind() == property.Or
	if anyOf {
		atoms = nil
		for _, f := range q.Parts(unwanted[0]) {
			if parts := q.Conjuncts(nil, f); len(parts) == 1 {
				atoms = append(atoms, parts[0])
			} else {
				return ""
			}
		}
	}
	var lows, highs []property.Var
	for _, f := range atoms {
		low, high, ok := comparison(q, f)
		if !ok {
			return ""
		}
		lows, highs = append(lows, low), append(highs, high)
	}
	verbs := [2]string{"is never the smallest", "is never the largest"}
	if anyOf {
		verbs = [2]string{"is always the largest", "is always the smallest"}
	}
	for side, vars := range [2][]property.Var{lows, highs} {
		// Each atom is stored once, so distinct ones against one output name all the others.
		if len(slices.Compact(vars)) == 1 && !vars[0].IsProduct() &&
			distinct(atoms) == q.Tensors[vars[0].Tensor].Size()-1 {
			return words.Printable(q.Name(vars[0])) + " " + verbs[side] + " output"
		}
	}
	return ""
}

func distinct(atoms []property.Formula) int {
	return len(slices.Compact(slices.Sorted(slices.Values(atoms))))
}

// comparison returns the two sides of an atom that says low ≤ high, of one output tensor.
func comparison(q *property.Query, f property.Formula) (low, high property.Var, ok bool) {
	low, high, ok = q.Compared(f)
	return low, high, ok && !q.Atom(f).Strict && low.Tensor == high.Tensor && !low.IsProduct() &&
		q.Tensors[low.Tensor].Role == property.Output
}

// curvedOnInputs returns the comparisons that read only products of inputs, as a ball does.
func curvedOnInputs(q *property.Query) map[property.Formula]bool {
	curved := map[property.Formula]bool{}
	if len(q.Products()) > 0 {
		_, derived := q.Region()
		for _, f := range derived {
			curved[f] = true
		}
	}
	return curved
}
