package main

import (
	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/cluster/internal/cluster"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

func newWorkerCommand(c *connection) *cobra.Command {
	var o lodestar.Options
	cmd := &cobra.Command{
		Use:     "worker",
		Short:   "Search whatever is submitted, one slice at a time, until stopped",
		Example: "  lodestar-cluster worker --store /shared/lodestar --threads 8 --memory 16G",
		Args:    cli.Arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			to, err := c.open(cmd.Context())
			if err != nil {
				return err
			}
			defer to.Client.Close()
			cmd.PrintErrf("Working for the queue %q; Ctrl-C stops.\n", to.Queue)
			return to.Work(cmd.Context(), o, func(id string, t cluster.Tally, rest int) {
				cmd.PrintErrf("%s: %.3f s, %s, %s handed on\n", id, t.Spent.Seconds(),
					words.Count(t.Nodes, "subproblem"), words.Count(rest, "part"))
			})
		},
	}
	cli.AddLimitFlags(cmd, &o)
	return cmd
}
