// Command lodestar verifies neural networks. Run "lodestar --help" for its commands.
package main

import (
	"cmp"
	"fmt"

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
	root.AddCommand(
		newVerifyCommand(),
		newCheckCommand(),
		newBatchCommand(),
		newMergeCommand(),
		newCompareCommand(),
		newRobustnessCommand(),
		newTrainCommand(),
		newPruneCommand(),
		newReachCommand(),
		newBoundsCommand(),
		newSupportsCommand(),
		newInspectCommand(),
		newEvalCommand(),
		newConvertCommand(),
	)
	return root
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
