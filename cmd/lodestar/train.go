package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/report"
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
If the data set has a test part, the model is scored on it.`,
		Example: `  lodestar train --data mnist --layers 256,relu,256,relu,10 --epochs 10 --out mnist.onnx
  lodestar train --data houses.csv --target price --layers 64,relu,1 --epochs 200 --out houses.onnx
  lodestar train mnist.onnx --data mnist --eps 0.1 --checkpoint run.ckpt --out robust.onnx`,
		Args: arguments(0, 1),
		RunE: f.run,
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.Lookup("layers").Usage = "the `architecture` of a new network, or of a MODEL that holds only weights; " + arch.Syntax
	flags.IntVar(&f.opts.Epochs, "epochs", 10, "passes over the training samples")
	flags.StringVar(&f.opts.Checkpoint, "checkpoint", "", "save the run to `file` after each epoch, and resume from it if it exists")
	flags.BoolVar(&f.opts.KeepZeros, "keep-zeros", false, "leave weights that are zero as they are, as in a pruned MODEL")
	flags.BoolVar(&f.standardize, "standardize", false, "take --mean and --std from the data (default: for a new network, unless on images)")
	f.report.register(cmd)
	addScaleFlags(cmd, &f.scale)
	cmd.MarkFlagsMutuallyExclusive("standardize", "mean")
	cmd.MarkFlagsMutuallyExclusive("standardize", "std")
	require(cmd, "data")
	return cmd
}

func (f *trainFlags) run(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0 && f.read.Layers == nil:
		return errors.New("give --layers for a new network, such as --layers 256,relu,10, or a MODEL to fine-tune")
	case f.opts.Epochs < 1:
		return errors.New("--epochs must be at least 1")
	case strings.EqualFold(filepath.Ext(f.opts.Checkpoint), ".onnx") || filepath.Clean(f.opts.Checkpoint) == filepath.Clean(f.out):
		return errors.New("a checkpoint is not a model; give it a name of its own, such as run.ckpt")
	}
	if err := f.report.check(append([]string{f.out, f.opts.Checkpoint, f.data.path}, args...)...); err != nil {
		return err
	}
	data, test, err := f.load(args)
	if err != nil {
		return err
	}
	net, err := f.network(cmd, args, data, test)
	if err != nil {
		return err
	}
	log := f.newLog(cmd)
	f.opts.Progress = func(p train.Progress) { log.show("", p) }
	result, err := train.Train(cmd.Context(), net, data, f.opts)
	if err != nil && result != nil && f.opts.Checkpoint == "" {
		return f.rescue(result, data)
	} else if err != nil {
		return f.explain(cmd, err)
	}
	if err := f.save(result.Network, data); err != nil {
		return err
	}
	return f.print(cmd, result, data, test)
}

// network returns what is to be trained, with its normalisation.
func (f *trainFlags) network(cmd *cobra.Command, args []string, data, test *dataset.Set) (net *network.Network, err error) {
	if len(args) > 0 {
		net, err = f.model(cmd, args[0], data, test)
	} else if net, err = f.fresh(cmd, data); !cmd.Flags().Changed("standardize") {
		f.standardize = !data.Image && f.scale.Mean == nil && f.scale.Std == nil
	}
	if err != nil {
		return nil, err
	}
	if f.standardize {
		return train.Standardize(net, data)
	}
	return train.Normalize(net, f.scale)
}

func (f *trainFlags) fresh(cmd *cobra.Command, data *dataset.Set) (*network.Network, error) {
	f.data.announce(cmd, data)
	shape := append(network.Shape{1}, data.Shape...)
	if f.read.InputShapes != nil {
		shape = f.read.InputShapes[0]
	}
	net, err := f.read.Layers.Build(shape, arch.Fresh(f.opts.Seed))
	if err != nil {
		return nil, err
	}
	return train.RescaleOutput(net, data, f.opts.Loss)
}

// rescue saves what an interrupted run has reached under a new name, since an old --out may be better.
func (f *trainFlags) rescue(result *train.Result, data *dataset.Set) error {
	wanted, stem := f.out, strings.TrimSuffix(f.out, filepath.Ext(f.out))
	for n := 1; ; n++ {
		f.out = fmt.Sprintf("%s.interrupted-%d.onnx", stem, n)
		if _, err := os.Lstat(f.out); err != nil {
			break
		}
	}
	if err := f.save(result.Network, data); err != nil {
		return err
	}
	return fmt.Errorf("interrupted, and %s was not written; %s has the weights so far, to use or to train further", wanted, f.out)
}

// explain tells what an interruption left behind.
func (f *trainingFlags) explain(cmd *cobra.Command, err error) error {
	switch {
	case cmd.Context().Err() == nil:
		return err
	case f.opts.Checkpoint != "":
		return fmt.Errorf("interrupted, and %s was not written; repeat the command to resume from %s", f.out, f.opts.Checkpoint)
	}
	return fmt.Errorf("interrupted, and %s was not written", f.out)
}

func (f *trainFlags) print(cmd *cobra.Command, result *train.Result, data, test *dataset.Set) (err error) {
	summary := struct {
		Model   string   `json:"model"`
		Classes []string `json:"classes,omitempty"`
		*train.Result
		Test train.Evaluation `json:"test,omitzero"`
	}{Model: f.out, Classes: data.Classes, Result: result}
	if result.Resumed > 0 {
		cmd.PrintErrf("Resumed from %s after epoch %d.\n", f.opts.Checkpoint, result.Resumed)
	}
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
	if f.json {
		err = json.NewEncoder(cmd.OutOrStdout()).Encode(summary)
	} else {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s on %d %s samples\n", describeScore(score, result.Loss), score.Samples, name)
	}
	return errors.Join(err, f.report.write(report.Training{Result: result, Subject: f.out + " from " + f.data.path, Score: score, Part: name}.Page))
}
