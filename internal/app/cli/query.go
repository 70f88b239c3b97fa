package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/app/batch"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
)

// Networks is the flag --network.
type Networks []string

// Register adds the flag.
func (n *Networks) Register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar((*[]string)(n), "network", nil, "the model of a declared network, as `name=file`")
}

// NameFiles gives a job its property and models, from the flag and the arguments.
func (n Networks) NameFiles(j *run.Job, args []string) error {
	if (len(args) == 2) == (len(n) > 0) {
		return errors.New("give either MODEL PROPERTY, or QUERY with --network NAME=MODEL for each of its networks")
	}
	j.Property = args[len(args)-1]
	if len(args) == 2 {
		j.Models = []run.Model{{Path: args[0]}}
		// VNN-COMP gives several networks as one Python list.
		if listed, err := batch.ParseModels(args[0]); err == nil && listed[0].Name != "" {
			j.Models, j.AllowEqual = listed, true
		}
	}
	for _, pair := range n {
		name, path, _ := strings.Cut(pair, "=")
		if name == "" || path == "" {
			return fmt.Errorf("--network takes NAME=MODEL, not %q", pair)
		}
		j.Models = append(j.Models, run.Model{Name: name, Path: path})
	}
	return nil
}
