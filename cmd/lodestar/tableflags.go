package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/format/dataset"
)

// addTableFlags registers the flags that tell how to read a data set's tables and arrays.
func addTableFlags(cmd *cobra.Command, opts *dataset.Options) {
	flags := cmd.Flags()
	flags.StringVar(&opts.Target, "target", "", "a table's target `columns`, by name or number from 1 (default: label, class, target or the last)")
	flags.StringVar(&opts.Ignore, "ignore", "", "a table's `columns` to leave out")
	flags.Func("decimal", "a table's decimal `mark`, where its numbers do not show it", func(text string) error {
		if text != "." && text != "," {
			return errors.New("give . or ,")
		}
		opts.Decimal = text[0]
		return nil
	})
	flags.Func("shape", "the `shape` of one sample as stored, such as 32,32,3", func(text string) (err error) {
		opts.Shape, err = parseShape(text)
		return err
	})
}
