package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/solve/option"
)

// This file refuses by name what lodestar has and a cluster has not.

// refuseLocalFlags gives a command the flags of its namesake in lodestar that it cannot honour.
func refuseLocalFlags(cmd *cobra.Command) {
	refuse := func(why string, names ...string) {
		for _, name := range names {
			cmd.Flags().BoolFunc(name, "", func(string) error { return errors.New(why) })
			cmd.Flags().Lookup(name).Hidden = true
		}
	}
	refuse("workers write no certificates; use lodestar, with --shard for a list", "proof", "proofs")
	refuse("workers keep no search tree; use lodestar", "save-tree", "from-tree")
	refuse("a cluster draws no page; use lodestar, or lodestar compare on the results", "report")
	refuse("a cluster shares out the list itself; shards are for lodestar batch", "shard")
	refuse("give that to each lodestar-cluster worker", "threads", "memory")
	const fixed = "workers use the default method, on the CPU; use lodestar to choose"
	refuse(fixed, "seed", "device", "analysis", "refine", "levels")
	for _, row := range option.Table(new(option.Search)) {
		refuse(fixed, row.Name)
	}
}

// refuseLocalCommands gives a program the commands that run on one machine.
func refuseLocalCommands(root *cobra.Command) {
	refuse := func(remedy string, names ...string) {
		for _, name := range names {
			root.AddCommand(&cobra.Command{
				Use: name, Hidden: true, DisableFlagParsing: true,
				RunE: func(*cobra.Command, []string) error {
					return fmt.Errorf("%s does not run on a cluster; use lodestar %[1]s%s", name, remedy)
				},
			})
		}
	}
	refuse(", or give verify a VNN-LIB 2.0 query about two networks", "equivalent", "monotone", "fair")
	refuse(" with --shard, or give batch the folder that its --suite writes", "robustness")
	refuse("", "lipschitz", "bounds", "reach", "check", "train", "prune")
}
