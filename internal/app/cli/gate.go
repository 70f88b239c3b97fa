package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/app/batch"
	"github.com/lodestar-verifier/lodestar/internal/app/gate"
	"github.com/lodestar-verifier/lodestar/internal/app/provenance"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// Gate is the flags that hold the results of a list to expectations, and report them to a CI server.
type Gate struct{ expect, junit string }

// Register adds the flags.
func (g *Gate) Register(cmd *cobra.Command) {
	cmd.Flags().Func("expect",
		"exit with status 3 unless these are the `verdicts`: sat, unsat, or a CSV file of model,property,verdict",
		func(text string) error {
			if g.expect = text; text == "" { // as from a variable that is not set, which must not open the gate
				return errors.New("give sat, unsat or a file")
			}
			return nil
		})
	cmd.Flags().StringVar(&g.junit, "junit", "", "write a test for each instance to a JUnit XML `file`")
	Writes(cmd, "junit", gate.JUnitKind)
	Retracts(cmd, "junit", gate.Retract)
}

// IsSet reports whether either flag was given.
func (g *Gate) IsSet() bool { return *g != Gate{} }

// Expectations returns those of --expect, or nil.
func (g *Gate) Expectations() (*batch.Expectations, error) {
	if g.expect == "" {
		return nil, nil
	}
	e, err := batch.Expect(g.expect)
	if err != nil {
		return nil, fmt.Errorf("--expect: %w", err)
	}
	return e, nil
}

// Finish prints the totals and the unmet expectations, and saves the report. It returns an [Unexpected] error only
// if nothing has failed, in the run or here.
func (g *Gate) Finish(cmd *cobra.Command, p Printer, totals batch.Totals, cases []gate.Case, failed error) error {
	object := struct {
		batch.Totals
		Unmet []gate.Case `json:"unmet,omitzero"`
	}{Totals: totals}
	if g.expect != "" {
		object.Unmet = []gate.Case{}
	}
	var faults []gate.Case
	for _, c := range cases {
		if c.Unmet() != "" {
			object.Unmet = append(object.Unmet, c)
			cmd.PrintErrf("%s with %s: %s\n", words.Printable(c.Model), words.Printable(c.Property), c.Unmet())
		}
		if c.Fault != "" && c.Result != "error" {
			faults = append(faults, c)
		}
	}
	if len(faults) > 0 {
		failed = errors.Join(failed, fmt.Errorf("the evidence is not complete for %s, such as %s with %s: %s",
			words.Count(len(faults), "instance"), faults[0].Model, faults[0].Property, faults[0].Fault))
	}
	failed = errors.Join(failed, p.Print(cmd, object, Line("%v", totals)))
	if g.junit != "" {
		failed = errors.Join(failed, fileio.WriteFile(g.junit, gate.JUnit(cases, provenance.Current().Pairs())))
	}
	if n := len(object.Unmet); n > 0 && failed == nil {
		return Unexpected{fmt.Errorf("%d of %s did not end as expected", n, words.Count(len(cases), "instance"))}
	}
	return failed
}
