// Command lodestar verifies neural networks. Run "lodestar --help" for its commands.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	productName = "Lodestar"
	version     = "0.1.0"
)

// Exit statuses besides 0. The Go runtime keeps 2 for a crash.
const (
	statusError      = 1
	statusUnexpected = 3 // a verdict other than --expect's
)

// A statusErr is an error with an exit status of its own.
type statusErr struct {
	error
	status int
}

func newRootCommand() *cobra.Command {
	var showName bool
	root := &cobra.Command{
		Use:           "lodestar",
		Short:         "Lodestar proves properties of neural networks, or finds inputs that break them",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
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
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(
		newVerifyCommand(),
		newCheckCommand(),
		newBatchCommand(),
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
	collectLate()
	// The first Ctrl-C cancels the command's context, and a second one ends the process.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	root := newRootCommand()
	hideStatus := status.start(root)
	err := root.ExecuteContext(ctx)
	if hideStatus(); err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "lodestar:", err)
	if e, ok := errors.AsType[statusErr](err); ok {
		os.Exit(e.status)
	}
	os.Exit(statusError)
}

// arguments accepts from least to most arguments, and otherwise shows the command's usage line.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s; see %s --help", cmd.UseLine(), cmd.CommandPath())
		}
		return nil
	}
}

// acceptAliases makes other spellings stand for a command's flags.
func acceptAliases(cmd *cobra.Command, aliases map[string]string) {
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(aliases[name], name))
	})
}
