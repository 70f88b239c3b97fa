package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/star"
)

// starFlags choose which neurons split a star.
type starFlags struct {
	analysis, levels string
	refine           int
}

func (f *starFlags) register(cmd *cobra.Command, usage string, analyses ...string) {
	flags := cmd.Flags()
	cli.AddChoiceFlag(cmd, &f.analysis, "analysis", "which neurons split a star: "+usage, analyses...)
	flags.IntVar(&f.refine, "refine", 0,
		"split at the `K` best neurons of each layer: the analysis mixed, where K defaults to 1")
	flags.StringVar(&f.levels, "levels", "", "a JSON `file` with each neuron's level of refinement")
}

func (f *starFlags) given() bool { return *f != starFlags{} }

// refinement returns what the flags ask for, or else the given analysis. It is nil for adaptive.
func (f *starFlags) refinement(fallback string) (r *star.Refinement, err error) {
	if f.refine != 0 {
		fallback = "mixed"
	} else if f.levels != "" {
		fallback = "overapprox"
	}
	switch analysis := cmp.Or(f.analysis, fallback); {
	case f.refine < 0 || f.refine > 0 && analysis != "mixed":
		return nil, errors.New("--refine takes a positive number, and goes with --analysis mixed")
	case analysis == "adaptive" && f.levels != "":
		return nil, errors.New("--analysis adaptive chooses its own neurons; leave out --levels")
	case analysis == "adaptive":
		return nil, nil
	case analysis == "complete":
		r = new(star.Complete())
	case analysis == "mixed":
		r = new(star.Mixed(max(f.refine, 1)))
	default:
		r = new(star.Overapprox())
	}
	if f.levels != "" {
		r.Source = f.levels
		r.Levels, err = star.ReadLevels(f.levels)
	}
	return r, err
}
