package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// fit fills in the outcome's query, and a model for each of its networks with the inputs that it declares.
func (j *Job) fit(ctx context.Context, out *Outcome, q *property.Query, plain map[string]*modelFile) error {
	paths, err := j.pair(q)
	if err != nil {
		return fmt.Errorf("%s: %w", j.Property, err)
	}
	byName := map[string]*network.Network{}
	var nets []*network.Network
	for k, d := range q.Networks {
		net := byName[d.EqualTo]
		if d.EqualTo == "" {
			if net, err = j.fitOne(ctx, out, paths[d.Name], plain[paths[d.Name]], q, k); err != nil {
				return words.WithFlags(err)
			}
		}
		byName[d.Name] = net
		nets = append(nets, net)
	}
	q, out.Bounded, err = WithFeatures(q, nets, j.Read.Features != nil)
	if err != nil {
		return fmt.Errorf("%s: %w", j.Property, err)
	}
	out.Query, out.Networks = q, nets
	return nil
}

func (j *Job) fitOne(
	ctx context.Context, out *Outcome, path string, plain *modelFile, q *property.Query, k int,
) (*network.Network, error) {
	net, external, err := format.ReadAsDeclared(ctx, path, j.Read, plain.net, q, k)
	if net == nil && err == nil {
		return plain.net, plain.err
	}
	model := slices.IndexFunc(j.Models, func(m Model) bool { return m.Path == path })
	out.noteWeights(model, weightsOf(j.Models[model], external))
	return net, err
}

// noteWeights adds the files of external data that a model has read, unless the outcome has them.
func (o *Outcome) noteWeights(model int, weights []Weights) {
	for _, w := range weights {
		w.Model = model
		if !slices.ContainsFunc(o.Weights, func(old Weights) bool { return old.Model == model && old.Name == w.Name }) {
			o.Weights = append(o.Weights, w)
		}
	}
}
