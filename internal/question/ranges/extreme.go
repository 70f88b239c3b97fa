package ranges

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/question/region"
	"github.com/lodestar-verifier/lodestar/objective"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Minimum encloses the least value of a quantity.
type Minimum struct {
	Bound, Value    float64   // proved, and reached
	Inputs, Outputs []float64 // where it is reached
}

// Minimise encloses the least value of e on the input region of query, to the question's gap.
func (q *Question) Minimise(ctx context.Context, query *property.Query, e objective.Expr) (Minimum, error) {
	m := Minimum{Bound: math.Inf(-1), Value: math.Inf(1)}
	inputs, err := region.Of(q.Network, query)
	if err != nil {
		return m, err
	}
	// This puts e's variables in the builder, so that the first query refuses one that the network lacks.
	if _, err := e.Compare(&inputs.Builder, property.AtMost, property.Int(0)); err != nil {
		return m, err
	}
	c := closer{question: q, inputs: inputs, net: q.Network}
	c.record = func(w *witness.Witness) {
		if !roundoff.Finite(slices.Concat(w.Inputs, w.Outputs)...) {
			return
		}
		if _, value := e.At(property.Point{w.Inputs, w.Outputs}).Enclose(); value < m.Value {
			m.Value = value
			m.Inputs, m.Outputs = w.Inputs, w.Outputs
		}
	}
	if _, err := c.start(ctx); err != nil || m.Inputs == nil {
		return m, cmp.Or(err, context.Cause(ctx), errNoPoint)
	}
	for _, width := range q.widths() {
		if err := c.closeGap(ctx, end{e, 1, &m.Bound, &m.Value}, width); err != nil {
			return m, err
		}
	}
	return m, nil
}

var errNoPoint = errors.New("no point of the region was found at which the model gives finite outputs; " +
	"check its bounds and constraints")
