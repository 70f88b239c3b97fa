package main

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/train"
)

// dataFlags are the flags of every command that reads a labelled data set.
type dataFlags struct {
	path string
	opts dataset.Options
}

func (f *dataFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "data", "", "the data set: a `path` to IDX, CIFAR, CSV or NumPy files, or to folders of images")
	cmd.Flags().StringSliceVar(&f.opts.Classes, "classes", nil, "the `names` of the classes, in the order of the model's outputs (default: those that it was trained with, or else alphabetical)")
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
			return fmt.Errorf("%s names %d classes, but the model has %d outputs; list the model's classes in order with --classes", f.path, n, net.Outputs())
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
		cmd.PrintErrf("The classes, from output 0, are %.40q%s; --classes gives another order.\n", data.Classes[:min(len(data.Classes), shown)], more)
	}
}

// addScaleFlags registers --mean and --std.
func addScaleFlags(cmd *cobra.Command, s *train.Scale) {
	numbers := func(list *[]float64) func(string) error {
		return func(text string) error {
			for field := range strings.SplitSeq(text, ",") {
				var x fraction
				if err := x.Set(field); err != nil {
					return err
				}
				*list = append(*list, float64(x))
			}
			return nil
		}
	}
	cmd.Flags().Func("mean", "subtract these `numbers` from the input: one, or one for each channel", numbers(&s.Mean))
	cmd.Flags().Func("std", "then divide it by these `numbers`", numbers(&s.Std))
}

// fraction is a flag's value: a decimal, or a quotient such as 2/255.
type fraction float64

func (f *fraction) Type() string { return "number" }

func (f *fraction) String() string { return strconv.FormatFloat(float64(*f), 'g', -1, 64) }

func (f *fraction) Set(text string) error {
	above, below, divided := strings.Cut(text, "/")
	if !divided {
		below = "1"
	}
	a, errA := strconv.ParseFloat(strings.TrimSpace(above), 64)
	b, errB := strconv.ParseFloat(strings.TrimSpace(below), 64)
	if *f = fraction(a / b); errA != nil || errB != nil || !(math.Abs(a/b) <= math.MaxFloat64) {
		return errors.New("give a number, such as 0.1 or 2/255")
	}
	return nil
}

// checkEpsilon refuses an epsilon that was surely meant in grey levels.
func checkEpsilon(epsilon float64, data *dataset.Set) error {
	if data != nil && data.Image && epsilon > 1 {
		return fmt.Errorf("pixels lie in [0, 1], so --eps %v covers every image; for that many grey levels write %[1]v/255", epsilon)
	}
	return nil
}

// describeScore puts a score in a few words.
func describeScore(s train.Score, loss train.Loss) string {
	if loss != train.CrossEntropy {
		return fmt.Sprintf("%s %.4g", loss, s.Loss)
	}
	return fmt.Sprintf("loss %.4f, accuracy %.2f%%", s.Loss, 100*s.Accuracy)
}
