// Command lodestar verifies neural networks. Run "lodestar --help" for its commands.
//
// The status line is drawn here, in status.go, because results must go to standard output the moment they are
// printed, while the line stays on standard error. The libraries for progress bars know one stream: mpb (v8.16) and
// progressbar (v3.19) hold other text until their next refresh and then write it where the bar is, and pb (v3.3)
// cannot print above its bar.
package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/app/cli"
)

func newRootCommand() *cobra.Command {
	var showName bool
	root := &cobra.Command{
		Use:   "lodestar",
		Short: "Lodestar proves properties of neural networks, or finds inputs that break them",
		Example: `  lodestar verify model.onnx property.vnnlib --report result.html
  lodestar inspect model.onnx property.vnnlib`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !showName {
				return cmd.Help()
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "Lodestar")
			return err
		},
	}
	root.Flags().BoolVar(&showName, "name", false, "print the verifier's name")
	addGroup(root, "Verifying:", newVerifyCommand(), newCheckCommand(), newRobustnessCommand(),
		cli.ProvesInReals(newBoundsCommand()), cli.ProvesInReals(newReachCommand()))
	addGroup(root, "Comparing two runs:", newEquivalentCommand(), newMonotoneCommand(), newFairCommand(),
		cli.ProvesInReals(newLipschitzCommand()))
	addGroup(root, "Models:", cli.Abandonable(newInspectCommand()), cli.Abandonable(newEvalCommand()),
		cli.Abandonable(newConvertCommand()), newTrainCommand(), newPruneCommand())
	addGroup(root, "Benchmarks:", newBatchCommand(), newMergeCommand(), newCompareCommand(), newSupportsCommand())
	root.AddCommand(newServeCommand())
	return root
}

// spellings lets each flag be written in the British or the American way.
var spellings = map[string]string{
	"minimize": "minimise", "maximize": "maximise", "optimiser": "optimizer", "standardise": "standardize",
	"serialize-assignments": "serialise-assignments",
}

// addGroup adds commands under a heading of the help.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		cli.AcceptAliases(cmd, spellings)
		root.AddCommand(cmd)
	}
}

func main() { execute(newRootCommand()) }

func execute(root *cobra.Command) { cli.Main(root, status.start(root)) }
