package inspect

import (
	"fmt"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/property"
)

// An interval holds the tightest bounds on one input. Either may be nil.
type interval struct {
	v            property.Var
	lower, upper *property.Bound
}

// ranges describes the bounds on inputs among parts, and returns the other parts.
func ranges(q *property.Query, parts []property.Formula) (lines []string, rest []property.Formula) {
	var intervals []interval
	index := map[property.Var]int{}
	for _, f := range parts {
		if f.Kind() != property.Bounding || !q.OnInputs(f) {
			rest = append(rest, f)
			continue
		}
		b := q.Bound(f)
		if _, seen := index[b.Var]; !seen {
			index[b.Var], intervals = len(intervals), append(intervals, interval{v: b.Var})
		}
		end := &intervals[index[b.Var]].lower
		if b.Upper {
			end = &intervals[index[b.Var]].upper
		}
		if *end == nil || b.Implies(*end) {
			*end = b
		}
	}
	if len(intervals) > shown {
		return []string{summarizeRanges(intervals)}, rest
	}
	for _, in := range intervals {
		lines = append(lines, words.Printable(in.text(q.Name(in.v))))
	}
	return lines, rest
}

func (in interval) isFixed() bool {
	return in.lower != nil && in.upper != nil && !in.lower.Strict && !in.upper.Strict &&
		in.lower.Value.Cmp(in.upper.Value) == 0
}

func (in interval) text(name string) string {
	switch {
	case in.isFixed():
		return fmt.Sprintf("%s = %v", name, in.lower.Value)
	case in.upper == nil:
		return fmt.Sprintf("%s %v %v", name, in.lower.Relation(), in.lower.Value)
	case in.lower == nil:
		return fmt.Sprintf("%s %v %v", name, in.upper.Relation(), in.upper.Value)
	}
	return fmt.Sprintf("%v %v %s %v %v", in.lower.Value, in.lower.Relation().Mirror(), name, in.upper.Relation(),
		in.upper.Value)
}

func summarizeRanges(intervals []interval) string {
	fixed := 0
	widest := 0.0
	lowest := math.Inf(1)
	highest := math.Inf(-1)
	for _, in := range intervals {
		lo, hi := math.Inf(-1), math.Inf(1)
		if in.lower != nil {
			lo = in.lower.Edge()
		}
		if in.upper != nil {
			hi = in.upper.Edge()
		}
		if in.isFixed() {
			fixed++
		}
		widest = max(widest, hi-lo)
		lowest = min(lowest, lo)
		highest = max(highest, hi)
	}
	text := fmt.Sprintf("%s lie in ranges up to %.6g wide, within [%.6g, %.6g]", words.Count(len(intervals), "input"),
		widest, lowest, highest)
	if fixed > 0 {
		text += fmt.Sprintf("; %s of them fixed", words.Whole(fixed))
	}
	return text
}

// choice describes alternatives that each fix the same one input, and returns "" for any others.
func choice(q *property.Query, alternatives []property.Formula) string {
	var v property.Var
	var values []string
	for i, f := range alternatives {
		ends := q.Conjuncts(nil, f)
		if len(ends) != 2 || ends[0].Kind() != property.Bounding || ends[1].Kind() != property.Bounding {
			return ""
		}
		in := interval{lower: q.Bound(ends[0]), upper: q.Bound(ends[1])}
		if i == 0 {
			v = in.lower.Var
		}
		if in.lower.Var != v || in.upper.Var != v || in.lower.Upper == in.upper.Upper || !in.isFixed() {
			return ""
		}
		values = append(values, in.lower.Value.String())
	}
	if values == nil {
		return ""
	}
	if len(values) > 2*shown {
		values = append(values[:shown], "one of "+words.Count(len(values)-shown, "more value"))
	}
	return words.Printable(q.Name(v) + " is " + words.List(values, "or"))
}
