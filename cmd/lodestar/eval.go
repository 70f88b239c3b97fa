package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/replay"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/train"
)

type evalFlags struct {
	job                   run.Job
	data                  dataFlags
	scale                 train.Scale
	opts                  train.Options
	input, counterexample string
	networks              cli.Networks
	printer               cli.Printer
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
		Args: cli.Arguments(1, 2),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.input, "input", "",
		"numbers between commas, or a `file` of inputs: JSON, CSV, NumPy, IDX or images")
	flags.StringVar(&f.counterexample, "counterexample", "", "a result `file`, or the output of verify, to replay")
	f.networks.Register(cmd)
	f.printer.Register(cmd)
	cli.AddThreadsFlag(cmd, &f.opts.Threads)
	cli.AddMemoryFlag(cmd, nil)
	cli.AddModelFlags(cmd, &f.job.Read)
	addLossFlag(cmd, &f.opts.Loss)
	addScaleFlags(cmd, &f.scale)
	f.data.register(cmd)
	modes := []string{"input", "data", "counterexample"}
	cli.Require(cmd, modes...)
	cli.Exclude(cmd, modes...)
	for _, name := range []string{"loss", "mean", "std"} {
		cli.Exclude(cmd, name, "input", "counterexample")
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
	outputs, err := replay.Run(cmd.Context(), net, f.input, f.data.opts)
	if err != nil {
		return err
	}
	if outputs.Undefined != nil {
		cmd.PrintErrf("NaN stands for an undefined result: %v.\n", outputs.Undefined)
	}
	return f.print(cmd, outputs)
}

func (f *evalFlags) replay(cmd *cobra.Command, args []string) error {
	if err := f.networks.NameFiles(&f.job, args); err != nil {
		return err
	}
	f.job.AllowEqual = true
	query, nets, err := f.job.Load(cmd.Context())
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

func (f *evalFlags) score(cmd *cobra.Command, model string) error {
	f.data.opts.Unperturbed = true
	net, data, err := loadScaled(cmd, model, f.job.Read, f.scale, f.data)
	if err != nil {
		return err
	}
	e, err := train.Evaluate(cmd.Context(), net, data, f.opts)
	if err != nil {
		return fmt.Errorf("%s on %s: %w", model, f.data.path, err)
	}
	if e.Kind == train.CrossEntropy {
		announceThreshold(cmd, net)
	}
	return f.printer.Print(cmd, e,
		cli.Line("%s on %s", describeScore(e.Score, e.Kind), words.Count(e.Samples, "sample")))
}

func (f *evalFlags) print(cmd *cobra.Command, result fmt.Stringer) error {
	return f.printer.Print(cmd, result, func(w io.Writer) error {
		_, err := io.WriteString(w, result.String())
		return err
	})
}
