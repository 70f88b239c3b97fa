package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// regionFlags are the flags of the commands that study a model on a property's input region.
type regionFlags struct {
	job   run.Job
	stars starFlags
}

func (f *regionFlags) register(cmd *cobra.Command, analyses string) {
	cli.AddSecondsFlag(cmd, &f.job.Timeout, "timeout", "wall-clock limit on loading and solving (default: none)")
	cli.AddModelFlags(cmd, &f.job.Read)
	cli.AddLimitFlags(cmd, &f.job.Options)
	f.stars.register(cmd, analyses, "complete", "mixed", "overapprox")
}

var errReadingTooLong = errors.New("the time ran out while the files were being read; raise --timeout")

// study loads MODEL and PROPERTY and calls do, under the time limit. With no property, the region is that
// of the model's features.
func (f *regionFlags) study(
	cmd *cobra.Command, args []string, do func(context.Context, *network.Network, *property.Query) error,
) (err error) {
	ctx, cancel := f.job.Limit(cmd.Context())
	defer cancel()
	f.job.Models = []run.Model{{Path: args[0]}}
	subject := args[0]
	if len(args) > 1 {
		f.job.Property, subject = args[1], args[1]+" on "+args[0]
	}
	loaded, err := f.job.LoadWithin(ctx)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return errReadingTooLong
	case errors.Is(err, context.Canceled):
		return context.Cause(ctx)
	case err != nil:
		return err
	}
	if loaded.Bounded {
		cmd.PrintErrln(run.BoundedBy(loaded.Networks[0].Names.Features))
	}
	err = run.Within(ctx, func() error { return do(ctx, loaded.Networks[0], loaded.Query) })
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("the time ran out; raise --timeout, or choose a coarser analysis or domain")
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return fmt.Errorf("%s: %w", subject, err)
}
