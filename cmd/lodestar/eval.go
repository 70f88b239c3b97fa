package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/internal/cli"
	"github.com/lodestar-verifier/lodestar/internal/job"
	"github.com/lodestar-verifier/lodestar/internal/replay"
	"github.com/lodestar-verifier/lodestar/train"
)

type evalFlags struct {
	job                   job.Job
	data                  dataFlags
	scale                 train.Scale
	loss                  string
	input, counterexample string
	networks              []string
	json                  bool
}

func newEvalCommand() *cobra.Command {
	var f evalFlags
	cmd := &cobra.Command{
		Use:   "eval {MODEL --input INPUTS | MODEL --data PATH | MODEL PROPERTY --counterexample FILE}",
		Short: "Run a model on inputs, score it on a data set, or replay a counterexample",
		Long: `Run a model in its own element type, and print a line of outputs for each input.
With --data, print its loss and accuracy on the test part of a data set.

With --counterexample, run it on the inputs in a result file of any verifier, and check the property
exactly. The exit status is 3 if the unwanted case does not hold there.`,
		Example: `  lodestar eval model.onnx --input 0.5,-1,0.25
  lodestar eval model.pt2 --input images.npy --json
  lodestar eval model.onnx --data mnist
  lodestar eval model.onnx property.vnnlib --counterexample result.txt`,
		Args: arguments(1, 2),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.input, "input", "", "numbers between commas, or a `file` of inputs: JSON, CSV, NumPy, IDX or images")
	flags.StringVar(&f.counterexample, "counterexample", "", "a result `file`, or the output of verify, to replay")
	flags.StringArrayVar(&f.networks, "network", nil, "the model of a declared network, as `name=file`")
	flags.BoolVar(&f.json, "json", false, "print one JSON object in place of the text")
	addModelFlags(cmd, &f.job.Read)
	flags.StringVar(&f.loss, "loss", "", "with --data: cross-entropy, mse or mae (default: cross-entropy for classes, else mse)")
	addScaleFlags(cmd, &f.scale)
	f.data.register(cmd)
	modes := []string{"input", "data", "counterexample"}
	require(cmd, modes...)
	cmd.MarkFlagsMutuallyExclusive(modes...)
	for _, name := range []string{"loss", "mean", "std"} {
		cmd.MarkFlagsMutuallyExclusive(name, "input", "counterexample")
	}
	return cmd
}

func (f *evalFlags) run(cmd *cobra.Command, args []string) error {
	if f.counterexample != "" {
		return f.replay(cmd, args)
	}
	if len(args) > 1 || f.networks != nil {
		return errors.New("a property goes with --counterexample; otherwise give only the model")
	}
	if f.data.path != "" {
		return f.score(cmd, args[0])
	}
	net, err := format.ReadModel(args[0], f.job.Read)
	if err != nil {
		return err
	}
	inputs, err := replay.ReadInputs(f.input, net, f.data.opts)
	if err != nil {
		return err
	}
	outputs, err := replay.Run(cmd.Context(), net, inputs)
	if err != nil {
		return err
	}
	return f.print(cmd, outputs)
}

func (f *evalFlags) replay(cmd *cobra.Command, args []string) error {
	if err := cli.NameFiles(&f.job, args, f.networks); err != nil {
		return err
	}
	f.job.AllowEqual = true
	query, nets, err := f.job.Load()
	if err != nil {
		return err
	}
	outcome, err := replay.Counterexample(f.counterexample, nets, query)
	if err != nil {
		return err
	}
	if err := f.print(cmd, outcome); err != nil || outcome.Confirmed {
		return err
	}
	return cli.Unexpected{Err: fmt.Errorf("%s is not a counterexample", f.counterexample)}
}

func (f *evalFlags) print(cmd *cobra.Command, result fmt.Stringer) error {
	if f.json {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(result)
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), result)
	return err
}
