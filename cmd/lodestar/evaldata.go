package main

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/train"
)

// loadScaled reads a model, puts a scale before it, and reads the test part of a data set.
func loadScaled(cmd *cobra.Command, model string, read format.ModelOptions, scale train.Scale, from dataFlags) (*network.Network, *dataset.Set, error) {
	net, err := format.ReadModel(model, read)
	if err != nil {
		return nil, nil, err
	}
	if net, err = train.Normalize(net, scale); err != nil {
		return nil, nil, err
	}
	data, err := dataset.ReadTest(from.path, from.opts)
	if err != nil {
		return nil, nil, err
	}
	return net, data, from.match(cmd, net, data)
}

// score is eval --data.
func (f *evalFlags) score(cmd *cobra.Command, model string) error {
	net, data, err := loadScaled(cmd, model, f.job.Read, f.scale, f.data)
	if err != nil {
		return err
	}
	e, err := train.Evaluate(cmd.Context(), net, data, train.Options{Loss: train.Loss(f.loss)})
	if err != nil {
		return fmt.Errorf("%s on %s: %w", model, f.data.path, err)
	}
	if f.json {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(e)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s on %d samples\n", describeScore(e.Score, e.Kind), e.Samples)
	return err
}
