package cli

import (
	"cmp"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lodestar-verifier/lodestar"
)

// AcceptAliases makes other spellings stand for a command's flags.
func AcceptAliases(cmd *cobra.Command, aliases map[string]string) {
	earlier := cmd.Flags().GetNormalizeFunc()
	cmd.Flags().SetNormalizeFunc(func(flags *pflag.FlagSet, name string) pflag.NormalizedName {
		return earlier(flags, cmp.Or(aliases[name], name))
	})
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
	AddChoiceFlag(cmd, &o.Arithmetic, "arithmetic",
		"what unsat must cover: real, or the model as it runs in float32 or float64 (default: the most that "+
			"can be proved)",
		lodestar.ArithmeticReal, lodestar.ArithmeticFloat32, lodestar.ArithmeticFloat64)
}

// AddThreadsFlag registers --threads, to which [Main] holds the process.
func AddThreadsFlag(cmd *cobra.Command, n *int) {
	cmd.Flags().Var((*threads)(n), "threads", "cores to use (default: all)")
}

// AddLimitFlags registers --threads and --memory, to which [Main] holds the process.
func AddLimitFlags(cmd *cobra.Command, o *lodestar.Options) {
	AddThreadsFlag(cmd, &o.Threads)
	AddMemoryFlag(cmd, &o.Memory)
}

func holdThreads(cmd *cobra.Command) {
	if f := cmd.Flag("threads"); f != nil && f.Changed {
		if n := int(*f.Value.(*threads)); 0 < n && n < runtime.GOMAXPROCS(0) {
			runtime.GOMAXPROCS(n)
		}
	}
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
				_ = cmd.RegisterFlagCompletionFunc(f.Name,
					cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // each flag once
			}
		})
	}
}
