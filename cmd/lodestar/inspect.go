package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/inspect"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/property"
)

type inspectFlags struct {
	read         format.ModelOptions
	data         dataFlags
	draft, saved string
	printer      cli.Printer
}

func newInspectCommand() *cobra.Command {
	var f inspectFlags
	cmd := &cobra.Command{
		Use:   "inspect {[MODEL]... [PROPERTY] | [MODEL] --data PATH}",
		Short: "Describe a model's layers, say in words what a property asks, or draft a features file",
		Long: `Describe a model's layers, shapes and sizes, and say in words what a property asks.

Given both, it checks that they fit together. Everything that is unsupported is listed at once,
and the exit status is then 1.

With --data it describes the features of a data set: the range and the kind of each input.
--write-features saves those, or else the model's own, as a first draft for --features.`,
		Example: `  lodestar inspect model.onnx property.vnnlib
  lodestar inspect --data loans.csv --write-features features.csv`,
		Args: cli.Arguments(0, 16),
		RunE: f.run,
	}
	cmd.Flags().StringVar(&f.draft, "write-features", "", "save the features in a new CSV `file`")
	cmd.Flags().StringVar(&f.saved, "write-vnnlib", "",
		"save the property in a new `file`, with X_0 and Y_0 for names and with the features' region, for other verifiers")
	f.printer.Register(cmd)
	f.data.register(cmd)
	cli.AddMemoryFlag(cmd, nil)
	cli.AddModelFlags(cmd, &f.read)
	cli.Exclude(cmd, "write-vnnlib", "data")
	cli.Exclude(cmd, "write-vnnlib", "write-features")
	return cmd
}

func (f *inspectFlags) run(cmd *cobra.Command, paths []string) error {
	switch {
	case len(paths) == 0 && f.data.path == "":
		return cli.Arguments(1, 16)(cmd, paths)
	case f.data.path != "" || f.draft != "":
		return f.describeFeatures(cmd, paths)
	}
	if err := checkNew(f.saved); err != nil {
		return err
	}
	report, err := inspect.Files(cmd.Context(), paths, f.read)
	if err == nil {
		err = saveProperty(f.saved, func() (*property.Query, error) {
			if report.Query == nil {
				return nil, errors.New("--write-vnnlib saves a property; name one")
			}
			return report.Query, nil
		})
	}
	return errors.Join(err, f.printer.Print(cmd, report, report.Write))
}

func (f *inspectFlags) describeFeatures(cmd *cobra.Command, paths []string) error {
	if len(paths) > 1 {
		return errors.New("features are those of one model, or of a data set; give no other file")
	}
	if err := checkNew(f.draft); err != nil {
		return err
	}
	t, err := f.features(paths)
	if err != nil {
		return err
	}
	if f.draft != "" {
		if err := fileio.WriteFile(f.draft, dataset.EncodeFeatures(t)); err != nil {
			return err
		}
		defer cmd.PrintErrf("Wrote %s. Widen its ranges to all that is valid, and check the kinds.\n", f.draft)
	}
	return f.printer.Print(cmd, map[string]any{"features": t}, func(w io.Writer) error {
		_, err := io.WriteString(w, inspect.Features(t))
		return err
	})
}

// features returns those of the data, or else those of the model, which is the only path if there is one.
func (f *inspectFlags) features(paths []string) (t *feature.Table, err error) {
	f.data.opts.Features = f.read.Features
	for _, path := range paths {
		f.data.opts.Model, err = format.ReadModel(path, f.read)
		if err != nil {
			return nil, err
		}
	}
	net := f.data.opts.Model
	if f.data.path == "" {
		t = net.Features()
	} else {
		t, err = dataset.DraftFeatures(f.data.path, f.data.opts)
	}
	switch {
	case err != nil:
		return nil, err
	case t == nil:
		return nil, fmt.Errorf("%s carries no features; draft them from a data set with --data", paths[0])
	case net != nil:
		err = t.Fits(net.Inputs(), net.Outputs())
	}
	return t, err
}
