package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/train"
)

// showProgress prints a line for each epoch of an activity, above a progress bar.
func (f *trainingFlags) showProgress(cmd *cobra.Command, activity string, p train.Progress) {
	if !p.Finished {
		status.count("batches", p.Batch, p.Batches)
		return
	}
	describe := func(s train.Score) string {
		if f.opts.Epsilon > 0 && p.Loss == train.CrossEntropy {
			return fmt.Sprintf("%s, robust %.2f%%", describeScore(s, p.Loss), 100*s.RobustAccuracy)
		}
		return describeScore(s, p.Loss)
	}
	status.say("")
	e := p.Epoch
	line := fmt.Sprintf("%s epoch %*d/%d  %s", activity, len(fmt.Sprint(p.Epochs)), e.Number, p.Epochs,
		describe(e.Training))
	if e.Validation.Samples > 0 {
		line += "  validation " + describe(e.Validation)
	}
	cmd.PrintErrf("%s  rate %.2g  %.2f s\n", strings.TrimSpace(line), e.Rate, e.Seconds)
}

// describeScore puts a score in a few words.
func describeScore(s train.Score, loss train.Loss) string {
	if loss != train.CrossEntropy {
		return fmt.Sprintf("%s %.4g", loss, s.Loss)
	}
	return fmt.Sprintf("loss %.4f, accuracy %.2f%%", s.Loss, 100*s.Accuracy)
}
