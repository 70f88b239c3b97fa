package lodestar

import (
	"sync"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/solve"
)

// Progress is the state of a verification at one moment. It is for showing, and proves nothing.
type Progress struct {
	Elapsed time.Duration // since solving began
	Nodes   int64         // subproblems bounded
	// Proved is the share of the region that is ruled out, from 0 to 1, if each split halves a
	// subproblem. Of several trees on one box, it is that of the one that has come furthest.
	Proved float64
	// Margin is the least bound of what is still open in the boxes begun so far, as in [Result].
	Margin float64
	// Trees counts those begun for one box. The default method grows several by turns, and may
	// drop one for another on tighter bounds.
	Trees     int
	Searching bool // a tree is growing; otherwise bounds are being tightened
}

// A Trace records how branch and bound went. Its size does not depend on that of the search.
type Trace struct {
	Samples []Progress // in order, at least 2% apart in time, and then the end
	// Tree has the top levels of the tree that decided, or else of the largest, parents first.
	// Of several boxes it is for the one with
	// the counterexample, or else with the most nodes.
	Tree []TraceNode
}

// A TraceNode is a subproblem that its own bound did not close.
type TraceNode struct {
	Parent, Depth       int // Parent is a place in Trace.Tree, or -1
	Bound, Potentiality float64
	Size, Open          int64 // nodes in its subtree, and those that were left to split
	OnPath              bool  // to where the search was when it found the counterexample
}

// progressInterval is the time between calls of Options.Progress.
const progressInterval = 100 * time.Millisecond

// observe gives c a monitor if the options ask for one. Calling stop ends the calls of Progress, and
// returns any trace.
func (o *Options) observe(c *solve.Config, boxes int) (stop func() *Trace) {
	if o.Progress == nil && !o.Trace {
		return func() *Trace { return nil }
	}
	monitor, done := solve.NewMonitor(boxes, o.Trace), make(chan struct{})
	c.Monitor = monitor
	var calls sync.WaitGroup
	if o.Progress != nil {
		calls.Go(func() {
			for tick := time.Tick(progressInterval); ; {
				select {
				case <-tick:
					o.Progress(Progress(monitor.Now()))
				case <-done:
					return
				}
			}
		})
	}
	return func() *Trace {
		close(done)
		calls.Wait()
		if !o.Trace {
			return nil
		}
		return traceOf(monitor)
	}
}

func traceOf(monitor *solve.Monitor) *Trace {
	trace := new(Trace)
	samples, tree := monitor.Trace()
	for _, s := range samples {
		trace.Samples = append(trace.Samples, Progress(s))
	}
	for _, n := range tree {
		trace.Tree = append(trace.Tree, TraceNode(n))
	}
	return trace
}
