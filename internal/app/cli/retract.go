package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// retractResult makes an earlier run's result file say "error". It leaves any other file alone.
func retractResult(path string) error {
	if info, err := os.Stat(path); err != nil || info.Size() == 0 || fileio.IsStream(path) {
		return nil
	}
	if kind.Result.Check(path) != nil {
		return nil
	}
	return fileio.Void(path, []byte("error\n"))
}

// A retraction takes the verdicts out of the file that a flag names.
type retraction struct {
	flag    string
	retract func(path string) error
}

// Retracts makes a command call retract with the file of a flag before all else, even if the command line is
// refused. An earlier run's verdict then cannot pass for that of a run that fails or is killed.
func Retracts(cmd *cobra.Command, flag string, retract func(path string) error) {
	r := retraction{flag, retract}
	accept := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		return errors.Join(accept(cmd, args), r.apply(cmd.Flag(flag).Value.String()))
	}
	// The command has no parent yet, so this is an earlier call's function, or one that only returns the error.
	earlier := cmd.FlagErrorFunc()
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return errors.Join(earlier(cmd, pointToHelp(cmd, err)), r.apply(valueIn(os.Args[1:], flag)))
	})
}

func (r retraction) apply(path string) error {
	if path == "" {
		return nil
	}
	if err := r.retract(path); err != nil {
		return fmt.Errorf("--%s: %w", r.flag, err)
	}
	return nil
}

// valueIn finds the value of a flag, which may follow one that is wrong.
func valueIn(args []string, flag string) string {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	value := flags.String(flag, "", "")
	_ = flags.Parse(args) // what it has found by then will do
	return *value
}
