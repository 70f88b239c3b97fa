package main

import (
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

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
the smallest batch-norm scales. Without --data the model is only pruned.`,
		Example: `  lodestar prune mnist.onnx --data mnist --sparsity 0.9 --out sparse.onnx
  lodestar prune wide.onnx --data mnist --method slim --sparsity 0.5 --out slim.onnx`,
		Args: arguments(1, 1),
		RunE: f.run,
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.StringVar((*string)(&f.prune.Method), "method", string(prune.ByWeights), "weights or slim")
	flags.Var((*fraction)(&f.prune.Sparsity), "sparsity", "the share of the weights or neurons to remove, such as 0.9")
	flags.IntVar(&f.prune.Pretrain, "pretrain", 5, "`epochs` under the penalty, before pruning")
	flags.Float64Var(&f.prune.Penalty, "penalty", 0, "the factor on the sum of the magnitudes (default: 1e-4 for weights, 1e-3 for slim)")
	flags.IntVar(&f.prune.Finetune, "finetune", 5, "`epochs` after pruning")
	require(cmd, "sparsity")
	return cmd
}

func (f *pruneFlags) run(cmd *cobra.Command, args []string) error {
	data, test, err := f.load(args)
	if err != nil {
		return err
	}
	net, err := f.model(cmd, args[0], data, test)
	if err != nil {
		return err
	}
	if data == nil && !cmd.Flags().Changed("pretrain") && !cmd.Flags().Changed("finetune") {
		f.prune.Pretrain, f.prune.Finetune = 0, 0
	}
	log := f.newLog(cmd)
	f.prune.Training, f.prune.Test, f.prune.Progress = f.opts, test, log.show
	result, err := prune.Prune(cmd.Context(), net, data, f.prune)
	if err != nil {
		return f.explain(cmd, err)
	}
	if err := f.save(result.Network, data); err != nil {
		return err
	}
	cmd.PrintErrf("Wrote %s.\n", f.out)
	if f.json {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(result)
	}
	if test == nil {
		return writeStages(cmd.OutOrStdout(), result.Stages, "on the training data")
	}
	return writeStages(cmd.OutOrStdout(), result.Stages, "on the test data")
}

func writeStages(out io.Writer, stages []prune.Stage, scoredOn string) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	scored := stages[0].Test != train.Evaluation{}
	if fmt.Fprint(w, "stage\tneurons\tweights\tzeros"); scored {
		fmt.Fprint(w, "\t", scoredOn)
	}
	for _, s := range stages {
		if fmt.Fprintf(w, "\n%s\t%d\t%d\t%.1f%%", s.Name, s.Neurons, s.Weights, 100*float64(s.Zeros)/float64(s.Weights)); scored {
			fmt.Fprint(w, "\t", describeScore(s.Test.Score, s.Test.Kind))
		}
	}
	fmt.Fprintln(w)
	return w.Flush()
}
