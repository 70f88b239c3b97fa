package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/provenance"
	"github.com/lodestar-verifier/lodestar/internal/app/shard"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// A Printer is the flag --json.
type Printer struct {
	JSON bool
	Bare bool // leaves out the provenance, for an answer that rests on no file
}

// Register adds the flag.
func (p *Printer) Register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&p.JSON, "json", false, "print one JSON object in place of the text")
}

// Print writes a command's result to standard output: object with --json, and otherwise what text writes.
func (p Printer) Print(cmd *cobra.Command, object any, text func(io.Writer) error) error {
	switch {
	case !p.JSON:
		return text(cmd.OutOrStdout())
	case p.Bare:
		return json.NewEncoder(cmd.OutOrStdout()).Encode(object)
	}
	data, err := json.Marshal(object)
	if err == nil {
		_, err = cmd.OutOrStdout().Write(provenance.Current().AddTo(data))
	}
	return err
}

// arithmeticKey is the annotation of a command that has no --arithmetic, for the one that its results hold in.
const arithmeticKey = "arithmetic"

// ProvesInReals marks a command whose results always hold in real arithmetic.
func ProvesInReals(cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{arithmeticKey: string(lodestar.ArithmeticReal)}
	return cmd
}

// beginProvenance starts the record, if the command has an output that shows it.
func beginProvenance(cmd *cobra.Command) {
	if !slices.ContainsFunc([]string{"json", "report", "junit"}, cmd.Flags().Changed) {
		return
	}
	arithmetic := cmd.Annotations[arithmeticKey]
	if f := cmd.Flags().Lookup("arithmetic"); f != nil {
		arithmetic = cmp.Or(f.Value.String(), shard.DefaultArithmetic)
	}
	provenance.Begin(Version, arithmetic, append([]string{cmd.Root().Name()}, os.Args[1:]...))
	if f := cmd.Flag("features"); f != nil && f.Value.(*featuresFlag).opts.Features != nil {
		fileio.Note(f.Value.String()) // it was read with the command line
	}
}

// Line returns the text of a result that is one line.
func Line(format string, args ...any) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := fmt.Fprintf(w, format+"\n", args...)
		return err
	}
}
