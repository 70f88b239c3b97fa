package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/internal/cli"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/train"
)

// trainingFlags are the flags of every command that trains.
type trainingFlags struct {
	data dataFlags
	read format.ModelOptions
	opts train.Options
	out  string
	json bool
}

func (f *trainingFlags) register(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.opts
	flags.StringVarP(&f.out, "out", "o", "", "the ONNX `file` to write")
	flags.IntVar(&o.BatchSize, "batch", 128, "the most samples in a batch")
	flags.StringVar((*string)(&o.Loss), "loss", "", "cross-entropy, mse or mae (default: cross-entropy for classes, else mse)")
	flags.StringVar((*string)(&o.Optimizer), "optimizer", string(train.Adam), "adam or sgd")
	flags.Float64Var(&o.Rate, "rate", 0, "the first learning rate (default: 0.001 for adam, 0.01 for sgd)")
	flags.Float64Var(&o.Momentum, "momentum", 0.9, "the momentum of sgd")
	flags.StringVar((*string)(&o.Schedule), "schedule", string(train.Plateau), "how the rate falls: plateau, cosine or constant")
	flags.Float64Var(&o.WeightDecay, "weight-decay", 0, "this times each weight is added to its gradient")
	flags.Float64Var(&o.Validation, "validation", 0.1, "the share of the training samples that is held out to pick the best epoch")
	flags.IntVar(&o.Patience, "patience", 0, "stop after more than this many epochs without improvement (default: never)")
	flags.Var((*fraction)(&o.Epsilon), "eps", "train to be robust when each input moves this far, such as 0.1 or 2/255")
	flags.StringVar((*string)(&o.Method), "robust", "", "the `method` with --eps: interval (the default; easy to certify) or adversarial")
	flags.IntVar(&o.Ramp, "ramp", 0, "the `epochs` over which epsilon grows from 0; -1 for none (default: half of them)")
	flags.IntVar(&o.AttackSteps, "attack-steps", 7, "the steps of the attack in adversarial training")
	flags.Uint64Var(&o.Seed, "seed", 0, "seed of the weights and the shuffling; a run repeats exactly on any number of cores")
	flags.IntVar(&o.Threads, "threads", 0, "cores to use (default: all)")
	flags.BoolVar(&f.json, "json", false, "print one JSON object in place of the text")
	f.data.register(cmd)
	addModelFlags(cmd, &f.read)
	require(cmd, "out")
	acceptAliases(cmd, map[string]string{"lr": "rate", "batch-size": "batch", "epsilon": "eps", "optimiser": "optimizer", "standardise": "standardize", "output": "out"})
}

// load checks the output's path against the models', and reads the data, if there is any.
func (f *trainingFlags) load(models []string) (data, test *dataset.Set, err error) {
	if err := cli.CheckThreads(f.opts.Threads); err != nil {
		return nil, nil, err
	}
	if err := checkModelOutput(f.out, append(models, f.data.path)...); err != nil || f.data.path == "" {
		return nil, nil, err
	}
	if data, test, err = dataset.Read(f.data.path, f.data.opts); err != nil {
		return nil, nil, err
	}
	return data, test, checkEpsilon(f.opts.Epsilon, data)
}

// model reads the model that is to be trained further on data.
func (f *trainingFlags) model(cmd *cobra.Command, path string, data, test *dataset.Set) (*network.Network, error) {
	net, err := format.ReadModel(path, f.read)
	if err != nil {
		return nil, err
	}
	return net, f.data.match(cmd, net, data, test)
}

// save writes a model, with the names of the data that it was trained on. Where that has none, the model keeps its own.
func (f *trainingFlags) save(net *network.Network, data *dataset.Set) error {
	named := *net
	if data != nil && data.Names().Columns != nil {
		named.Names.Columns = data.Names().Columns
	}
	if data != nil && data.Names().Classes != nil {
		named.Names.Classes = data.Names().Classes
	}
	return onnx.WriteFile(f.out, &named)
}

// An epochLog prints a line for each epoch, above a progress bar.
type epochLog struct {
	out    io.Writer
	robust bool
}

func (f *trainingFlags) newLog(cmd *cobra.Command) *epochLog {
	return &epochLog{out: cmd.ErrOrStderr(), robust: f.opts.Epsilon > 0}
}

func (l *epochLog) show(stage string, p train.Progress) {
	if !p.Finished {
		status.count("batches", p.Batch, p.Batches)
		return
	}
	status.say("")
	e := p.Epoch
	line := fmt.Sprintf("%s epoch %*d/%d  %s", stage, len(fmt.Sprint(p.Epochs)), e.Number, p.Epochs, l.describe(e.Training, p.Loss))
	if e.Validation.Samples > 0 {
		line += "  validation " + l.describe(e.Validation, p.Loss)
	}
	fmt.Fprintf(l.out, "%s  rate %.2g  %.2f s\n", strings.TrimSpace(line), e.Rate, e.Seconds)
}

func (l *epochLog) describe(s train.Score, loss train.Loss) string {
	if l.robust && loss == train.CrossEntropy {
		return fmt.Sprintf("%s, robust %.2f%%", describeScore(s, loss), 100*s.RobustAccuracy)
	}
	return describeScore(s, loss)
}
