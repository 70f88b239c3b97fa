package run

import (
	"context"
	"encoding/csv"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/property"
)

const cases = "../../../testdata/cases"

// mentions gives the words that the refusal of each bad case must have.
var mentions = map[string][]string{
	"unbounded_input/no_upper_bound.vnnlib":         {"no_upper_bound.vnnlib", "X_1 has no upper bound"},
	"unbounded_input/no_bounds.vnnlib":              {"X_1 has no lower or upper bound"},
	"size_mismatch/too_many_inputs.vnnlib":          {"too_many_inputs.vnnlib", "model.onnx", "declares 4 inputs and the model has 3"},
	"size_mismatch/too_few_inputs.vnnlib":           {"declares 2 inputs and the model has 3"},
	"size_mismatch/too_many_outputs.vnnlib":         {"declares 3 outputs and the model has 2"},
	"malformed_property/unclosed_bracket.vnnlib":    {"unclosed_bracket.vnnlib: line 13", "unclosed bracket", "assert"},
	"malformed_property/undeclared_variable.vnnlib": {"line 13", "undeclared symbol", "Y_1x"},
	"malformed_property/missing_operand.vnnlib":     {"line 13", ">= has only one operand"},
	"malformed_property/bad_number.vnnlib":          {"line 13", "1000,5"},
	"malformed_property/empty_file.vnnlib":          {"declares no variables"},
	"truncated_model/any.vnnlib":                    {"model.onnx", "truncated"},
	"nan_weight/any.vnnlib":                         {"c2", "NaN"},
	"unknown_operator/any.vnnlib":                   {"Wobble", "act1"},
	"external_data_missing/any.vnnlib":              {"weights.bin"},
}

func caseJob(model, prop string) *Job {
	return &Job{Property: filepath.Join(cases, prop), Models: []Model{{Path: filepath.Join(cases, model)}}, Timeout: time.Minute}
}

func TestCases(t *testing.T) {
	table, err := os.ReadFile(filepath.Join(cases, "cases.csv"))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(table))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		prop, want, why := row[1], row[2], row[3]
		t.Run(prop, func(t *testing.T) {
			j := caseJob(row[0], prop)
			if want == "not-unsat" && mentions[prop] == nil {
				j.Timeout = 300 * time.Millisecond
			}
			switch out := j.Run(t.Context()); {
			case mentions[prop] != nil:
				if out.Err == nil || slices.ContainsFunc(mentions[prop], func(s string) bool { return !strings.Contains(out.Err.Error(), s) }) {
					t.Errorf("error %v. %s", out.Err, why)
				}
			case out.Err != nil:
				t.Error(out.Err)
			case out.Word() != want && (want != "not-unsat" || out.Verdict == lodestar.Unsat):
				t.Errorf("%s, want %s. %s", out.Word(), want, why)
			case out.Verdict == lodestar.Sat:
				x := out.Counterexample.Inputs
				if y := out.Networks[0].Eval(x); !slices.Equal(y, out.Counterexample.Outputs) || !out.Query.Holds(out.Query.Root(), property.Point{x, y}) {
					t.Errorf("the counterexample %v does not hold", x)
				}
			}
		})
	}
}

func TestInterruption(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer time.AfterFunc(20*time.Millisecond, cancel).Stop()
	out := caseJob("hard_within_time_limit/model.onnx", "hard_within_time_limit/planted.vnnlib").Run(ctx)
	if out.Err != nil || out.Word() != "timeout" || !out.Interrupted || !strings.Contains(out.Sentence(), "interrupted") {
		t.Errorf("%s, error %v: %s", out.Word(), out.Err, out.Sentence())
	}
}

func TestALateJobCanBeWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		ended := false
		out, err := outcomeOf(ctx, func(*Outcome) error {
			time.Sleep(time.Hour)
			ended = true
			return nil
		})
		if out.Settle(t.Context()); err == nil || !ended {
			t.Errorf("error %v; the work has ended: %v", err, ended)
		}
	})
}

func TestACertificateThatCannotBeWrittenKeepsTheVerdict(t *testing.T) {
	paths := []string{filepath.Join(t.TempDir(), "gone", "p.cert")}
	if _, err := os.Stat("/dev/full"); err == nil {
		paths = append(paths, "/dev/full")
	}
	for _, path := range paths {
		for _, want := range []string{"unsat", "sat"} {
			j := caseJob("clip/model.onnx", "clip/"+want+".vnnlib")
			j.Proof = path
			if out := j.Run(t.Context()); out.Word() != want || (out.Unsaved != nil) != (want == "unsat") {
				t.Errorf("%s: %s, want %s; errors %v and %v", path, out.Word(), want, out.Err, out.Unsaved)
			}
		}
	}
}

func TestWorkIsLeftOnlyWhileItHasNothingToSave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		saved := errors.New("saved")
		for keeps, want := range map[bool]error{false: context.DeadlineExceeded, true: saved} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			start := time.Now()
			err := WithinAtFirst(ctx, func(keep func()) error {
				if keeps {
					keep()
				}
				time.Sleep(time.Hour)
				return saved
			})
			if late := time.Since(start) - time.Minute; err != want || !keeps && late > time.Second {
				t.Errorf("%v, %v late", err, late)
			}
			cancel()
			time.Sleep(time.Hour)
		}
	})
}
