package main

import (
	"errors"
	"math"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/pairwise"
	"github.com/lodestar-verifier/lodestar/property"
)

const pairwiseHelp = `

The region is that of the property, whose outputs are ignored; or the ranges of the model's features; or,
with --data and --eps, a ball round each sample.

The first line of output is the verdict: holds, fails, bracketed, unknown or timed-out. A pair of runs
follows where there is one to show. The exit status is 3 if the verdict is not --expect's, or if a bracket
is wider than was asked.`

func newEquivalentCommand() *cobra.Command {
	f := newPairwiseFlags(pairwise.Equivalent)
	cmd := &cobra.Command{
		Use:   "equivalent MODEL OTHER [PROPERTY]",
		Short: "Decide whether two networks agree on a region, or find how far they can differ",
		Long: `Decide whether two models give outputs --within a tolerance, or the --same-class, on every input of a
region. With neither flag, bracket the largest difference in an output.` + pairwiseHelp,
		Example: `  lodestar equivalent full.onnx pruned.onnx region.vnnlib --within 0.05
  lodestar equivalent full.onnx pruned.onnx --data mnist --eps 1/255 --samples 10 --same-class
  lodestar equivalent full.onnx pruned.onnx --features loans.csv`,
		Args: cli.Arguments(2, 3),
	}
	f.addWithin(cmd, "within", "the most by which an output may differ")
	cmd.Flags().BoolVar(&f.question.SameClass, "same-class", false, "ask for the same output on top")
	f.addGap(cmd)
	return f.register(cmd)
}

func newMonotoneCommand() *cobra.Command {
	f := newPairwiseFlags(pairwise.Monotone)
	cmd := &cobra.Command{
		Use:   "monotone MODEL [PROPERTY] --in FEATURE",
		Short: "Decide whether an output keeps to one direction as a feature grows",
		Long: `Decide whether an output never falls, or never rises, as one feature grows and the others stay.
With no tolerance the proof is for real arithmetic.` + pairwiseHelp,
		Example: `  lodestar monotone loans.onnx --features loans.csv --in income --score approve --direction rising
  lodestar monotone model.onnx region.vnnlib --in X_2`,
		Args: cli.Arguments(1, 2),
	}
	cmd.Flags().StringArrayVar(&f.question.Features, "in", nil, "the `feature` that grows: its name, or X_i")
	cli.AddChoiceFlag(cmd, &f.question.Direction, "direction", "rising or falling (default: either, and say which)",
		lodestar.Rising, lodestar.Falling)
	f.addWithin(cmd, "within", "how far the output may move the wrong way (default: not at all)")
	cli.Require(cmd, "in")
	return f.register(cmd)
}

func newFairCommand() *cobra.Command {
	f := newPairwiseFlags(pairwise.Fair)
	cmd := &cobra.Command{
		Use:   "fair MODEL [PROPERTY] --protected FEATURE",
		Short: "Decide whether changing only a protected feature keeps the class or the score",
		Long: `Decide whether any two inputs that differ only in the protected features get the same class, or scores
--within a tolerance. Round a sample, those features take every value of their ranges. The answer says
nothing of other features that stand in for them.` + pairwiseHelp,
		Example: `  lodestar fair loans.onnx --features loans.csv --protected sex
  lodestar fair loans.onnx --data applicants.csv --eps 0 --protected sex --protected age --within 0.05`,
		Args: cli.Arguments(1, 2),
	}
	cmd.Flags().StringArrayVar(&f.question.Features, "protected", nil,
		"a `feature` that may change: its name, that of a one-hot group, or X_i; repeat it for several")
	f.addWithin(cmd, "within", "the most by which a score may change (default: ask for the same class)")
	cli.Require(cmd, "protected")
	return f.register(cmd)
}

func newLipschitzCommand() *cobra.Command {
	f := newPairwiseFlags(pairwise.Lipschitz)
	cmd := &cobra.Command{
		Use:   "lipschitz MODEL [PROPERTY]",
		Short: "Bracket how fast an output can change on a region",
		Long: `Bracket the local Lipschitz constant: the most that an output changes for each unit of distance between
two inputs in one box of the region. The upper end is proved, and the lower one is attained by a pair of
inputs, both in real arithmetic.` + pairwiseHelp,
		Example: `  lodestar lipschitz model.onnx region.vnnlib --norm 2
  lodestar lipschitz mnist.onnx --data mnist --eps 2/255 --samples 10 --at-most 200 --expect holds`,
		Args: cli.Arguments(1, 2),
	}
	cmd.Flags().TextVar(&f.question.Norm, "norm", property.LInf, "the `norm` of the distance between inputs: inf, 2 or 1")
	f.addWithin(cmd, "at-most", "decide whether the constant is at most this")
	f.addGap(cmd)
	return f.register(cmd)
}

func (f *pairwiseFlags) addWithin(cmd *cobra.Command, name, usage string) {
	cmd.Flags().Func(name, usage+": a `number`", func(text string) error {
		d, err := strconv.ParseFloat(text, 64)
		if err != nil || !(d >= 0) || math.IsInf(d, 0) {
			return errors.New("give a number that is not negative, such as 0.05")
		}
		f.question.Within = &d
		return nil
	})
}

func (f *pairwiseFlags) addGap(cmd *cobra.Command) {
	cmd.Flags().Float64Var(&f.question.Gap, "gap", lodestar.DefaultExtentGap,
		"the share of a bracket's lower end by which the upper one may pass it")
}
