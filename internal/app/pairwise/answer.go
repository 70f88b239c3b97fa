package pairwise

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/property"
)

// The verdicts. A bracket with no claim is Bracketed once it is within its gap.
const (
	Holds     = "holds"
	Fails     = "fails"
	Bracketed = "bracketed"
	Unknown   = "unknown"
	TimedOut  = "timed-out"
)

// An Answer is how a question ended on one region.
type Answer struct {
	Sample     *int                `json:"sample,omitempty"` // that the region is round
	Verdict    string              `json:"verdict"`
	Sentence   string              `json:"sentence"`
	Arithmetic lodestar.Arithmetic `json:"arithmetic,omitempty"` // of a proof
	Direction  lodestar.Direction  `json:"direction,omitempty"`  // that was proved
	Lower      *float64            `json:"lower,omitempty"`
	Upper      *float64            `json:"upper,omitempty"` // nil while there is none
	Pairs      []Pair              `json:"pairs"`           // that break the claim, or attain Lower
	Nodes      int64               `json:"nodes"`
	Seconds    float64             `json:"seconds"`
}

// A Pair is two runs that have been replayed, with what they show.
type Pair struct {
	Shows string `json:"shows"`
	Runs  [2]Run `json:"runs"`
}

// A Run is one of a pair.
type Run struct {
	lodestar.Run
	Named *run.NamedPoint `json:"named,omitempty"`
}

func (q *Question) addPair(a *Answer, p *lodestar.Pair, shows string) {
	if p == nil {
		return
	}
	pair := Pair{Shows: shows}
	for i, r := range p {
		pair.Runs[i] = Run{r, run.Name(q.names, r.Inputs, r.Outputs)}
	}
	a.Pairs = append(a.Pairs, pair)
}

// verdict puts the outcome of a claim into words.
func (q *Question) verdict(m lodestar.Monotonicity, err error) (*Answer, error) {
	if err != nil {
		return nil, err
	}
	a := &Answer{Nodes: m.Nodes, Pairs: []Pair{}}
	switch claim := q.claim(m.Direction); {
	case m.Empty != "":
		return nil, fmt.Errorf("%w: %s", lodestar.ErrEmptyRegion, m.Empty)
	case m.Verdict == lodestar.Unsat:
		a.Verdict, a.Sentence = Holds, proved(claim, m.Arithmetic)
		a.Arithmetic, a.Direction = m.Arithmetic, m.Direction
	case m.Verdict == lodestar.Sat:
		var shown []string
		for _, p := range [...]*lodestar.Pair{m.Falls, m.Pair} {
			if p != nil {
				shown = append(shown, q.breach(p))
				q.addPair(a, p, q.breach(p))
			}
		}
		a.Verdict = Fails
		a.Sentence = "Fails: " + strings.Join(shown, ", and elsewhere ") + ", as confirmed by running the model."
	case m.Verdict == lodestar.TimedOut:
		a.Verdict, a.Sentence = TimedOut, "Undecided whether "+claim+": the time ran out."
	default:
		a.Verdict, a.Sentence = Unknown, "Undecided whether "+claim+": "+m.Reason+"."
	}
	return a, nil
}

func proved(claim string, arithmetic lodestar.Arithmetic) string {
	if arithmetic == lodestar.ArithmeticReal {
		return "Proved in real arithmetic only: " + claim + ", anywhere in the region. " + run.RealCaveat
	}
	return "Proved in " + string(arithmetic) + " and in real arithmetic: " + claim + ", anywhere in the region."
}

// scores names the outputs that count, as the subject of a verb in the singular.
func (q *Question) scores() string {
	if q.outputs == nil && q.model.Networks()[0].Outputs() > 1 {
		return "each output"
	}
	names := []string{q.names.OutputName(q.output())}
	for _, j := range q.outputs[min(1, len(q.outputs)):] {
		names = append(names, q.names.OutputName(j))
	}
	if len(names) > 1 {
		return "each of " + words.List(names, "and")
	}
	return names[0]
}

// features names the inputs that may differ, a group once.
func (q *Question) features() string {
	var names []string
	for _, name := range q.Features {
		if q.names == nil || q.names.Find(name) == nil {
			name = q.names.InputName(numbered("X_", name, math.MaxInt))
		}
		names = append(names, name)
	}
	return words.List(names, "and")
}

