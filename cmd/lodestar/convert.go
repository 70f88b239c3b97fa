package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/inspect"
	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

type convertFlags struct {
	read    format.ModelOptions
	printer cli.Printer
}

func newConvertCommand() *cobra.Command {
	var f convertFlags
	cmd := &cobra.Command{
		Use:   "convert MODEL OUTPUT.onnx",
		Short: "Save a model of any supported format as ONNX",
		Long:  "Save a model as one ONNX file, with fixed shapes and with its constants folded.",
		Example: `  lodestar convert model.pt2 model.onnx
  lodestar convert checkpoint.pt model.onnx --layers 256,relu,10`,
		Args: cli.Arguments(2, 2),
		RunE: f.run,
	}
	f.printer.Register(cmd)
	cli.AddMemoryFlag(cmd, nil)
	cli.AddModelFlags(cmd, &f.read)
	return cmd
}

func (f *convertFlags) run(cmd *cobra.Command, args []string) error {
	source, target := args[0], args[1]
	if err := cmp.Or(checkModelName(target), fileio.CheckOutput(target, source), kind.Model.Check(target)); err != nil {
		return err
	}
	net, err := format.ReadModel(source, f.read)
	if err != nil {
		return err
	}
	if err := onnx.WriteFile(target, net); err != nil {
		return err
	}
	summary := inspect.Summarize(target, net)
	cmd.PrintErrf("Wrote %s.\n", target)
	return f.printer.Print(cmd, summary, cli.Line("%s", summary.Totals()))
}

// checkModelName refuses a path that is no place for an ONNX file, such as that of the original
// when a command's arguments are swapped.
func checkModelName(target string) error {
	if extension := filepath.Ext(target); extension != "" && !strings.EqualFold(extension, ".onnx") {
		return fmt.Errorf("the output is ONNX, so name it *.onnx, not %s", target)
	}
	return nil
}
