package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The headings under which the help lists the flags that are not for every day, in order.
const (
	DataSection     = "Flags for data that does not describe itself:"
	modelSection    = "Flags for reading a model:"
	TuningSection   = "Flags for tuning:"
	ResearchSection = "Flags for research, which override the choice of method:"
)

const sectionKey = "section"

// Section lists under a heading the flags that a command gets from now until end is called.
func Section(cmd *cobra.Command, heading string) (end func()) {
	flags := cmd.Flags()
	flags.SortFlags = false
	earlier := 0
	flags.VisitAll(func(*pflag.Flag) { earlier++ })
	return func() {
		place := 0
		flags.VisitAll(func(f *pflag.Flag) {
			if place >= earlier {
				_ = flags.SetAnnotation(f.Name, sectionKey, []string{heading}) // the flag exists
			}
			place++
		})
	}
}

// inSections makes the help show a command's everyday flags first, and the others under their headings.
func inSections(root *cobra.Command) {
	plain := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		sections := map[string]*pflag.FlagSet{}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if word := placeholders[f.Value.Type()]; word != "" {
				f.Value = placeholder{f.Value, word}
			}
			for _, heading := range f.Annotations[sectionKey] {
				if sections[heading] == nil {
					sections[heading] = &pflag.FlagSet{}
				}
				sections[heading].AddFlag(new(*f))
				f.Hidden = true
			}
		})
		err := plain(cmd)
		for _, heading := range []string{DataSection, modelSection, TuningSection, ResearchSection} {
			if flags := sections[heading]; flags != nil && err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStderr(), "\n%s\n%s", heading, flags.FlagUsages())
			}
		}
		return err
	})
}

// placeholders has the word that the help shows in place of each of Go's types.
var placeholders = map[string]string{"int": "n", "uint64": "n", "float64": "number"}

type placeholder struct {
	pflag.Value
	word string
}

func (p placeholder) Type() string { return p.word }
