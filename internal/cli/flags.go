package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/fileio"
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
	earlier := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case !slices.ContainsFunc(names, func(name string) bool { return cmd.Flags().Changed(name) && cmd.Flag(name).Value.String() != "" }):
			return fmt.Errorf("give --%s; see %s --help", strings.Join(names, " or --"), cmd.CommandPath())
		case earlier != nil:
			return earlier(cmd, args)
		}
		return nil
	}
}

// AcceptAliases makes other spellings stand for a command's flags.
func AcceptAliases(cmd *cobra.Command, aliases map[string]string) {
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(aliases[name], name))
	})
}

// CheckOutputs refuses a file that one of the flags names, if it cannot be written, is one of the
// inputs, or is named twice.
func CheckOutputs(cmd *cobra.Command, inputs []string, flags ...string) error {
	var earlier []*pflag.Flag
	for _, name := range flags {
		f := cmd.Flag(name)
		if f.Value.String() == "" {
			continue
		}
		if err := fileio.CheckOutput(f.Value.String(), inputs...); err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
		for _, other := range earlier {
			if fileio.Same(other.Value.String(), f.Value.String()) {
				return fmt.Errorf("--%s and --%s name one file, %s; give each its own", other.Name, name, f.Value)
			}
		}
		earlier = append(earlier, f)
	}
	return nil
}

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

// AddSecondsFlag registers a flag that takes a decimal number of seconds.
func AddSecondsFlag(cmd *cobra.Command, d *time.Duration, name, usage string) {
	cmd.Flags().Var((*seconds)(d), name, usage)
}

// AddChoiceFlag registers a flag that takes one of some words, which its usage should list.
func AddChoiceFlag[S ~string](cmd *cobra.Command, to *S, name, usage string, choices ...S) {
	c := &choice{get: func() string { return string(*to) }, set: func(word string) { *to = S(word) }}
	for _, word := range choices {
		c.words = append(c.words, string(word))
	}
	cmd.Flags().Var(c, name, usage)
}

// AddArithmeticFlag registers --arithmetic.
func AddArithmeticFlag(cmd *cobra.Command, o *lodestar.Options) {
	AddChoiceFlag(cmd, &o.Arithmetic, "arithmetic", "what unsat covers: real, or float32 execution as well (default: real, unless the query declares float32)",
		lodestar.ArithmeticReal, lodestar.ArithmeticFloat32)
}

// AddThreadsFlag registers --threads, to which [Main] holds the process.
func AddThreadsFlag(cmd *cobra.Command, n *int) {
	cmd.Flags().Var((*threads)(n), "threads", "cores to use (default: all)")
}

// AddLimitFlags registers --threads and --memory, to which [Main] holds the process.
func AddLimitFlags(cmd *cobra.Command, o *lodestar.Options) {
	o.Memory = lodestar.DefaultMemory
	AddThreadsFlag(cmd, &o.Threads)
	cmd.Flags().Var((*size)(&o.Memory), "memory", "memory to stay within, such as 512M or 8G")
}

func applyLimits(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		switch limit := f.Value.(type) {
		case *threads:
			if n := int(*limit); 0 < n && n < runtime.GOMAXPROCS(0) {
				runtime.GOMAXPROCS(n)
			}
		case *size:
			debug.SetMemoryLimit(int64(*limit))
		}
	})
}

// completeValues teaches shell completion the words that flags take, and that numbers are no files.
func completeValues(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			var words []string
			if c, ok := f.Value.(*choice); ok {
				words = c.words
			}
			if !strings.HasPrefix(f.Value.Type(), "string") {
				_ = cmd.RegisterFlagCompletionFunc(f.Name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // each flag once
			}
		})
	}
}
