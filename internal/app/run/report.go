package run

import (
	"fmt"
	"strings"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/property"
)

// Word returns the outcome as VNN-COMP's files spell it.
func (o *Outcome) Word() string {
	switch {
	case o.Err != nil:
		return "error"
	case o.Verdict == lodestar.TimedOut:
		return "timeout"
	}
	return o.Verdict.String()
}

// Values returns the counterexample's tensors, or nil.
func (o *Outcome) Values() property.Point {
	if o.Counterexample == nil {
		return nil
	}
	return o.Counterexample.Values
}

// RealCaveat follows a proof that does not cover the model as it runs.
const RealCaveat = "The model's own rounding is not covered."

// Sentence tells people what the verdict means, or why there is none.
func (o *Outcome) Sentence() string {
	effort := fmt.Sprintf("(%.3f s, %s)", o.Elapsed.Seconds(), words.Count(o.Nodes, "subproblem"))
	if o.GPU != "" {
		effort = strings.TrimSuffix(effort, ")") + ", on " + o.GPU + ")"
	}
	switch o.Verdict {
	case lodestar.Unsat:
		if o.Empty != "" {
			return "Empty region: " + o.Empty + ". The verdict says nothing of the model " + effort + "."
		}
		if o.Arithmetic == lodestar.ArithmeticReal {
			return "Proved in real arithmetic only: no input in the region reaches the unwanted case " + effort + ". " +
				RealCaveat
		}
		covered := "in " + string(o.Arithmetic)
		if !o.OnlyFloat32() {
			covered += " or in real arithmetic"
		}
		return "Safe: no input in the region reaches the unwanted case " + covered + " " + effort + "."
	case lodestar.Sat:
		return "Unsafe: an input in the region reaches the unwanted case, as confirmed by running the model on it " +
			effort + "."
	}
	return "Undecided: " + o.reason() + " " + effort + "." + o.state()
}

// OnlyFloat32 reports whether the verdict may not be claimed for real arithmetic: the property itself was
// evaluated in float32, or is not at hand to tell.
func (o *Outcome) OnlyFloat32() bool {
	return o.Arithmetic == lodestar.ArithmeticFloat32 && (o.Query == nil || o.Query.InFloat32() != nil)
}

func (o *Outcome) reason() string {
	switch {
	case o.Interrupted:
		return "the run was interrupted"
	case o.early:
		return "the time ran out before the search could report"
	case o.Verdict == lodestar.TimedOut:
		return "the time ran out"
	case o.Verdict == lodestar.Unknown:
		return o.Reason
	}
	return ""
}

type jsonOutcome struct {
	Verdict        string              `json:"verdict"`
	Arithmetic     lodestar.Arithmetic `json:"arithmetic,omitempty"` // of an unsat
	Seconds        float64             `json:"seconds"`
	Nodes          int64               `json:"nodes"`
	Stars          int64               `json:"stars,omitempty"`
	GPU            string              `json:"gpu,omitempty"`
	Reason         string              `json:"reason,omitempty"`
	Empty          string              `json:"empty_region,omitempty"`
	Bounded        bool                `json:"bounded_by_features,omitempty"`
	Margin         *float64            `json:"margin,omitempty"`
	Proved         *float64            `json:"proved,omitempty"`
	Nearest        *jsonApproach       `json:"nearest,omitempty"`
	Counterexample *jsonCounterexample `json:"counterexample"`
}

type jsonCounterexample struct {
	Inputs  []float64    `json:"inputs"`
	Outputs []float64    `json:"outputs"`
	Tensors []jsonTensor `json:"tensors,omitempty"`
	Named   *NamedPoint  `json:"named,omitempty"`
}

type jsonTensor struct {
	Name   string    `json:"name"`
	Shape  []int     `json:"shape"`
	Values []float64 `json:"values"`
}

// Object returns the outcome as it is to be written in JSON.
func (o *Outcome) Object() any {
	object := jsonOutcome{
		Verdict: o.Verdict.String(), Seconds: o.Elapsed.Seconds(), Nodes: o.Nodes, Stars: o.Stars, GPU: o.GPU,
		Reason: o.reason(), Empty: o.Empty, Margin: o.margin(), Bounded: o.Bounded,
	}
	object.Proved = o.share()
	if o.Nearest != nil {
		object.Nearest = &jsonApproach{o.Nearest.Margin, o.Nearest.Inputs}
	}
	if o.Verdict == lodestar.Unsat {
		object.Arithmetic = o.Arithmetic
	}
	if c := o.Counterexample; c != nil {
		object.Counterexample = &jsonCounterexample{
			Inputs: c.Inputs, Outputs: c.Outputs, Named: Name(o.Features(), c.Inputs, c.Outputs),
		}
		for i, t := range o.Query.Tensors {
			if !o.Query.Flat {
				object.Counterexample.Tensors = append(object.Counterexample.Tensors,
					jsonTensor{t.Name, append([]int{}, t.Shape...), c.Values[i]})
			}
		}
	}
	return object
}
