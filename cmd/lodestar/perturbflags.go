package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// perturbationFlags are the names of the flags that say how far a sample may move.
var perturbationFlags = []string{"eps", "patch", "brightness", "contrast"}

// addPerturbationFlags registers those flags.
func addPerturbationFlags(cmd *cobra.Command, epsilon *float64, p *lodestar.Perturbation) {
	flags := cmd.Flags()
	flags.Var((*fraction)(epsilon), "eps",
		"how far each input may move, such as 0.1 or 2/255, unless the features give it its own")
	flags.TextVar(&p.Norm, "norm", property.LInf,
		"the `norm` of --eps: inf limits each change, 2 their Euclidean length, and 1 their sum")
	flags.IntVar(&p.Patch, "patch", 0, "any square of `K` x K pixels may be set to anything")
	flags.Var((*fraction)(&p.Brightness), "brightness", "all pixels may rise or fall together by up to this much")
	flags.Var((*fraction)(&p.Contrast), "contrast",
		"all pixels may be scaled together by 1 plus or minus up to this much")
	cli.AcceptAliases(cmd, map[string]string{"epsilon": "eps"})
}

// isPerturbed reports whether a flag, or the features of a network, say how far a sample may move.
func isPerturbed(cmd *cobra.Command, net *network.Network) bool {
	return slices.ContainsFunc(perturbationFlags, cmd.Flags().Changed) || net.Names.Features.HasEpsilons()
}

var errUnperturbed = errors.New("say how far a sample may move: give --eps, --patch, --brightness or --contrast, " +
	"or --features with an epsilon for some inputs")
