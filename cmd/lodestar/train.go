package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/report"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/network/arch"
	"github.com/lodestar-verifier/lodestar/train"
)

type trainFlags struct {
	trainingFlags
	scale       train.Scale
	standardize bool
	report      reportFlag
}

func newTrainCommand() *cobra.Command {
	var f trainFlags
	cmd := &cobra.Command{
		Use:   "train {--layers ARCHITECTURE | MODEL} --data PATH --out FILE.onnx",
		Short: "Train a new network, or fine-tune a model",
		Long: `Train a classifier or a regression, and save the epoch that did best on the validation samples.

The saved model takes the data as it is read, with pixels in [0, 1]: any normalisation is inside it.
It records --pixels, so that later commands read tables and arrays in the same way.
If the data set has a test part, the model is scored on it.

` + resumeHelp,
		Example: `  lodestar train --data mnist --layers 256,relu,256,relu,10 --epochs 10 --out mnist.onnx
  lodestar train --data houses.csv --target price --layers 64,relu,1 --epochs 200 --out houses.onnx
  lodestar train mnist.onnx --data mnist --eps 0.1 --checkpoint run.ckpt --out robust.onnx`,
		Args: cli.Arguments(0, 1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.IntVar(&f.opts.Epochs, "epochs", 10, "passes over the training samples")
	flags.BoolVar(&f.opts.KeepZeros, "keep-zeros", false,
		"leave weights that are zero as they are, as in a pruned MODEL")
	flags.BoolVar(&f.standardize, "standardize", false,
		"take --mean and --std from the data (default: for a new network, unless on images)")
	f.report.register(cmd)
	addScaleFlags(cmd, &f.scale)
	f.register(cmd)
	flags.Lookup("layers").Usage = "the `architecture` of a new network, or of a MODEL that holds only weights; " +
		arch.Syntax
	cli.Exclude(cmd, "standardize", "mean")
	cli.Exclude(cmd, "standardize", "std")
	cli.Require(cmd, "data")
	return cmd
}

func (f *trainFlags) run(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0 && f.read.Layers == nil:
		return errors.New("give --layers for a new network, such as --layers 256,relu,10, or a MODEL to fine-tune")
	case f.opts.Epochs < 1:
		return errors.New("--epochs must be at least 1")
	}
	planned := f.opts // the model's own features are not known yet
	if planned.Method != "" && planned.Epsilon == 0 && (len(args) > 0 || f.read.Features.HasEpsilons()) {
		planned.Epsilon = 1
	}
	if err := planned.Validate(); err != nil {
		return err
	}
	if err := f.prepare(cmd, args, "report"); err != nil {
		return err
	}
	net, data, test, err := f.start(cmd, args)
	if err != nil {
		return err
	}
	if f.standardize {
		net, err = train.Standardize(net, data)
	} else {
		net, err = train.Normalize(net, f.scale)
	}
	if err != nil {
		return err
	}
	f.opts.Progress = func(p train.Progress) { f.showProgress(cmd, "", p) }
	result, err := train.Train(cmd.Context(), net, data, f.opts)
	if err := f.conclude(cmd, cmp.Or(result, new(train.Result)).Network, data, err); err != nil {
		return err
	}
	return f.print(cmd, result, data, test)
}

// start returns the network that is to be trained, without its normalisation, and the data.
func (f *trainFlags) start(cmd *cobra.Command, args []string) (
	net *network.Network, data, test *dataset.Set, err error,
) {
	if len(args) > 0 {
		return f.loadModel(cmd, args[0])
	}
	useOwnEpsilons(&f.opts, f.read.Features)
	data, test, err = f.load(cmd.Context(), nil)
	for _, part := range []*dataset.Set{data, test} {
		if part != nil && err == nil {
			err = part.Match(network.Names{Features: f.read.Features})
		}
	}
	if err != nil {
		return nil, nil, nil, err
	}
	if !cmd.Flags().Changed("standardize") {
		f.standardize = !data.Image && f.scale.Mean == nil && f.scale.Std == nil
	}
	net, err = f.fresh(cmd, data)
	return net, data, test, err
}

func (f *trainFlags) fresh(cmd *cobra.Command, data *dataset.Set) (*network.Network, error) {
	f.data.announce(cmd, data)
	shape := append(network.Shape{1}, data.Shape...)
	if f.read.InputShapes != nil {
		shape = f.read.InputShapes[0]
	} else if s := data.Shape; len(s) == 3 && !isChannels(s[0]) && isChannels(s[2]) {
		return nil, fmt.Errorf("%s: its samples have shape %v, whose last axis may be channels; "+
			"give --input-shape 1,%d,%d,%d if it is, or --input-shape 1,%[4]d,%[5]d,%[3]d if not",
			f.data.path, s, s[2], s[0], s[1])
	}
	net, err := f.read.Layers.Build(shape, arch.Fresh(f.opts.Seed))
	if err == nil && f.read.Features != nil {
		err = net.SetFeatures(f.read.Features)
	}
	if err != nil {
		return nil, err
	}
	return train.RescaleOutput(net, data, f.opts.Loss)
}

func isChannels(size int) bool { return size == 1 || size == 3 }

func (f *trainFlags) print(cmd *cobra.Command, result *train.Result, data, test *dataset.Set) (err error) {
	summary := struct {
		Out     string   `json:"out"`
		Classes []string `json:"classes,omitempty"`
		*train.Result
		Test train.Evaluation `json:"test,omitzero"`
	}{Out: f.out, Classes: data.Classes, Result: result}
	cmd.PrintErrf("Wrote %s, with the weights of epoch %d.\n", f.out, result.Best)
	name, score := "validation", result.Epochs[result.Best-1].Validation
	if test != nil {
		if summary.Test, err = train.Evaluate(cmd.Context(), result.Network, test, f.opts); err != nil {
			return fmt.Errorf("the test part: %w", err)
		}
		name, score = "test", summary.Test.Score
	} else if score.Samples == 0 {
		name, score = "training", result.Epochs[result.Best-1].Training
	}
	err = f.printer.Print(cmd, summary,
		cli.Line("%s on %s", describeScore(score, result.Loss), words.Count(score.Samples, name+" sample")))
	return errors.Join(err, f.report.write(report.Training{
		Result: result, Subject: f.out + " from " + f.data.path, Score: score, Part: name,
	}.Page))
}
