package cli

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// retract makes an earlier run's result file say "error", so that its verdict cannot pass for that of a
// run that fails or is killed. It leaves any other file alone.
func retract(path string) error {
	if info, err := os.Stat(path); err != nil || info.Size() == 0 || fileio.IsStream(path) {
		return nil
	}
	if kind.Result.Check(path) != nil {
		return nil
	}
	err := (&run.Outcome{Err: errors.New("unfinished")}).WriteResult(path)
	if err != nil && os.Truncate(path, 0) == nil { // this needs no room on the disk, and no right to the folder
		return nil
	}
	return err
}

// retractOnMisuse retracts the file of --result when the command line is refused, and so nothing runs.
func retractOnMisuse(cmd *cobra.Command) {
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return errors.Join(cmd.Parent().FlagErrorFunc()(cmd, err), retract(resultIn(os.Args[1:])))
	})
	accept := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if err := accept(cmd, args); err != nil {
			return errors.Join(err, retract(cmd.Flag("result").Value.String()))
		}
		return nil
	}
}

// resultIn finds the value of --result, which may follow a flag that is wrong.
func resultIn(args []string) string {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	path := flags.String("result", "", "")
	_ = flags.Parse(args) // what it has found by then will do
	return *path
}
