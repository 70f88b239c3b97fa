package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/dossier"
	"github.com/lodestar-verifier/lodestar/internal/app/evidence"
	"github.com/lodestar-verifier/lodestar/internal/app/report"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/app/shard"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/property"
	"github.com/lodestar-verifier/lodestar/train"
)

type robustnessFlags struct {
	evidence.Study
	solver  solverFlags
	data    dataFlags
	read    format.ModelOptions
	scale   train.Scale
	target  int
	report  reportFlag
	printer cli.Printer
}

func newRobustnessCommand() *cobra.Command {
	var f robustnessFlags
	cmd := &cobra.Command{
		Use:   "robustness MODEL --data PATH {--eps EPSILON | --radius | --patch K | --brightness B --contrast C}",
		Short: "Measure a classifier's clean, attacked and certified accuracy",
		Long: `Ask of each test sample whether the model keeps its label when every input may move by epsilon.

Epsilon is in the data's units, before --mean and --std; pixels are in [0, 1] and stay there.
With --norm 2 or 1 it limits that norm of all the changes together.
With --features, or a model that carries its own, inputs keep to their ranges and kinds.
For images, --patch or --brightness and --contrast take the place of epsilon.

Each sample is one of:
  certified      proved to keep its label, as the model runs or else in real arithmetic; the row says which
  attacked       a counterexample was found, and replayed on the model
  undecided      neither, within the time limit
  misclassified  wrong as it stands`,
		Example: `  lodestar robustness mnist.onnx --data mnist --eps 2/255 --samples 100
  lodestar robustness mnist.onnx --data mnist --radius --samples 10 --counterexamples found
  lodestar robustness mnist.onnx --data mnist --eps 0.1 --results rows.csv --resume
  lodestar robustness mnist.onnx --data mnist --eps 0.5 --norm 2
  lodestar robustness mnist.onnx --data mnist --patch 2 --report patches.html
  lodestar robustness loans.onnx --data loans.csv --features features.csv`,
		Args: cli.Arguments(1, 1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	f.Options.Timeout = 10 * time.Second
	addPerturbationFlags(cmd, &f.Options.Epsilon, &f.Options.Perturbation)
	flags.BoolVar(&f.Options.Radius, "radius", false,
		"bracket each sample's largest safe epsilon, up to --eps (for images, by default up to 1)")
	flags.Var((*fraction)(&f.Options.Precision), "precision",
		"the width of a bracket that is good enough (default: a thousandth of the limit)")
	cli.AddSecondsFlag(cmd, &f.Options.Timeout, "timeout", "limit on each query; 0 for none")
	flags.IntVar(&f.Samples, "samples", 0, "take only the first `n` samples (default: all)")
	flags.IntVar(&f.target, "target-class", 0,
		"ask only whether this `class` can be brought to the top (default: any wrong class)")
	flags.StringVar(&f.Results, "results", "", "save each row to a CSV `file` as it ends")
	cli.Writes(cmd, "results", evidence.TableKind)
	cli.AddResumeFlags(cmd, &f.Resume, &f.Overwrite)
	flags.StringVar(&f.Counterexamples, "counterexamples", "",
		"save the counterexamples in a new `folder`, as images and as exact values")
	flags.StringVar(&f.Suite, "suite", "", "save the queries in a new `folder`, as a VNN-COMP suite")
	flags.StringVar(&f.Proofs, "proofs", "", "write a certificate for each proof to a new `folder` that check takes")
	f.printer.Register(cmd)
	f.report.registerForVerdicts(cmd)
	addShardFlag(cmd, &f.Options.Shard, &f.Results)
	f.data.register(cmd)
	f.solver.register(cmd)
	addScaleFlags(cmd, &f.scale)
	cli.AddModelFlags(cmd, &f.read)
	cli.Require(cmd, "data")
	return cmd
}

func (f *robustnessFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.prepare(cmd, args[0]); err != nil {
		return err
	}
	if f.Results != "" {
		unlock, err := fileio.Lock(f.Results)
		if err != nil {
			return err
		}
		defer unlock()
	}
	if err := f.load(cmd, args[0]); err != nil {
		return err
	}
	log, err := evidence.Open(&f.Study)
	if err != nil {
		return err
	}
	result, err := f.examine(cmd, log)
	unsaved := log.Finish(result)
	switch {
	case result == nil:
		return errors.Join(unsaved, err)
	case err != nil && log.Path == f.Spare:
		err = fmt.Errorf("%w; repeat the command to resume from %s", err, log.Path)
	case err != nil && log.Path != "":
		err = fmt.Errorf("%w; run the same command with --resume to go on", err)
	}
	if f.Proofs != "" && err == nil {
		unsaved = errors.Join(unsaved, f.Certify(cmd.Context(), result, func(done, due int) {
			status.count("certificates", done, due)
		}))
	}
	printed := f.printer.Print(cmd, result, func(w io.Writer) error {
		return evidence.Print(w, result, isPerturbed(cmd, f.Network))
	})
	page := report.Robustness{
		RobustnessReport: result, Subject: args[0] + " on " + f.data.path, Network: f.Network, Data: f.Data,
		Target: f.Options.Target,
	}
	return errors.Join(printed, unsaved, f.report.write(page.Page), err)
}

// examine runs the samples that the log lacks, and stops if one cannot be saved.
func (f *robustnessFlags) examine(cmd *cobra.Command, log *evidence.Log) (*lodestar.RobustnessReport, error) {
	ctx, stop := context.WithCancelCause(cmd.Context())
	defer stop(nil)
	done := len(log.Done)
	if done > 0 {
		cmd.PrintErrf("Resuming from %s, which holds %s.\n", log.Path, words.Count(done, "sample"))
	}
	status.count("samples", done, log.Due)
	found := make(chan *lodestar.RobustnessReport, 1)
	err := run.WithinAtFirst(ctx, func(keep func()) error {
		f.Options.Done, f.Options.Progress = log.Done, func(s lodestar.Sample) {
			keep()
			if err := log.Add(s); err != nil {
				stop(err)
			}
			done++
			status.count("samples", done, log.Due)
		}
		result, err := lodestar.Robustness(ctx, f.Network, f.Taken(), f.Options)
		found <- result
		return err
	})
	if len(found) == 0 {
		return nil, err
	}
	result := <-found
	if result == nil || err == nil {
		return result, err
	}
	if cmd.Context().Err() != nil {
		err = errors.New("interrupted")
	}
	return result, fmt.Errorf("%w; the figures cover only %s of %s", err, words.Whole(done),
		words.Count(log.Due, "sample"))
}

// prepare completes the options, and refuses what would only fail after the run.
func (f *robustnessFlags) prepare(cmd *cobra.Command, model string) (err error) {
	switch {
	case f.Samples < 0:
		return errors.New("--samples cannot be negative")
	case f.Resume && f.Results == "":
		return errors.New("--resume continues a results file; name it with --results")
	case cmd.Flags().Changed("target-class"):
		f.Options.Target = &f.target
	}
	f.Subject, f.Drawn = filepath.Base(model)+" on "+filepath.Base(f.data.path), f.report != ""
	f.Spare = "robustness." + commandHash() + ".csv"
	if f.Options.Options, err = f.solver.options(); err != nil {
		return err
	}
	if f.Proofs != "" {
		if err := dossier.CheckMethod(f.Options.Method); err != nil {
			return err
		}
	}
	if err := cli.CheckOutputs(cmd, []string{model, f.data.path}, "results", "report"); err != nil || f.Results == "" {
		return err
	}
	_, err = shard.Earlier(f.Results, f.Resume, f.Overwrite)
	return cmp.Or(f.data.checkNotData(f.Results), err)
}

// load reads the files, and checks epsilon against the data.
func (f *robustnessFlags) load(cmd *cobra.Command, model string) (err error) {
	f.Files = []fileio.Stamp{fileio.StampOf(model), fileio.StampOf(f.data.path)}
	if f.read.Features != nil {
		f.Files = append(f.Files, fileio.StampOf(cmd.Flag("features").Value.String()))
	}
	net, weights, err := format.ReadModelContext(cmd.Context(), model, f.read)
	if err != nil {
		return err
	}
	for _, name := range weights {
		f.Files = append(f.Files, fileio.StampOf(filepath.Join(filepath.Dir(model), name)))
	}
	f.Network, f.Data, err = withData(cmd, net, f.scale, f.data)
	if err != nil {
		return err
	}
	announceThreshold(cmd, f.Network)
	if t := f.Network.Names.Features; t != nil && t.Observed {
		cmd.PrintErrln(run.BoundedBy(t))
	}
	switch {
	case isPerturbed(cmd, f.Network):
	case !f.Options.Radius:
		return errUnperturbed
	case !f.Data.Image || f.Options.Norm != property.LInf:
		return errors.New("give --eps; with --radius it is the largest radius worth trying")
	default:
		f.Options.Epsilon = 1
	}
	return checkEpsilon(f.Options.Epsilon, f.Options.Norm, f.Data)
}
