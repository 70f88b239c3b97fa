package run

import (
	"fmt"
	"math"
	"strings"

	"github.com/lodestar-verifier/lodestar"
)

// undecided reports whether the search ran, and came to no verdict.
func (o *Outcome) undecided() bool {
	return (o.Verdict == lodestar.TimedOut || o.Verdict == lodestar.Unknown) && o.Nodes > 0
}

// margin returns the bound on what an undecided run left open, if it has one.
func (o *Outcome) margin() *float64 {
	if o.Verdict == lodestar.Sat || o.Verdict == lodestar.Unsat || math.IsInf(o.Margin, 0) || math.IsNaN(o.Margin) {
		return nil
	}
	return &o.Margin
}

// share returns the part of an undecided run that is proved, or nil for any other run.
func (o *Outcome) share() *float64 {
	if !o.undecided() {
		return nil
	}
	return &o.Proved
}

type jsonApproach struct {
	Margin float64   `json:"margin"`
	Inputs []float64 `json:"inputs"`
}

// state tells how far an undecided run came, and what could decide it. It starts with a space unless it is empty.
func (o *Outcome) state() string {
	var text strings.Builder
	if o.undecided() && o.Proved > 0 {
		// Rounding up would claim too much, and 100% a proof.
		fmt.Fprintf(&text, " The search has proved %.1f%% of the problem, if each split halves it.",
			min(math.Floor(1000*o.Proved), 999)/10)
	}
	margin := o.margin()
	if margin != nil {
		fmt.Fprintf(&text, " Over what is open, the margin is at least %.4g; a proof needs it above zero.", *margin)
	}
	if o.Nearest != nil {
		fmt.Fprintf(&text, " The best input found has a margin of %.4g.", o.Nearest.Margin)
	}
	switch {
	case o.Verdict != lodestar.TimedOut || o.Interrupted || o.early: // any other reason names its own remedy
	case margin != nil && *margin < 0:
		fmt.Fprintf(&text, " Allow more time, narrow the region, or relax the property by about %.2g.", -*margin)
	default:
		text.WriteString(" Allow more time, or narrow the region.")
	}
	return text.String()
}
