// Command lodestar verifies neural networks. Run "lodestar --help" for its commands.
package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lodestar-verifier/lodestar/internal/cli"
)

const (
	productName = "Lodestar"
	version     = "0.1.0"
)

func newRootCommand() *cobra.Command {
	var showName bool
	root := &cobra.Command{
		Use:     "lodestar",
		Short:   "Lodestar proves properties of neural networks, or finds inputs that break them",
		Version: version,
		Example: `  lodestar verify model.onnx property.vnnlib --report result.html
  lodestar inspect model.onnx property.vnnlib`,
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			if cmd.Name() == cobra.ShellCompRequestCmd {
				completeValues(cmd.Root())
			}
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !showName {
				return cmd.Help()
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), productName)
			return err
		},
	}
	root.Flags().BoolVar(&showName, "name", false, "print the verifier's name")
	root.SetVersionTemplate(version + "\n")
	addGroup(root, "Verifying:", newVerifyCommand(), newCheckCommand(), newRobustnessCommand(), newBoundsCommand(), newReachCommand())
	addGroup(root, "Models:", newInspectCommand(), newEvalCommand(), newConvertCommand(), newTrainCommand(), newPruneCommand())
	addGroup(root, "Benchmarks:", newBatchCommand(), newMergeCommand(), newCompareCommand(), newSupportsCommand())
	return root
}

// addGroup adds commands under a heading of the help. Each lists its flags as it registered them, its own first.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID, cmd.Flags().SortFlags = title, false
		root.AddCommand(cmd)
	}
}

// require refuses a command line that has none of the named flags.
func require(cmd *cobra.Command, names ...string) {
	earlier := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case !slices.ContainsFunc(names, cmd.Flags().Changed):
			return fmt.Errorf("give --%s; see %s --help", strings.Join(names, " or --"), cmd.CommandPath())
		case earlier != nil:
			return earlier(cmd, args)
		}
		return nil
	}
}

func main() {
	root := newRootCommand()
	cli.Main(root, status.start(root))
}

func arguments(least, most int) cobra.PositionalArgs { return cli.Arguments(least, most) }

// acceptAliases makes other spellings stand for a command's flags.
func acceptAliases(cmd *cobra.Command, aliases map[string]string) {
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(aliases[name], name))
	})
}
