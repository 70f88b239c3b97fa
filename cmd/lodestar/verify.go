package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/batch"
	"github.com/lodestar-verifier/lodestar/internal/job"
	"github.com/lodestar-verifier/lodestar/internal/report"
)

type verifyFlags struct {
	solver                      solverFlags
	trees                       treeFlags
	job                         job.Job
	networks                    []string
	result, assignments, expect string
	report                      reportFlag
	json                        bool
}

func newVerifyCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "verify {MODEL PROPERTY | QUERY --network NAME=MODEL...}",
		Short: "Decide whether a network can reach the unwanted case that a property describes",
		Long: `Decide whether any input in the property's region drives the network into its unwanted case.

The first line of output is the verdict:
  unsat      no input does: a proof, in real arithmetic on the stored weights (see --arithmetic)
  sat        one does: the counterexample follows, replayed on the model
  unknown    the search gave up
  timed-out  the time ran out, or Ctrl-C was pressed

The exit status is 0 after a verdict, 1 after an error, and 3 if the verdict is not --expect's.`,
		Example: `  lodestar verify model.onnx property.vnnlib --timeout 30
  lodestar verify model.onnx property.vnnlib --expect unsat --report result.html
  lodestar verify equivalent.vnnlib --network f=full.onnx --network g=pruned.onnx`,
		Args: arguments(1, 2),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.Var((*seconds)(&f.job.Timeout), "timeout", "wall-clock limit on loading and solving (default: none)")
	flags.StringVar(&f.result, "result", "", "write the verdict and any counterexample to `file`, as VNN-COMP does")
	flags.StringVar(&f.job.Proof, "proof", "", "after an unsat, write a certificate for the check command to `file`")
	flags.BoolVar(&f.json, "json", false, "print one JSON object in place of the text")
	flags.StringVar(&f.expect, "expect", "", "exit with status 3 unless this is the `verdict`: sat or unsat")
	flags.StringArrayVar(&f.networks, "network", nil, "the model of a declared network, as `name=file`")
	flags.StringVar(&f.assignments, "serialise-assignments", "", "write a counterexample's tensors to `folder`/NAME.pb")
	f.report.register(cmd)
	f.trees.register(cmd)
	f.solver.register(cmd)
	addModelFlags(cmd, &f.job.Read)
	acceptAliases(cmd, map[string]string{"assignments": "serialise-assignments", "serialize-assignments": "serialise-assignments"})
	return cmd
}

func (f *verifyFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.prepare(args); err != nil {
		return err
	}
	out := f.job.Run(cmd.Context())
	var failed error
	if f.result != "" {
		failed = out.WriteResult(f.result)
	}
	if out.Err != nil {
		return out.Err
	}
	if f.assignments != "" && out.Counterexample != nil {
		failed = errors.Join(failed, out.WriteTensors(f.assignments))
	}
	printed := f.print(cmd, out, failed == nil)
	if err := errors.Join(failed, printed, f.trees.write(out), f.report.write(func() []byte { return report.Verification(&f.job, out) })); err != nil {
		return err
	}
	if f.expect != "" && f.expect != out.Verdict.String() {
		return statusErr{fmt.Errorf("expected %s, but the verdict is %v", f.expect, out.Verdict), statusUnexpected}
	}
	return nil
}

// prepare completes the job from the command line, and refuses what would only fail after the run.
func (f *verifyFlags) prepare(args []string) (err error) {
	if f.expect != "" && f.expect != lodestar.Sat.String() && f.expect != lodestar.Unsat.String() {
		return fmt.Errorf("--expect takes sat or unsat, not %q", f.expect)
	}
	if err := nameFiles(&f.job, args, f.networks); err != nil {
		return err
	}
	if f.result != "" {
		if err := job.CheckOutput(f.result, f.job.Files()...); err != nil {
			return fmt.Errorf("--result: %w", err)
		}
	}
	if f.job.Proof != "" {
		if err := job.CheckOutput(f.job.Proof, f.job.Files()...); err != nil {
			return fmt.Errorf("--proof: %w", err)
		}
		if filepath.Clean(f.job.Proof) == filepath.Clean(f.result) {
			return errors.New("--proof and --result name one file; give each its own")
		}
	}
	if err := f.report.check(append(f.job.Files(), f.result, f.job.Proof)...); err != nil {
		return err
	}
	f.job.Options, err = f.solver.apply()
	f.job.Options.Progress, f.job.Options.Trace = status.solver(), f.report != ""
	return cmp.Or(err, f.trees.apply(&f.job, f.result, f.job.Proof, string(f.report)))
}

// nameFiles gives a job its property and models, from the arguments and each --network.
func nameFiles(j *job.Job, args, networks []string) error {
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
func (f *verifyFlags) print(cmd *cobra.Command, out *job.Outcome, saved bool) error {
	if f.json {
		return out.WriteJSON(cmd.OutOrStdout())
	}
	values := out.Values()
	if saved && (f.assignments != "" || f.result != "" && out.Query != nil && out.Query.Flat) {
		values = nil
	}
	err := vnnlib.WriteResult(cmd.OutOrStdout(), out.Verdict.String(), out.Query, values)
	cmd.PrintErrln(out.Sentence())
	return err
}
