package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/app/batch"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/dossier"
	"github.com/lodestar-verifier/lodestar/internal/app/gate"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// A folderCheck is the result of checking a folder of certificates.
type folderCheck struct {
	Valid        bool              `json:"valid"`
	Certificates []dossier.Finding `json:"certificates"`
	Unproved     []gate.Case       `json:"unproved,omitzero"` // of the instances that are expected to be unsat
	Seconds      float64           `json:"seconds"`
}

func (f *checkFlags) checkFolder(cmd *cobra.Command, path string) (err error) {
	var expected *batch.Expectations
	if cmd.Flags().Changed("expect") {
		if expected, err = batch.Expect(f.expect); err != nil {
			return fmt.Errorf("--expect: %w", err)
		} else if expected.Files() == nil {
			return errors.New("--expect takes the file that names each model and property, not one verdict")
		}
	}
	var result folderCheck
	folder, start, rejected := &dossier.Folder{Path: path}, time.Now(), 0
	result.Certificates, err = folder.Check(cmd.Context(), f.job.Options.Arithmetic, func(d dossier.Finding) {
		if !d.Valid {
			rejected++
		}
		cmd.PrintErrln(d)
	})
	if err == nil && expected != nil {
		err = f.findUnproved(cmd, folder, expected, &result)
	}
	if err != nil {
		return err
	}
	result.Valid, result.Seconds = rejected+len(result.Unproved) == 0, time.Since(start).Seconds()
	count := words.Count(len(result.Certificates), "certificate")
	switch {
	case rejected > 0:
		err = fmt.Errorf("%s has %s, of which %d cannot be accepted", path, count, rejected)
	case !result.Valid:
		err = fmt.Errorf("%s lacks a proof for %s of %s", path, words.Count(len(result.Unproved), "row"), f.expect)
	default:
		cmd.PrintErrf("Checked %s (%.3f s).\n", count, result.Seconds)
		return f.Print(cmd, result, cli.Line("valid"))
	}
	return errors.Join(cli.Unexpected{Err: err}, f.Print(cmd, result, cli.Line("rejected")))
}

// findUnproved lists the instances that are expected to be unsat, and that no valid certificate is about.
func (f *checkFlags) findUnproved(
	cmd *cobra.Command, folder *dossier.Folder, expected *batch.Expectations, result *folderCheck,
) error {
	result.Unproved = []gate.Case{}
	return expected.EachUnsat(f.job, func(in *batch.Instance, j *run.Job) error {
		covered, err := folder.Covers(result.Certificates, j)
		if !covered && err == nil {
			result.Unproved = append(result.Unproved, gate.Case{Model: in.Model, Property: in.Property})
			cmd.PrintErrf("unproved           %s  %s\n", words.Printable(in.Model), words.Printable(in.Property))
		}
		return err
	})
}
