package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
)

// VerifyUsage is the usage line of a verify command.
const VerifyUsage = "verify {MODEL PROPERTY | QUERY --network NAME=MODEL...}"

// Verify is the flags that name a query and say how to report its verdict.
type Verify struct {
	Job run.Job

	networks                    Networks
	result, assignments, expect string
	printer                     Printer
}

// Register adds the flags.
func (f *Verify) Register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.result, "result", "", "write the verdict and any counterexample to `file`, as VNN-COMP does")
	Writes(cmd, "result", kind.Result)
	Retracts(cmd, "result", retractResult)
	f.printer.Register(cmd)
	AddChoiceFlag(cmd, &f.expect, "expect", "exit with status 3 unless this is the `verdict`: sat or unsat", "sat",
		"unsat")
	f.networks.Register(cmd)
	flags.StringVar(&f.assignments, "serialise-assignments", "", "write a counterexample's tensors to `folder`/NAME.pb")
	AcceptAliases(cmd, map[string]string{
		"assignments": "serialise-assignments", "serialize-assignments": "serialise-assignments",
	})
}

// Prepare names the job's files, and refuses what would only fail after the run.
// The command may have more flags that name outputs.
func (f *Verify) Prepare(cmd *cobra.Command, args []string, outputs ...string) error {
	if err := f.networks.NameFiles(&f.Job, args); err != nil {
		return err
	}
	return CheckOutputs(cmd, f.Job.Files(), append(outputs, "result")...)
}

// Finish saves and prints an outcome. Unless that is an error, it then calls more, to save the rest.
func (f *Verify) Finish(cmd *cobra.Command, out *run.Outcome, more func() error) error {
	var failed error
	if f.result != "" {
		failed = out.WriteResult(f.result)
	}
	if out.Err != nil {
		return errors.Join(out.Err, failed)
	}
	if f.assignments != "" && out.Counterexample != nil {
		failed = errors.Join(failed, out.WriteTensors(f.assignments, f.Job.Files()))
	}
	printed := f.print(cmd, out, failed == nil)
	if err := errors.Join(failed, out.Unsaved, printed, more()); err != nil {
		return err
	}
	if f.expect != "" && out.Empty != "" {
		return Unexpected{fmt.Errorf("expected %s, but the input region is empty: %s", f.expect, out.Empty)}
	}
	if f.expect != "" && f.expect != out.Verdict.String() {
		return Unexpected{fmt.Errorf("expected %s, but the verdict is %v", f.expect, out.Verdict)}
	}
	return nil
}

// print reports the outcome. It leaves out a counterexample that was saved in its place.
func (f *Verify) print(cmd *cobra.Command, out *run.Outcome, saved bool) error {
	if f.printer.JSON {
		return f.printer.Print(cmd, out.Object(), nil)
	}
	values := out.Values()
	if saved && (f.assignments != "" || f.result != "" && out.Query != nil && out.Query.Flat) {
		values = nil
	}
	err := vnnlib.WriteResult(cmd.OutOrStdout(), out.Verdict.String(), out.Query, values)
	cmd.PrintErr(out.Sentence() + "\n" + out.InWords())
	return err
}
