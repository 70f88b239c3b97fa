// Package pairwise asks the questions about two runs for the programs, and puts their answers into words.
package pairwise

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Kind is one of the questions.
type Kind string

// The kinds, by the names of their commands.
const (
	Equivalent Kind = "equivalent"
	Monotone   Kind = "monotone"
	Fair       Kind = "fair"
	Lipschitz  Kind = "lipschitz"
)

// A Question is about one network, or two for [Equivalent]. Call [Question.Prepare] before it is asked.
type Question struct {
	Kind      Kind
	Features  []string // the input that grows, or those that are protected
	Scores    []string // the outputs that count; nil for all
	Within    *float64 // the tolerance or, for Lipschitz, the limit
	SameClass bool
	Direction lodestar.Direction
	Norm      property.Norm
	Gap       float64
	Options   lodestar.Options `json:"-"`
	Audit     lodestar.Audit   `json:"-"`

	model           *lodestar.Model
	names           *feature.Table // may be nil
	inputs, outputs []int
}

// Prepare looks the features and the scores up in the model. The table of names may be nil.
func (q *Question) Prepare(model *lodestar.Model, names *feature.Table) error {
	nets := model.Networks()
	q.model, q.names = model, names
	q.inputs, q.outputs = nil, nil
	for _, name := range q.Features {
		inputs, err := FindInputs(nets[0], names, name)
		if err != nil {
			return err
		}
		q.inputs = append(q.inputs, inputs...)
	}
	for _, name := range q.Scores {
		j := numbered("Y_", name, nets[0].Outputs())
		if names != nil && names.FindOutput(name) >= 0 {
			j = names.FindOutput(name)
		}
		if j < 0 {
			return fmt.Errorf("the model has no output %.40q; give its name, or one of Y_0 to Y_%d", name,
				nets[0].Outputs()-1)
		}
		q.outputs = append(q.outputs, j)
	}
	switch {
	case q.SameClass && q.Within != nil:
		return errors.New("the same class and a tolerance are two questions; ask one at a time")
	case q.Kind == Equivalent && len(nets) == 2:
		return checkOrder(nets[0], nets[1])
	case q.Kind != Monotone:
	case len(q.inputs) != 1:
		return errors.New("monotonicity is in one input, and the categories of a group have no order; name one input")
	case len(q.outputs) > 1 || q.outputs == nil && nets[0].Outputs() > 1:
		return fmt.Errorf("the model has %d outputs; name the one that should keep its direction with the option Score",
			nets[0].Outputs())
	}
	return nil
}

// FindInputs returns the inputs that a name stands for: a feature, a one-hot group, or X_i.
func FindInputs(net *network.Network, names *feature.Table, name string) ([]int, error) {
	if names != nil && names.Find(name) != nil {
		return names.Find(name), nil
	}
	if i := numbered("X_", name, net.Inputs()); i >= 0 {
		return []int{i}, nil
	}
	return nil, fmt.Errorf("the model has no feature %.40q; give its name in the features, or one of X_0 to X_%d",
		name, net.Inputs()-1)
}

// numbered returns the i below count of a name such as X_i, in which the prefix may be left out, or else −1.
func numbered(prefix, name string, count int) int {
	i, err := strconv.Atoi(strings.TrimPrefix(name, prefix))
	if err != nil || i < 0 || i >= count {
		return -1
	}
	return i
}

// checkOrder refuses two models that have the same names for their inputs or outputs, but in other places.
func checkOrder(a, b *network.Network) error {
	first, second := a.Features(), b.Features()
	if first == nil || second == nil {
		return nil
	}
	for i, in := range first.Inputs {
		if places := second.Find(in.Name); len(places) == 1 && places[0] != i {
			return fmt.Errorf("%.40q is input %d of one model and input %d of the other; export them in one order",
				in.Name, i, places[0])
		}
	}
	for j, out := range first.Outputs {
		if place := second.FindOutput(out.Name); place >= 0 && place != j {
			return fmt.Errorf("%.40q is output %d of one model and output %d of the other; export them in one order",
				out.Name, j, place)
		}
	}
	return nil
}

// HasVerdict reports whether the question makes a claim, and does not only ask for a bracket.
func (q *Question) HasVerdict() bool {
	return q.Kind == Monotone || q.Kind == Fair || q.Within != nil || q.SameClass
}

// Brackets reports whether the answer is a bracket.
func (q *Question) Brackets() bool { return q.Kind == Lipschitz || !q.HasVerdict() }

// Names returns the table that Prepare was given.
func (q *Question) Names() *feature.Table { return q.names }

// Ask answers the question on the input region of a query.
func (q *Question) Ask(ctx context.Context, region *property.Query) (*Answer, error) {
	start := time.Now()
	a, err := q.ask(ctx, region)
	if err != nil {
		return nil, err
	}
	a.Seconds = time.Since(start).Seconds()
	return a, nil
}

func (q *Question) ask(ctx context.Context, region *property.Query) (*Answer, error) {
	o := q.Options
	agreement := lodestar.Agreement{Within: q.Within, Outputs: q.outputs}
	extent := lodestar.ExtentOptions{Outputs: q.outputs, Gap: q.Gap, Threads: o.Threads, Memory: o.Memory, Seed: o.Seed}
	if q.Brackets() && o.Arithmetic != "" && o.Arithmetic != lodestar.ArithmeticReal {
		return nil, fmt.Errorf("a bracket holds in real arithmetic, and cannot be had for %s", o.Arithmetic)
	}
	switch {
	case q.Kind == Lipschitz:
		e, err := q.model.Lipschitz(ctx, region,
			lodestar.LipschitzOptions{ExtentOptions: extent, Norm: q.Norm, AtMost: q.Within})
		return q.bracket(ctx, e), err
	case q.Kind == Equivalent && q.Brackets():
		e, err := q.model.Difference(ctx, region, extent)
		return q.bracket(ctx, e), err
	case q.Kind == Equivalent:
		c, err := q.model.Equivalent(ctx, region,
			lodestar.EquivalenceOptions{Options: o, Audit: q.Audit, Agreement: agreement})
		return q.verdict(lodestar.Monotonicity{Comparison: c}, err)
	case q.Kind == Fair:
		c, err := q.model.Fair(ctx, region,
			lodestar.FairnessOptions{Options: o, Audit: q.Audit, Agreement: agreement, Protected: q.inputs})
		return q.verdict(lodestar.Monotonicity{Comparison: c}, err)
	case q.Kind == Monotone:
		options := lodestar.MonotonicityOptions{Options: o, Input: q.inputs[0], Output: q.output(), Direction: q.Direction}
		options.Audit = q.Audit
		if q.Within != nil {
			options.Within = *q.Within
		}
		return q.verdict(q.model.Monotone(ctx, region, options))
	}
	return nil, fmt.Errorf("there is no question %q", q.Kind)
}

// output returns the first that counts.
func (q *Question) output() int {
	if q.outputs == nil {
		return 0
	}
	return q.outputs[0]
}
