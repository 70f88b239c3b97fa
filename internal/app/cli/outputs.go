package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// output is a flag's value: the path of a file to write.
type output struct {
	pflag.Value
	kind kind.Kind
}

// Writes tells [CheckOutputs] what kind of file a flag names.
func Writes(cmd *cobra.Command, name string, k kind.Kind) {
	f := cmd.Flags().Lookup(name)
	f.Value = output{f.Value, k}
}

// CheckOutputs refuses a file that one of the flags names, if it cannot be written, is one of the
// inputs, is named twice, or is of another kind than the flag [Writes].
func CheckOutputs(cmd *cobra.Command, inputs []string, flags ...string) error {
	if features := cmd.Flag("features"); features != nil && features.Changed {
		inputs = append(slices.Clip(inputs), features.Value.String())
	}
	var earlier []*pflag.Flag
	for _, name := range flags {
		f := cmd.Flag(name)
		path := f.Value.String()
		if path == "" {
			continue
		}
		err := fileio.CheckOutput(path, inputs...)
		if o, ok := f.Value.(output); ok && err == nil {
			err = o.kind.Check(path)
		}
		if err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
		for _, other := range earlier {
			if fileio.Same(other.Value.String(), path) {
				return fmt.Errorf("--%s and --%s name one file, %s; give each its own", other.Name, name, path)
			}
		}
		earlier = append(earlier, f)
	}
	return nil
}
