package main

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/app/provenance"
	"github.com/lodestar-verifier/lodestar/internal/app/report"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// reportFlag is the path of --report, or empty.
type reportFlag string

func (f *reportFlag) register(cmd *cobra.Command) {
	cmd.Flags().Var(f, "report", "draw the result in a self-contained page, `file.html`")
	cli.Writes(cmd, "report", kind.Page)
}

// registerForVerdicts is register for a page that states what was proved, and so must not outlive a failed run.
func (f *reportFlag) registerForVerdicts(cmd *cobra.Command) {
	f.register(cmd)
	cli.Retracts(cmd, "report", report.Retract)
}

func (f *reportFlag) Type() string { return "string" }

func (f *reportFlag) String() string { return string(*f) }

// Set wants the ending .html, since a forgotten name would make the next argument the path.
func (f *reportFlag) Set(path string) error {
	if extension := strings.ToLower(filepath.Ext(path)); extension != ".html" && extension != ".htm" {
		return errors.New("it is a web page, so name it *.html")
	}
	*f = reportFlag(path)
	return nil
}

// write saves a page, if one was asked for.
func (f *reportFlag) write(page func() []byte) error {
	if *f == "" {
		return nil
	}
	return fileio.WriteFile(string(*f), report.WithProvenance(page(), provenance.Current()))
}
