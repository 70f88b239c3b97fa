package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/batch"
	"github.com/lodestar-verifier/lodestar/internal/job"
)

// VerifyUsage is the usage line of a verify command.
const VerifyUsage = "verify {MODEL PROPERTY | QUERY --network NAME=MODEL...}"

// Verify is the flags that name a query and say how to report its verdict.
type Verify struct {
	Job    job.Job
	Result string

	networks            []string
	assignments, expect string
	json                bool
}

// Register adds the flags.
func (f *Verify) Register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Result, "result", "", "write the verdict and any counterexample to `file`, as VNN-COMP does")
	flags.BoolVar(&f.json, "json", false, "print one JSON object in place of the text")
	flags.StringVar(&f.expect, "expect", "", "exit with status 3 unless this is the `verdict`: sat or unsat")
	flags.StringArrayVar(&f.networks, "network", nil, "the model of a declared network, as `name=file`")
	flags.StringVar(&f.assignments, "serialise-assignments", "", "write a counterexample's tensors to `folder`/NAME.pb")
}

// Prepare names the job's files, and refuses what would only fail after the run.
func (f *Verify) Prepare(args []string) error {
	if f.expect != "" && f.expect != lodestar.Sat.String() && f.expect != lodestar.Unsat.String() {
		return fmt.Errorf("--expect takes sat or unsat, not %q", f.expect)
	}
	if err := NameFiles(&f.Job, args, f.networks); err != nil {
		return err
	}
	if f.Result != "" {
		if err := job.CheckOutput(f.Result, f.Job.Files()...); err != nil {
			return fmt.Errorf("--result: %w", err)
		}
	}
	return nil
}

// Finish saves and prints an outcome. Unless that is an error, it then calls more, to save the rest.
func (f *Verify) Finish(cmd *cobra.Command, out *job.Outcome, more func() error) error {
	var failed error
	if f.Result != "" {
		failed = out.WriteResult(f.Result)
	}
	if out.Err != nil {
		return out.Err
	}
	if f.assignments != "" && out.Counterexample != nil {
		failed = errors.Join(failed, out.WriteTensors(f.assignments))
	}
	printed := f.print(cmd, out, failed == nil)
	if err := errors.Join(failed, printed, more()); err != nil {
		return err
	}
	if f.expect != "" && f.expect != out.Verdict.String() {
		return Unexpected{fmt.Errorf("expected %s, but the verdict is %v", f.expect, out.Verdict)}
	}
	return nil
}

// NameFiles gives a job its property and models, from the arguments and each --network.
func NameFiles(j *job.Job, args, networks []string) error {
	if (len(args) == 2) == (len(networks) > 0) {
		return errors.New("give either MODEL PROPERTY, or QUERY with --network NAME=MODEL for each of its networks")
	}
	j.Property = args[len(args)-1]
	if len(args) == 2 {
		j.Models = []job.Model{{Path: args[0]}}
		// VNN-COMP gives several networks as one Python list.
		if listed, err := batch.ParseModels(args[0]); err == nil && listed[0].Name != "" {
			j.Models, j.AllowEqual = listed, true
		}
	}
	for _, pair := range networks {
		name, path, _ := strings.Cut(pair, "=")
		if name == "" || path == "" {
			return fmt.Errorf("--network takes NAME=MODEL, not %q", pair)
		}
		j.Models = append(j.Models, job.Model{Name: name, Path: path})
	}
	return nil
}

// print reports the outcome. It leaves out a counterexample that was saved in its place.
func (f *Verify) print(cmd *cobra.Command, out *job.Outcome, saved bool) error {
	if f.json {
		return out.WriteJSON(cmd.OutOrStdout())
	}
	values := out.Values()
	if saved && (f.assignments != "" || f.Result != "" && out.Query != nil && out.Query.Flat) {
		values = nil
	}
	err := vnnlib.WriteResult(cmd.OutOrStdout(), out.Verdict.String(), out.Query, values)
	cmd.PrintErrln(out.Sentence())
	return err
}