// claim says what the question is to prove.
func (q *Question) claim(d lodestar.Direction) string {
	switch {
	case q.Kind == Monotone:
		verb := map[lodestar.Direction]string{lodestar.Rising: "falls", lodestar.Falling: "rises"}[d]
		if q.Within != nil && *q.Within > 0 {
			verb += fmt.Sprintf(" by more than %v", *q.Within)
		}
		return fmt.Sprintf("%s never %s as %s grows", q.scores(), verb, q.features())
	case q.Kind == Fair && q.Within == nil:
		return "changing only " + q.features() + " keeps the class"
	case q.Kind == Fair:
		return fmt.Sprintf("changing only %s keeps %s within %v", q.features(), q.scores(), *q.Within)
	case q.Within == nil:
		return "the two models give the same class"
	}
	return fmt.Sprintf("%s differs by at most %v between the two models", q.scores(), *q.Within)
}

// breach says what a pair shows.
func (q *Question) breach(p *lodestar.Pair) string {
	first, second := p[0].Outputs, p[1].Outputs
	j := q.widest(p)
	values := fmt.Sprintf("from %s to %s", feature.Spell(first[j]), feature.Spell(second[j]))
	subject := q.names.OutputName(j)
	if q.Kind != Monotone && q.Within == nil && !q.Brackets() {
		top := func(scores []float64) string { return q.names.OutputName(slices.Index(scores, slices.Max(scores))) }
		subject, values = "the class", fmt.Sprintf("from %s to %s", top(first), top(second))
	}
	switch q.Kind {
	case Monotone:
		verb, i := map[bool]string{true: "rises", false: "falls"}[second[j] > first[j]], q.inputs[0]
		return fmt.Sprintf("%s %s %s as %s grows from %s to %s", subject, verb, values, q.features(),
			feature.Spell(p[0].Inputs[i]), feature.Spell(p[1].Inputs[i]))
	case Fair:
		return fmt.Sprintf("changing only %s takes %s %s", q.features(), subject, values)
	case Equivalent:
		return fmt.Sprintf("on one input the second model takes %s %s", subject, values)
	}
	return fmt.Sprintf("%s goes %s", subject, values)
}

// widest returns the output that counts and differs most in a pair.
func (q *Question) widest(p *lodestar.Pair) int {
	widest := q.output()
	change := func(j int) float64 { return math.Abs(p[0].Outputs[j] - p[1].Outputs[j]) }
	for j := range p[0].Outputs {
		if (q.outputs == nil || slices.Contains(q.outputs, j)) && change(j) > change(widest) {
			widest = j
		}
	}
	return widest
}

// bracket puts one into words.
func (q *Question) bracket(ctx context.Context, e lodestar.Extent) *Answer {
	a := &Answer{Verdict: Unknown, Lower: &e.Lower, Nodes: e.Nodes, Pairs: []Pair{}}
	subject := "The largest difference between the two models, in " + strings.Replace(q.scores(), "each", "any", 1) + ","
	if q.Kind == Lipschitz {
		norm := map[property.Norm]string{property.LInf: "L∞", property.L2: "L2", property.L1: "L1"}[q.Norm]
		subject = fmt.Sprintf("The Lipschitz constant of %s, for the %s norm,",
			strings.Replace(q.scores(), "each", "the steepest", 1), norm)
	}
	a.Sentence = fmt.Sprintf("%s is at least %s; no upper bound is proved.", subject, Outward(e.Lower, -1))
	if !math.IsInf(e.Upper, 1) {
		a.Upper, a.Arithmetic = &e.Upper, lodestar.ArithmeticReal
		a.Sentence = fmt.Sprintf("%s lies between %s, which is attained, and %s, which is proved in real arithmetic.",
			subject, Outward(min(e.Lower, e.Upper), -1), Outward(e.Upper, 1))
	}
	switch {
	case e.Closed && q.Within == nil:
		a.Verdict = Bracketed
	case e.Closed && e.Upper <= *q.Within:
		a.Verdict = Holds
	case e.Closed:
		a.Verdict = Fails
	case ctx.Err() != nil:
		a.Verdict = TimedOut
		a.Sentence += " More time may narrow that."
	default:
		a.Sentence += " The search can narrow that no further."
	}
	if e.Pair != nil {
		q.addPair(a, e.Pair, q.breach(e.Pair))
	}
	return a
}

// Outward spells the end of a bracket with five digits, rounded down for a side of −1 and up for 1.
func Outward(x, side float64) string {
	const digits = 5
	text := strconv.FormatFloat(x, 'g', digits, 64)
	if near, _ := strconv.ParseFloat(text, 64); side*(near-x) < 0 {
		unit := math.Pow(10, math.Floor(math.Log10(x))-digits+1)
		return strconv.FormatFloat(near+side*unit, 'g', digits, 64)
	}
	return text
}
