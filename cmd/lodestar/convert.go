package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/internal/inspect"
	"github.com/lodestar-verifier/lodestar/internal/job"
)

type convertFlags struct {
	read format.ModelOptions
	json bool
}

func newConvertCommand() *cobra.Command {
	var f convertFlags
	cmd := &cobra.Command{
		Use:   "convert MODEL OUTPUT.onnx",
		Short: "Save a model of any supported format as ONNX",
		Long:  "Save a model as one ONNX file, with fixed shapes and with its constants folded.",
		Example: `  lodestar convert model.pt2 model.onnx
  lodestar convert checkpoint.pt model.onnx --layers 256,relu,10`,
		Args: arguments(2, 2),
		RunE: f.run,
	}
	cmd.Flags().BoolVar(&f.json, "json", false, "print one JSON object in place of the text")
	addModelFlags(cmd, &f.read)
	return cmd
}

func (f *convertFlags) run(cmd *cobra.Command, args []string) error {
	source, target := args[0], args[1]
	if err := checkModelOutput(target, source); err != nil {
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
	if f.json {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(summary)
	}
	cmd.PrintErrf("Wrote %s: %s.\n", target, summary.Totals())
	return nil
}

// checkModelOutput refuses a path that is no place for an ONNX file, such as that of the original
// when a command's arguments are swapped.
func checkModelOutput(target string, inputs ...string) error {
	if extension := filepath.Ext(target); extension != "" && !strings.EqualFold(extension, ".onnx") {
		return fmt.Errorf("the output is ONNX, so name it *.onnx, not %s", target)
	}
	return job.CheckOutput(target, inputs...)
}
