package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/fileio"
	"github.com/lodestar-verifier/lodestar/internal/job"
)

// reportFlag is the path of --report, or empty.
type reportFlag string

func (f *reportFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVar((*string)(f), "report", "", "draw the result in a self-contained page, `FILE.html`")
}

// check refuses a path that would fail after the run, or take the place of another of its files.
// A forgotten name would make the next argument the path, so it must end in .html.
func (f reportFlag) check(others ...string) error {
	if f == "" {
		return nil
	}
	if extension := strings.ToLower(filepath.Ext(string(f))); extension != ".html" && extension != ".htm" {
		return fmt.Errorf("--report writes a web page, so name it *.html, not %s", f)
	}
	path, _ := filepath.Abs(string(f))
	for _, other := range others {
		if full, _ := filepath.Abs(other); full == path {
			return fmt.Errorf("--report: %s is also another file of this command; give each its own name", f)
		}
	}
	if err := job.CheckOutput(string(f), others...); err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	return nil
}

// write saves a page, if one was asked for.
func (f reportFlag) write(page func() []byte) error {
	if f == "" {
		return nil
	}
	return fileio.WriteFile(string(f), page())
}
