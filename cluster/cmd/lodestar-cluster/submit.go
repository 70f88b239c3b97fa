package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/cluster/internal/cluster"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// submitFlags are the flags of the commands that submit.
type submitFlags struct {
	*connection
	cluster.Submitter
}

func (f *submitFlags) register(cmd *cobra.Command, j *run.Job) {
	flags := cmd.Flags()
	f.Slice = time.Second
	cli.AddSecondsFlag(cmd, &j.Timeout, "timeout",
		"limit on each query's search, summed over the workers (default: none)")
	cli.AddSecondsFlag(cmd, &f.Slice, "slice",
		"how long a worker searches before it hands on the rest; it grows on long runs")
	flags.IntVar(&f.Workers, "workers", 0, "how many workers to cut a query for (default: those that are there now)")
	flags.StringVar(&f.Label, "label", "",
		"a `name` for this run; a new one searches afresh where the server has an answer")
	cli.AddArithmeticFlag(cmd, &j.Options)
	cli.AddModelFlags(cmd, &j.Read)
	refuseLocalFlags(cmd)
}

// connect readies the submitter. The caller closes its client.
func (f *submitFlags) connect(cmd *cobra.Command) (err error) {
	if f.Cluster, err = f.open(cmd.Context()); err != nil {
		return err
	}
	present, err := f.Pollers(cmd.Context())
	if present == 0 && err == nil {
		cmd.PrintErrf("No worker serves the queue %q yet; the work waits for a lodestar-cluster worker "+
			"of this build.\n", f.Queue)
	}
	if f.Workers <= 0 {
		f.Workers = present
	}
	return err
}

func newVerifyCommand(c *connection) *cobra.Command {
	f, v := submitFlags{connection: c}, cli.Verify{}
	cmd := &cobra.Command{
		Use:   cli.VerifyUsage,
		Short: "Decide one query, as lodestar verify does, with all the workers",
		Long: `Decide one query, as lodestar verify does, with all the workers.

The run belongs to the server. If this command is stopped or killed, the same command attaches to it again.`,
		Example: "  lodestar-cluster verify model.onnx property.vnnlib --store /shared/lodestar --expect unsat",
		Args:    cli.Arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := v.Prepare(cmd, args); err != nil {
				return err
			}
			if err := f.connect(cmd); err != nil {
				return err
			}
			defer f.Client.Close()
			nothing := func() error { return nil }
			submitted, err := f.Submit(cmd.Context(), &v.Job)
			if err != nil {
				return v.Finish(cmd, &run.Outcome{Err: err}, nothing)
			}
			cmd.PrintErrf("Waiting for the workflow %s.\n", submitted.ID)
			out := submitted.Wait(cmd.Context())
			if out.Interrupted {
				out.Err = errors.New("interrupted; the run goes on, and the same command attaches to it again")
			} else if out.Err == nil {
				cmd.PrintErrf("It took %s. The time below is the workers', summed.\n",
					words.Count(submitted.Tally.Slices, "slice"))
			}
			return v.Finish(cmd, out, nothing)
		},
	}
	v.Register(cmd)
	f.register(cmd, &v.Job)
	return cmd
}

func newBatchCommand(c *connection) *cobra.Command {
	f, b := submitFlags{connection: c}, cli.Batch{}
	cmd := &cobra.Command{
		Use:   "batch INSTANCES.csv",
		Short: "Verify each instance of a VNN-COMP list, as lodestar batch does, with all the workers",
		Long: `Verify each instance of a VNN-COMP list, as lodestar batch does, with all the workers.

The runs belong to the server. If this command is stopped or killed, add --resume to attach to them again.`,
		Example: "  lodestar-cluster batch instances.csv --store /shared/lodestar --results ours.csv --resume",
		Args:    cli.Arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			list, err := b.Open(cmd, args[0])
			if err != nil {
				return err
			}
			defer list.Close()
			if err := f.connect(cmd); err != nil {
				return err
			}
			defer f.Client.Close()
			list.Start = f.start
			return b.Run(cmd, list, func() {})
		},
	}
	b.Register(cmd)
	f.register(cmd, &b.Config.Job)
	return cmd
}

func (f *submitFlags) start(ctx context.Context, j *run.Job) (wait func(context.Context) *run.Outcome) {
	submitted, err := f.Submit(ctx, j)
	if err != nil {
		return func(ctx context.Context) *run.Outcome { return &run.Outcome{Err: err, Interrupted: ctx.Err() != nil} }
	}
	return submitted.Wait
}
