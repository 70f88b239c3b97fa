package main

import (
	"cmp"
	"math"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/train"
)

// featuresAfter returns the features that a model carries once it has been trained on some data: those that
// were declared for it, or else what a table with a header shows.
func featuresAfter(net *network.Network, data *dataset.Set) *feature.Table {
	own := net.Names.Features
	if own != nil && !own.Observed || data == nil || data.Image || data.InputColumns == nil {
		return own
	}
	if shown := data.Features(net.Outputs()); shown.Fits(net.Inputs(), net.Outputs()) == nil {
		return shown
	}
	return own
}

// useOwnEpsilons makes robust training move each input as far as the features say. The table may be nil.
func useOwnEpsilons(o *train.Options, t *feature.Table) {
	if !t.HasEpsilons() || o.Epsilon == 0 && o.Method == "" {
		return
	}
	common := o.Epsilon
	o.Epsilon = cmp.Or(common, 1)
	for _, in := range t.Inputs {
		reach := *cmp.Or(in.Epsilon, &common)
		if in.IsWhole() {
			reach = math.Floor(reach)
		}
		o.Reach = append(o.Reach, min(reach, in.Max-in.Min)/o.Epsilon)
	}
}
