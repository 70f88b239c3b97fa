package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/cli"
	"github.com/lodestar-verifier/lodestar/internal/evidence"
	"github.com/lodestar-verifier/lodestar/internal/report"
	"github.com/lodestar-verifier/lodestar/internal/words"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/train"
)

type robustnessFlags struct {
	solver                          solverFlags
	data                            dataFlags
	read                            format.ModelOptions
	scale                           train.Scale
	opts                            lodestar.RobustnessOptions
	samples, target                 int
	results, counterexamples, suite string
	report                          reportFlag
	overwrite                       bool
	printer                         cli.Printer
}

func newRobustnessCommand() *cobra.Command {
	var f robustnessFlags
	cmd := &cobra.Command{
		Use:   "robustness MODEL --data PATH {--eps EPSILON | --radius}",
		Short: "Measure a classifier's clean, attacked and certified accuracy",
		Long: `Ask of each test sample whether the model keeps its label when every input may move by epsilon.

Epsilon is in the data's units, before --mean and --std; pixels are in [0, 1] and stay there.
Each sample is one of:
  certified      proved to keep its label
  attacked       a counterexample was found, and replayed on the model
  undecided      neither, within the time limit
  misclassified  wrong as it stands`,
		Example: `  lodestar robustness mnist.onnx --data mnist --eps 2/255 --samples 100
  lodestar robustness mnist.onnx --data mnist --radius --samples 10 --counterexamples found`,
		Args: cli.Arguments(1, 1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	f.opts.Timeout = 10 * time.Second
	flags.Var((*fraction)(&f.opts.Epsilon), "eps", "how far each input may move, such as 0.1 or 2/255")
	flags.BoolVar(&f.opts.Radius, "radius", false, "bracket each sample's largest safe epsilon, up to --eps (for images, by default up to 1)")
	flags.Var((*fraction)(&f.opts.Precision), "precision", "the width of a bracket that is good enough (default: a thousandth of the limit)")
	cli.AddSecondsFlag(cmd, &f.opts.Timeout, "timeout", "limit on each query; 0 for none")
	flags.IntVar(&f.samples, "samples", 0, "take only the first `n` samples (default: all)")
	flags.IntVar(&f.target, "target-class", 0, "ask only whether this `class` can be brought to the top (default: any wrong class)")
	flags.StringVar(&f.results, "results", "", "save the rows to a CSV `file`")
	flags.BoolVar(&f.overwrite, "overwrite", false, "replace an existing results file")
	flags.StringVar(&f.counterexamples, "counterexamples", "", "save the counterexamples in a new `folder`, as images and as exact values")
	flags.StringVar(&f.suite, "suite", "", "save the queries in a new `folder`, as a VNN-COMP suite")
	f.printer.Register(cmd)
	f.report.register(cmd)
	addShardFlag(cmd, &f.opts.Shard, &f.results)
	f.data.register(cmd)
	f.solver.register(cmd)
	addScaleFlags(cmd, &f.scale)
	addModelFlags(cmd, &f.read)
	cli.Require(cmd, "eps", "radius")
	cli.Require(cmd, "data")
	cli.AcceptAliases(cmd, map[string]string{"epsilon": "eps"})
	return cmd
}

func (f *robustnessFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.prepare(cmd, args[0]); err != nil {
		return err
	}
	net, data, err := f.load(cmd, args[0])
	if err != nil {
		return err
	}
	log := evidence.NewLog(f.results, f.counterexamples, filepath.Base(args[0])+" on "+filepath.Base(f.data.path), data, f.opts)
	status.count("samples", 0, log.Due())
	f.opts.Progress = func(s lodestar.Sample) { status.count("samples", log.Add(s), log.Due()) }
	result, err := lodestar.Robustness(cmd.Context(), net, data, f.opts)
	if result == nil {
		return err
	}
	if err != nil {
		err = fmt.Errorf("interrupted; the figures cover only %s of %s", words.Whole(len(result.Samples)), words.Count(log.Due(), "sample"))
	}
	printed := f.printer.Print(cmd, result, func(w io.Writer) error { return evidence.Print(w, result, cmd.Flags().Changed("eps")) })
	page := report.Robustness{RobustnessReport: result, Subject: args[0] + " on " + f.data.path, Network: net, Data: data, Target: f.opts.Target}
	return errors.Join(printed, log.Save(), f.save(net, data, result), f.report.write(page.Page), err)
}

// prepare completes the options, and refuses what would only fail after the run.
func (f *robustnessFlags) prepare(cmd *cobra.Command, model string) (err error) {
	if f.samples < 0 {
		return errors.New("--samples cannot be negative")
	}
	if cmd.Flags().Changed("target-class") {
		f.opts.Target = &f.target
	}
	if f.opts.Options, err = f.solver.options(); err != nil {
		return err
	}
	if err := cli.CheckOutputs(cmd, []string{model, f.data.path}, "results", "report"); err != nil || f.results == "" {
		return err
	}
	return cmp.Or(f.data.checkNotData(f.results), checkNewResults(f.results, f.overwrite))
}

// load reads the files, checks epsilon against the data, and makes the folders for the outputs.
func (f *robustnessFlags) load(cmd *cobra.Command, model string) (*network.Network, *dataset.Set, error) {
	net, data, err := loadScaled(cmd, model, f.read, f.scale, f.data)
	if err != nil {
		return nil, nil, err
	}
	if f.samples > 0 {
		data = data.Slice(0, min(f.samples, data.Len()))
	}
	if !cmd.Flags().Changed("eps") {
		if f.opts.Epsilon = 1; !data.Image || !f.opts.Radius {
			return nil, nil, errors.New("give --eps; with --radius it is the largest radius worth trying")
		}
	}
	err = checkEpsilon(f.opts.Epsilon, data)
	for _, folder := range []string{f.counterexamples, f.suite} {
		if err == nil && folder != "" {
			err = evidence.MakeFolder(folder)
		}
	}
	return net, data, err
}

func (f *robustnessFlags) save(net *network.Network, data *dataset.Set, result *lodestar.RobustnessReport) (err error) {
	if f.counterexamples != "" {
		err = evidence.SaveCounterexamples(f.counterexamples, net, data, result)
	}
	if f.suite != "" {
		err = errors.Join(err, evidence.SaveSuite(f.suite, net, result, f.opts.Timeout))
	}
	return err
}
