package main

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
	"github.com/lodestar-verifier/lodestar/train"
)

// trainingFlags are the flags of every command that trains.
type trainingFlags struct {
	data dataFlags
	read format.ModelOptions
	opts train.Options

	out, checkpoint string
	temporary       bool // the checkpoint goes once the model is written
	printer         cli.Printer
}

const resumeHelp = `If the run is stopped or killed, the same command resumes it.`

func (f *trainingFlags) register(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.opts
	flags.StringVarP(&f.out, "out", "o", "", "the ONNX `file` to write")
	cli.Writes(cmd, "out", kind.Model)
	flags.StringVar(&f.checkpoint, "checkpoint", "",
		"keep the run in `file`, and resume from it if it exists (default: one beside --out, until that is written)")
	flags.IntVar(&o.BatchSize, "batch", 128, "the most samples in a batch")
	addLossFlag(cmd, &o.Loss)
	flags.Float64Var(&o.Rate, "rate", 0, "the first learning rate (default: 0.001 for adam, 0.01 for sgd)")
	flags.Var((*fraction)(&o.Epsilon), "eps", "train to be robust when each input moves this far, such as 0.1 or 2/255")
	cli.AddChoiceFlag(cmd, &o.Method, "robust",
		"the `method` with --eps or the features' epsilons: interval (the default; easy to certify) or adversarial",
		train.Interval, train.Adversarial)
	flags.Uint64Var(&o.Seed, "seed", 0,
		"seed of the weights and the shuffling; a run repeats exactly on any number of cores")
	cli.AddThreadsFlag(cmd, &o.Threads)
	cli.AddMemoryFlag(cmd, nil)
	f.printer.Register(cmd)
	f.registerTuning(cmd)
	f.data.register(cmd)
	cli.AddModelFlags(cmd, &f.read)
	cli.Require(cmd, "out")
	cli.AcceptAliases(cmd, map[string]string{
		"lr": "rate", "batch-size": "batch", "epsilon": "eps", "optimiser": "optimizer", "standardise": "standardize",
		"output": "out",
	})
}

func (f *trainingFlags) registerTuning(cmd *cobra.Command) {
	defer cli.Section(cmd, cli.TuningSection)()
	flags, o := cmd.Flags(), &f.opts
	cli.AddChoiceFlag(cmd, &o.Optimizer, "optimizer", "adam (the default) or sgd", train.Adam, train.SGD)
	flags.Float64Var(&o.Momentum, "momentum", 0.9, "the momentum of sgd")
	cli.AddChoiceFlag(cmd, &o.Schedule, "schedule", "how the rate falls: plateau (the default), cosine or constant",
		train.Plateau, train.Cosine, train.Constant)
	flags.Float64Var(&o.WeightDecay, "weight-decay", 0, "this times each weight is added to its gradient")
	flags.Float64Var(&o.Validation, "validation", 0.1,
		"the share of the training samples that is held out to pick the best epoch")
	flags.IntVar(&o.Patience, "patience", 0,
		"stop after more than this many epochs without improvement (default: never)")
	flags.IntVar(&o.Ramp, "ramp", 0,
		"the `epochs` over which epsilon grows from 0; -1 for none (default: half of them)")
	flags.IntVar(&o.AttackSteps, "attack-steps", 7, "the steps of the attack in adversarial training")
}

// prepare checks the paths of the outputs, some of which more flags may name, and opens the checkpoint.
func (f *trainingFlags) prepare(cmd *cobra.Command, models []string, outputs ...string) error {
	if strings.EqualFold(filepath.Ext(f.checkpoint), ".onnx") {
		return errors.New("a checkpoint is not a model; give it a name of its own, such as run.ckpt")
	}
	if err := cmp.Or(checkModelName(f.out),
		cli.CheckOutputs(cmd, append(models, f.data.path), append(outputs, "out", "checkpoint")...)); err != nil {
		return err
	}
	return f.openCheckpoint(cmd)
}

// load reads the data, if there is any, for a model or, if that is nil, for a new network.
func (f *trainingFlags) load(ctx context.Context, net *network.Network) (_, _ *dataset.Set, err error) {
	if f.data.path == "" {
		return nil, nil, nil
	}
	f.data.opts.Model, f.data.opts.Features = net, f.read.Features
	var data, test *dataset.Set
	err = run.Within(ctx, func() (err error) {
		data, test, err = dataset.Read(f.data.path, f.data.opts)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return data, test, checkEpsilon(f.opts.Epsilon, property.LInf, data)
}

// loadModel reads a model that is to be trained further, and the data for it.
func (f *trainingFlags) loadModel(cmd *cobra.Command, path string) (
	net *network.Network, data, test *dataset.Set, err error,
) {
	net, _, err = format.ReadModelContext(cmd.Context(), path, f.read)
	if err != nil {
		return nil, nil, nil, err
	}
	useOwnEpsilons(&f.opts, net.Names.Features)
	data, test, err = f.load(cmd.Context(), net)
	if err != nil {
		return nil, nil, nil, err
	}
	return net, data, test, f.data.match(cmd, net, data, test)
}

// writeModel saves a model, with the scaling and the names of the data that it was trained on. Where that has
// no names, the model keeps its own.
func writeModel(path string, net *network.Network, data *dataset.Set) error {
	named := *net
	if data != nil {
		named.Names.Pixels = data.Names().Pixels
	}
	if data != nil && data.Names().Columns != nil {
		named.Names.Columns = data.Names().Columns
	}
	if data != nil && data.Names().Classes != nil {
		named.Names.Classes = data.Names().Classes
	}
	named.Names.Features = featuresAfter(net, data)
	return onnx.WriteFile(path, &named)
}
