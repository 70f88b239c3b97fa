package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// Arguments accepts from least to most arguments, and otherwise shows the command's usage line.
func Arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s; see %s --help", cmd.UseLine(), cmd.CommandPath())
		}
		return nil
	}
}

// Require refuses a command line that has none of the named flags.
func Require(cmd *cobra.Command, names ...string) {
	beforeRun(cmd, func() error {
		if len(given(cmd, names)) == 0 {
			return fmt.Errorf("give %s", spellFlags(names, "or"))
		}
		return nil
	})
}

// Exclude refuses a command line that has several of the named flags.
func Exclude(cmd *cobra.Command, names ...string) {
	beforeRun(cmd, func() error {
		if several := given(cmd, names); len(several) > 1 {
			return fmt.Errorf("%s do not go together", spellFlags(several, "and"))
		}
		return nil
	})
}

// given returns the names of those flags that the command line has, unless as an empty string.
func given(cmd *cobra.Command, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		f := cmd.Flag(name)
		return !f.Changed || f.Value.Type() == "string" && f.Value.String() == ""
	})
}

func spellFlags(names []string, conjunction string) string {
	flags := make([]string, len(names))
	for i, name := range names {
		flags[i] = "--" + name
	}
	return words.List(flags, conjunction)
}

// beforeRun adds a check of the flags, to follow the earlier ones.
func beforeRun(cmd *cobra.Command, check func() error) {
	earlier := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if earlier != nil {
			if err := earlier(cmd, args); err != nil {
				return err
			}
		}
		if err := check(); err != nil {
			return cmd.FlagErrorFunc()(cmd, err)
		}
		return nil
	}
}
