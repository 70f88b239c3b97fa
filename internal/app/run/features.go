package run

import (
	"context"
	"fmt"
	"strings"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// WithFeatures returns q with the names of its networks' features, and tells whether those bound its region.
// They do if they were given apart from the models, or if q speaks of them. A property that declares its own
// variables otherwise means just what it says.
func WithFeatures(q *property.Query, nets []*network.Network, given bool) (_ *property.Query, bounded bool, err error) {
	if q.Tensors[0].Entries != nil { // the reader has done it
		return q, nets[0].Names.Features != nil, nil
	}
	for k, net := range nets {
		t := net.Features()
		if t == nil {
			continue
		}
		q = t.Label(q, k)
		if given {
			q, err = t.Confine(q, k)
		}
		if err != nil {
			return nil, false, err
		}
	}
	return q, given, nil
}

// loadFeatures fills in the outcome's one network, and the region of its features as the query.
func (j *Job) loadFeatures(ctx context.Context, out *Outcome) error {
	model := readModel(ctx, j.Models[0], j.Read)
	switch {
	case model.err != nil:
		return model.err
	case model.net.Names.Features == nil:
		return fmt.Errorf("%s carries no features to take a region from; give a property, or --features",
			j.Models[0].Path)
	}
	out.Networks = []*network.Network{model.net}
	anything, err := new(property.Builder).Build(property.Flat(model.net.Inputs(), model.net.Outputs()))
	if err == nil {
		out.Query, out.Bounded, err = WithFeatures(anything, out.Networks, true)
	}
	return err
}

// Features returns the table that names the counterexample, or nil. That of several networks has none.
func (o *Outcome) Features() *feature.Table {
	if o.Counterexample == nil || len(o.Networks) != 1 {
		return nil
	}
	t := o.Networks[0].Features()
	if t == nil || t.Fits(len(o.Counterexample.Inputs), len(o.Counterexample.Outputs)) != nil {
		return nil
	}
	return t
}

// InWords returns what people should read after the sentence: what bounded the region, and the counterexample by
// name. It is empty for a model without features.
func (o *Outcome) InWords() string {
	var text strings.Builder
	if o.Bounded {
		text.WriteString(BoundedBy(o.Networks[0].Names.Features) + "\n")
	}
	if t := o.Features(); t != nil {
		text.WriteString(Listing(t, o.Counterexample.Inputs, o.Counterexample.Outputs))
	}
	return text.String()
}

// BoundedBy says that a table bounds a region.
func BoundedBy(t *feature.Table) string {
	if t.Observed {
		return "The region keeps to the ranges and kinds of the model's training data; --features gives others."
	}
	return "The region keeps to the ranges and kinds of the features."
}

// maxListed is the most inputs, and the most outputs, in a listing.
const maxListed = 100

// Listing returns a line for each input, group and output of a point. The table may be nil.
func Listing(t *feature.Table, inputs, outputs []float64) string {
	var text strings.Builder
	list := func(heading string, values []feature.Value) {
		for _, v := range values[:min(len(values), maxListed)] {
			fmt.Fprintf(&text, "%-8s%s = %s\n", heading, v.Name, v.Text())
			heading = ""
		}
		if len(values) > maxListed {
			fmt.Fprintf(&text, "%-8sand %s more\n", "", words.Whole(len(values)-maxListed))
		}
	}
	list("  at", t.Values(inputs))
	list("  gives", t.OutputValues(outputs))
	return text.String()
}

// A NamedPoint is a point by the names of its features, for JSON.
type NamedPoint struct {
	Inputs  map[string]any `json:"inputs"`
	Outputs map[string]any `json:"outputs"`
}

// Name returns a point by name, or nil if there is no table.
func Name(t *feature.Table, inputs, outputs []float64) *NamedPoint {
	if t == nil {
		return nil
	}
	return &NamedPoint{feature.Named(t.Values(inputs)), feature.Named(t.OutputValues(outputs))}
}
