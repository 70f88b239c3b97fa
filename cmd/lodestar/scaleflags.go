package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/train"
)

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
	*f = fraction(a / b)
	if errA != nil || errB != nil || !roundoff.Finite(a/b) {
		return errors.New("give a number, such as 0.1 or 2/255")
	}
	return nil
}
