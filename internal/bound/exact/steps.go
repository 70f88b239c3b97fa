package exact

import (
	"math"
	"math/big"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A step is a neuron of a step function whose plateau is not known: the variables of its value and of its argument.
type step struct {
	neuron           graph.Neuron
	f                relax.Stepped
	output, argument int
}

// open returns the part of the line that an interval of package relax is.
func open(in relax.Interval) interval {
	return interval{end(in.Lo, false, in.OpenLo), end(in.Hi, true, in.OpenHi)}
}

// step returns the form of f(z), and holds z to what the splits leave of it.
func (v *view) step(at graph.Neuron, f relax.Stepped, z form) form {
	in, split := v.splits[at]
	if !split {
		in = relax.Interval{Lo: math.Inf(-1), Hi: math.Inf(1)}
	}
	least, most := -v.most(-1, z), v.most(1, z)
	v.claim(at, least, most)
	reach := in.Side(relax.Break{At: least}, true).Side(relax.Break{At: most}, false)
	if reach.Empty() { // the constraints below then clash, whatever the value
		reach = in
	}
	lo, hi := f.Within(reach).Range(reach.Lo, reach.Hi)
	constant := lo == hi && roundoff.Finite(lo)
	if constant && !split {
		return form{one: exactly(lo)}
	}
	argument := len(v.variables)
	gap := v.variable(open(in))
	v.add(gap, -1, z)
	opposite := form{}
	v.add(opposite, -1, gap)
	v.roles = append(v.roles, role{neuron: at, constraint: len(v.constraints), bound: math.Inf(1), equation: true})
	v.constraints = append(v.constraints, gap, opposite)
	if constant {
		return form{one: exactly(lo)}
	}
	v.steps = append(v.steps, step{at, f, len(v.variables), argument})
	return v.variable(closed(lo, hi))
}

// isGated reports whether a factor of a product takes only some values, as one that follows from steps does.
func (v *view) isGated(n *graph.Node) bool {
	return v.graph.Nodes[n.Args[0]].Grain > 0 || v.graph.Nodes[n.Args[1]].Grain > 0
}

// product returns the form of one, which is opaque unless a factor is a constant, as a step that has been split is.
func (v *view) product(at graph.Neuron) form {
	x, y := v.argument(at, 0), v.argument(at, 1)
	for which, pair := range [...][2]form{{x, y}, {y, x}} {
		if factor, ok := pair[0].constant(); ok {
			v.claimConstant(graph.Neuron{Node: int32(v.graph.Nodes[at.Node].Args[which]), Index: at.Index}, factor)
			f := form{}
			v.add(f, factor, pair[1])
			return f
		}
	}
	return v.opaque(interval{})
}

// constant returns the value of f, if that is a float64.
func (f form) constant() (value float64, ok bool) {
	for variable, c := range f {
		if c.Sign() == 0 {
			continue
		}
		var accuracy big.Accuracy
		value, accuracy = c.Float64()
		if variable != one || accuracy != big.Exact {
			return 0, false
		}
	}
	return value, true
}

// holds reports whether the value of a variable lies in an interval.
func (s *simplex) holds(variable int, in interval) bool {
	lower, upper := nearOf(in.lower), nearOf(in.upper)
	x := s.value[variable]
	return (lower == nil || lower.cmp(x) <= 0) && (upper == nil || x.cmp(upper) <= 0)
}

// plateauOf returns the plateau on which the argument of a step lies in the present solution, and the value there.
// It reports false if the argument is too large to tell.
func (s *simplex) plateauOf(st step) (in relax.Interval, value float64, ok bool) {
	z, _ := s.value[st.argument].at.Float64()
	for _, near := range [...]float64{z, math.Nextafter(z, math.Inf(-1)), math.Nextafter(z, math.Inf(1))} {
		in, value = st.f.Plateau(near)
		if roundoff.Finite(near) && s.holds(st.argument, open(in)) {
			return in, value, true
		}
	}
	return in, 0, false
}

// enumerateSteps is [simplex.enumerate] from a solution at which each hinge is a true ReLU. It takes the first step
// whose value is wrong, and tries the plateau that its argument is on, and then all below and all above that.
func (s *simplex) enumerateSteps(hinges []hinge) Answer {
	for _, st := range s.steps {
		plateau, value, ok := s.plateauOf(st)
		if !ok {
			return GaveUp
		}
		if s.holds(st.output, closed(value, value)) {
			continue
		}
		parts := []relax.Interval{plateau}
		if !math.IsInf(plateau.Lo, 0) {
			parts = append(parts, relax.Interval{Lo: math.Inf(-1), Hi: plateau.Lo, OpenHi: !plateau.OpenLo})
		}
		if !math.IsInf(plateau.Hi, 0) {
			parts = append(parts, relax.Interval{Lo: plateau.Hi, Hi: math.Inf(1), OpenLo: !plateau.OpenHi})
		}
		var why *refutation
		for _, part := range parts {
			if answer := s.enumerateWithin(hinges, st, part); answer != Empty {
				return answer
			}
			why = why.and(st.neuron, part, s.why)
		}
		s.why = why
		return Empty
	}
	return Inhabited
}

// enumerateWithin confines the argument of a step, and with it the value, while it enumerates the rest.
func (s *simplex) enumerateWithin(hinges []hinge, st step, part relax.Interval) Answer {
	saved := [...]*near{s.lower[st.argument], s.upper[st.argument], s.lower[st.output], s.upper[st.output]}
	answer := Empty
	values := closed(st.f.Within(part).Range(part.Lo, part.Hi))
	if s.confine(st.argument, open(part)) && s.confine(st.output, values) {
		answer = s.enumerate(hinges)
	} else if s.explains {
		s.why = &refutation{multipliers: make([]big.Rat, len(s.rows))}
	}
	if answer == Empty {
		s.lower[st.argument], s.upper[st.argument] = saved[0], saved[1]
		s.lower[st.output], s.upper[st.output] = saved[2], saved[3]
	}
	return answer
}

// confine narrows the bounds of a variable, and reports whether they leave it a value.
func (s *simplex) confine(variable int, in interval) bool {
	if lower := nearOf(in.lower); lower != nil && (s.lower[variable] == nil || lower.cmp(s.lower[variable]) > 0) {
		s.lower[variable] = lower
	}
	if upper := nearOf(in.upper); upper != nil && (s.upper[variable] == nil || upper.cmp(s.upper[variable]) < 0) {
		s.upper[variable] = upper
	}
	return s.lower[variable] == nil || s.upper[variable] == nil || s.lower[variable].cmp(s.upper[variable]) <= 0
}
