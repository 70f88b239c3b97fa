package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/job"
)

// treeFlags are the flags of incremental verification.
type treeFlags struct{ from, save string }

func (f *treeFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.save, "save-tree", "", "write the search tree to `file`, to verify a slightly changed model from")
	cmd.Flags().StringVar(&f.from, "from-tree", "", "start from the search tree in `file`; all of it is checked again")
}

// apply gives a job its tree, and checks that the trees clash with none of the run's other outputs.
func (f *treeFlags) apply(j *job.Job, outputs ...string) (err error) {
	for _, output := range outputs {
		if output != "" && (filepath.Clean(output) == filepath.Clean(f.save) || filepath.Clean(output) == filepath.Clean(f.from)) {
			return errors.New(output + " is named as a search tree and as another output; give each its own file")
		}
	}
	if j.Options.SaveTree = f.save != ""; j.Options.SaveTree {
		if err := job.CheckOutput(f.save, j.Files()...); err != nil {
			return fmt.Errorf("--save-tree: %w", err)
		}
	}
	if f.from != "" {
		j.Options.FromTree, err = job.ReadTree(f.from)
	}
	return err
}

// write saves the tree of a run, if that was asked for.
func (f *treeFlags) write(out *job.Outcome) error {
	if f.save == "" {
		return nil
	}
	return out.WriteTree(f.save)
}
