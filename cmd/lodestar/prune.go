package main

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/prune"
	"github.com/lodestar-verifier/lodestar/train"
)

type pruneFlags struct {
	trainingFlags
	prune prune.Options
}

func newPruneCommand() *cobra.Command {
	var f pruneFlags
	cmd := &cobra.Command{
		Use:   "prune MODEL --sparsity SHARE --data PATH --out FILE.onnx",
		Short: "Make a model smaller, by zeroing weights or removing neurons",
		Long: `Pre-train a model under a penalty that makes it sparse, prune it, and fine-tune what is left.

The method weights zeroes the smallest weights. The method slim removes the neurons or channels with
the smallest batch-norm scales. Without --data the model is only pruned.

` + resumeHelp,
		Example: `  lodestar prune mnist.onnx --data mnist --sparsity 0.9 --out sparse.onnx
  lodestar prune wide.onnx --data mnist --method slim --sparsity 0.5 --out slim.onnx`,
		Args: cli.Arguments(1, 1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	cli.AddChoiceFlag(cmd, &f.prune.Method, "method", "weights (the default) or slim", prune.ByWeights,
		prune.BySlimming)
	flags.Var((*fraction)(&f.prune.Sparsity), "sparsity", "the share of the weights or neurons to remove, such as 0.9")
	flags.IntVar(&f.prune.Pretrain, "pretrain", 5, "`epochs` under the penalty, before pruning")
	flags.Float64Var(&f.prune.Penalty, "penalty", 0,
		"the factor on the sum of the magnitudes (default: 1e-4 for weights, 1e-3 for slim)")
	flags.IntVar(&f.prune.Finetune, "finetune", 5, "`epochs` after pruning")
	f.register(cmd)
	cli.Require(cmd, "sparsity")
	return cmd
}

func (f *pruneFlags) run(cmd *cobra.Command, args []string) error {
	if f.data.path == "" && !cmd.Flags().Changed("pretrain") && !cmd.Flags().Changed("finetune") {
		f.prune.Pretrain, f.prune.Finetune = 0, 0
	}
	f.prune.Training = f.opts
	if err := f.prune.Validate(); err != nil {
		return err
	}
	if err := f.prepare(cmd, args); err != nil {
		return err
	}
	net, data, test, err := f.loadModel(cmd, args[0])
	if err != nil {
		return err
	}
	f.prune.Training, f.prune.Test = f.opts, test // now with the checkpoint
	f.prune.Progress = func(activity string, p train.Progress) { f.showProgress(cmd, activity, p) }
	result, err := prune.Prune(cmd.Context(), net, data, f.prune)
	result = cmp.Or(result, new(prune.Result))
	if err := f.conclude(cmd, result.Network, data, err); err != nil {
		return err
	}
	cmd.PrintErrf("Wrote %s.\n", f.out)
	scoredOn := "on the test data"
	if test == nil {
		scoredOn = "on the training data"
	}
	object := map[string]any{"out": f.out, "stages": result.Stages}
	return f.printer.Print(cmd, object, func(w io.Writer) error { return writeStages(w, result.Stages, scoredOn) })
}

func writeStages(out io.Writer, stages []prune.Stage, scoredOn string) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	scored := stages[0].Test != train.Evaluation{}
	fmt.Fprint(w, "stage\tneurons\tweights\tzeros")
	if scored {
		fmt.Fprint(w, "\t", scoredOn)
	}
	for _, s := range stages {
		fmt.Fprintf(w, "\n%s\t%d\t%d\t%.1f%%", s.Name, s.Neurons, s.Weights, 100*float64(s.Zeros)/float64(s.Weights))
		if scored {
			fmt.Fprint(w, "\t", describeScore(s.Test.Score, s.Test.Kind))
		}
	}
	fmt.Fprintln(w)
	return w.Flush()
}
