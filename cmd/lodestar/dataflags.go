package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
	"github.com/lodestar-verifier/lodestar/train"
)

// dataFlags are the flags of every command that reads a labelled data set.
type dataFlags struct {
	path string
	opts dataset.Options
}

func (f *dataFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "data", "",
		"the data set: a `path` to IDX, CIFAR, CSV or NumPy files, or to folders of images")
	cmd.Flags().StringSliceVar(&f.opts.Classes, "classes", nil,
		"the `names` of the classes, in the order of the model's outputs (default: those that it was trained with, "+
			"or else alphabetical)")
	addTableFlags(cmd, &f.opts)
}

// match lines the parts of the data up with a trained model, and tells what was chosen. It refuses to
// guess the outputs from names when some may be missing. Any part may be nil.
func (f *dataFlags) match(cmd *cobra.Command, net *network.Network, parts ...*dataset.Set) error {
	known := net.Names
	if f.opts.Classes != nil {
		known.Classes = f.opts.Classes
	}
	for _, data := range parts {
		if data == nil {
			continue
		}
		if err := data.Match(known); err != nil {
			return fmt.Errorf("%s: %w", f.path, err)
		}
		if n := len(data.Names().Classes); known.Classes == nil && 0 < n && n < net.Outputs() {
			return fmt.Errorf("%s names %d classes, but the model has %d outputs; list the model's classes in order "+
				"with --classes", f.path, n, net.Outputs())
		}
	}
	if parts[0] != nil {
		f.announce(cmd, parts[0])
	}
	return nil
}

// checkNotData refuses to replace a file in the data set's folder, since any table there may be a part of it.
func (f *dataFlags) checkNotData(output string) error {
	resolve := func(path string) string {
		path, _ = filepath.Abs(path)
		path, _ = filepath.EvalSymlinks(path) // empty if there is no such file
		return path
	}
	if within, err := filepath.Rel(resolve(f.path), resolve(output)); err == nil && filepath.IsLocal(within) {
		return fmt.Errorf("writing %s would destroy a file of the data set %s; name another file", output, f.path)
	}
	return nil
}

// announce tells what the files left to be chosen: a table's target, and the numbers of named classes.
func (f *dataFlags) announce(cmd *cobra.Command, data *dataset.Set) {
	if f.opts.Target == "" && len(data.TargetPlaces) == 1 {
		column := strconv.Itoa(data.TargetPlaces[0])
		if data.TargetColumns != nil {
			column += fmt.Sprintf(" (%.40q)", data.TargetColumns[0])
		}
		cmd.PrintErrf("The target is column %s; --target names another.\n", column)
	}
	if f.opts.Classes == nil && data.Classes != nil && data.Targets == nil {
		const shown = 20
		more := ""
		if len(data.Classes) > shown {
			more = fmt.Sprintf(" and %d more", len(data.Classes)-shown)
		}
		cmd.PrintErrf("The classes, from output 0, are %.40q%s; --classes gives another order.\n",
			data.Classes[:min(len(data.Classes), shown)], more)
	}
}

// announceThreshold tells how the one output of a binary classifier is read.
func announceThreshold(cmd *cobra.Command, net *network.Network) {
	if threshold, isBinary := net.Threshold(); isBinary {
		cmd.PrintErrf("The model has one output: above %v its class is 1, and below that 0.\n", threshold)
	}
}

// checkEpsilon refuses an epsilon that was surely meant in grey levels.
func checkEpsilon(epsilon float64, norm property.Norm, data *dataset.Set) error {
	if data != nil && data.Image && norm == property.LInf && epsilon > 1 {
		return fmt.Errorf("pixels lie in [0, 1], so --eps %v covers every image; for that many grey levels "+
			"write %[1]v/255", epsilon)
	}
	return nil
}

// loadScaled reads a model, puts a scale before it, and reads the test part of a data set.
func loadScaled(
	cmd *cobra.Command, model string, read format.ModelOptions, scale train.Scale, from dataFlags,
) (*network.Network, *dataset.Set, error) {
	net, _, err := format.ReadModelContext(cmd.Context(), model, read)
	if err != nil {
		return nil, nil, err
	}
	return withData(cmd, net, scale, from)
}

// withData normalises a model, and reads its test data.
func withData(
	cmd *cobra.Command, net *network.Network, scale train.Scale, from dataFlags,
) (*network.Network, *dataset.Set, error) {
	net, err := train.Normalize(net, scale)
	if err != nil {
		return nil, nil, err
	}
	from.opts.Model = net
	var data *dataset.Set
	err = run.Within(cmd.Context(), func() (err error) {
		data, err = dataset.ReadTest(from.path, from.opts)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return net, data, from.match(cmd, net, data)
}

// addTableFlags registers the flags that tell how to read a data set's tables and arrays.
func addTableFlags(cmd *cobra.Command, opts *dataset.Options) {
	flags := cmd.Flags()
	flags.StringVar(&opts.Target, "target", "",
		"a table's target `columns`, by name or number from 1 (default: label, class, target or the last)")
	flags.StringVar(&opts.Ignore, "ignore", "", "a table's `columns` to leave out")
	defer cli.Section(cmd, cli.DataSection)()
	flags.Func("decimal", "a table's decimal `mark`, where its numbers do not show it", func(text string) error {
		if text != "." && text != "," {
			return errors.New("give . or ,")
		}
		opts.Decimal = text[0]
		return nil
	})
	cli.AddChoiceFlag(cmd, &opts.Header, "header",
		"yes or no: whether a table's first row is a header, where it holds numbers such as 0,1,2",
		dataset.WithHeader, dataset.NoHeader)
	cli.AddChoiceFlag(cmd, &opts.Pixels, "pixels",
		"255 or 1 if a table or an array holds pixels up to that number, or none (default: as in the model's training)",
		dataset.BytePixels, dataset.UnitPixels, dataset.NoPixels)
	flags.Func("shape", "the `shape` of one sample as stored, such as 32,32,3", func(text string) (err error) {
		opts.Shape, err = cli.ParseShape(text)
		return err
	})
}

func addLossFlag(cmd *cobra.Command, loss *train.Loss) {
	cli.AddChoiceFlag(cmd, loss, "loss", "cross-entropy, mse or mae (default: cross-entropy for classes, else mse)",
		train.CrossEntropy, train.SquaredError, train.AbsoluteError)
}
