package replay

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/app/inspect"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// An Outcome tells whether a property's unwanted case holds at a point.
type Outcome struct {
	Confirmed bool `json:"confirmed"`
	// Exact is false if an input meets a bound only once that is rounded to the model's type too.
	Exact   bool     `json:"exact"`
	Outputs Values   `json:"outputs"`
	Unmet   []string `json:"unmet"` // the first few conditions that fail
}

// Counterexample replays the inputs in a result file, or in the JSON that verify prints, on a model
// for each of q's networks. It ignores the outputs in the file.
func Counterexample(path string, nets []*network.Network, q *property.Query) (*Outcome, error) {
	data, err := fileio.ReadText(path)
	if err != nil {
		return nil, err
	}
	point, err := parsePoint(data, q)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if point, err = problem.Evaluate(nets, q, point); err != nil {
		return nil, err
	}
	q = cmp.Or(q.InFloat32(), q)
	o := &Outcome{Confirmed: true, Exact: q.Holds(q.Root(), point), Unmet: []string{}}
	for i, t := range q.Tensors {
		if t.Role == property.Output {
			o.Outputs = append(o.Outputs, point[i]...)
		}
	}
	if fractional := q.Fractional(point); len(fractional) > 0 {
		v := fractional[0]
		o.Confirmed = false
		o.Unmet = append(o.Unmet, fmt.Sprintf("%s is declared an integer, but is %v", q.Name(v), point.At(v)))
	}
	holds := func(f property.Formula) bool { return q.Holds(f, point) || meetsRounded(q, f, point, nets) }
	for _, f := range q.Conjuncts(nil, q.Root()) {
		if !q.Eval(f, holds) && len(o.Unmet) < 5 {
			o.Confirmed, o.Unmet = false, append(o.Unmet, explain(q, f, point))
		}
	}
	return o, nil
}

func parsePoint(data []byte, q *property.Query) (property.Point, error) {
	text := string(data)
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return vnnlib.ParseInputs(text, q)
	}
	var result struct{ Counterexample struct{ Inputs []*float64 } }
	if err := json.Unmarshal(data, &result); err != nil {
		return nil, fmt.Errorf("this is not the JSON that verify prints: %w", err)
	}
	var inputs []float64
	for i, x := range result.Counterexample.Inputs {
		if x == nil {
			return nil, fmt.Errorf("input %d of the counterexample is null; give a number", i)
		}
		inputs = append(inputs, *x)
	}
	point := make(property.Point, len(q.Tensors))
	errSize := errors.New("it holds no counterexample with this property's number of inputs")
	for i, t := range q.Tensors {
		if t.Role == property.Input {
			if len(inputs) < t.Size() {
				return nil, errSize
			}
			point[i], inputs = inputs[:t.Size()], inputs[t.Size():]
		}
	}
	if len(inputs) > 0 {
		return nil, errSize
	}
	return point, nil
}

// meetsRounded reports whether an input is the value of its type that is nearest to a closed bound.
// VNN-COMP accepts that, and an input fixed to a decimal such as 0.1 can do no better.
func meetsRounded(q *property.Query, f property.Formula, at property.Point, nets []*network.Network) bool {
	if f.Kind() != property.Bounding || !q.OnInputs(f) {
		return false
	}
	b := q.Bound(f)
	nearest, _ := b.Value.Rat().Float64()
	return !b.Strict && nets[q.Tensors[b.Var.Tensor].Network].Type.Round(nearest) == at.At(b.Var)
}

func explain(q *property.Query, f property.Formula, at property.Point) string {
	if !f.IsAtom() {
		return fmt.Sprintf("none of %d alternatives holds", len(q.Parts(f)))
	}
	var values []string
	for v := range q.Vars(f) {
		if len(values) < 4 {
			values = append(values, fmt.Sprintf("%s = %v", q.Name(v), q.Value(v, at)))
		}
	}
	return inspect.Inequality(q, f) + " fails at " + strings.Join(values, ", ")
}

// String starts with the word confirmed or rejected.
func (o *Outcome) String() string {
	lines := []string{"confirmed: the unwanted case holds at these inputs"}
	if !o.Confirmed {
		lines[0] = "rejected: the unwanted case does not hold at these inputs"
	} else if !o.Exact {
		lines[0] += ", with the bounds on them rounded to the model's type"
	}
	return strings.Join(append(lines, o.Unmet...), "\n  ") + fmt.Sprintf("\noutputs: %v\n", o.Outputs)
}
