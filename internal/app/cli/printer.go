package cli

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

// A Printer is the flag --json.
type Printer struct{ JSON bool }

// Register adds the flag.
func (p *Printer) Register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&p.JSON, "json", false, "print one JSON object in place of the text")
}

// Print writes a command's result to standard output: object with --json, and otherwise what text writes.
func (p Printer) Print(cmd *cobra.Command, object any, text func(io.Writer) error) error {
	if p.JSON {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(object)
	}
	return text(cmd.OutOrStdout())
}

// Line returns the text of a result that is one line.
func Line(format string, args ...any) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := fmt.Fprintf(w, format+"\n", args...)
		return err
	}
}
