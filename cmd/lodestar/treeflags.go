package main

import (
	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
)

// treeFlags are the flags of incremental verification.
type treeFlags struct{ from, save string }

func (f *treeFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.save, "save-tree", "",
		"write the search tree to `file`, to verify a slightly changed model from")
	cli.Writes(cmd, "save-tree", kind.Tree)
	cmd.Flags().StringVar(&f.from, "from-tree", "", "start from the search tree in `file`; all of it is checked again")
}

// apply gives a job its tree. Of the run's outputs, only the saved tree may replace that.
func (f *treeFlags) apply(cmd *cobra.Command, j *run.Job) (err error) {
	j.Options.SaveTree = f.save != ""
	if f.from == "" {
		return nil
	}
	if err = cli.CheckOutputs(cmd, []string{f.from}, "result", "proof", "report"); err == nil {
		j.Options.FromTree, err = run.ReadTree(f.from)
	}
	return err
}

// write saves the tree of a run, if that was asked for.
func (f *treeFlags) write(out *run.Outcome) error {
	if f.save == "" {
		return nil
	}
	return out.WriteTree(f.save)
}
