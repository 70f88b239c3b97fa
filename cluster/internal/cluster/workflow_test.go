package cluster

import (
	"errors"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/lodestar-verifier/lodestar"
)

// play runs the workflow, through all of its histories, on a binary tree of 31 parts that are named by
// their paths. The part "0110" ends with the given verdict, after failing some times, which must suspend it.
func play(t *testing.T, odd lodestar.Verdict, limit time.Duration, failures int) (a answer, histories int) {
	search := func(t task) (answer, error) {
		a := answer{Verdict: lodestar.Unsat, Tally: Tally{Nodes: 1, Spent: time.Second}}
		a.Arithmetic = lodestar.ArithmeticFloat32
		if t.Part == "01" {
			a.Arithmetic = lodestar.ArithmeticReal
		}
		if t.Part == "0110" && failures > 0 {
			failures--
			return answer{}, errors.New("the store is away")
		} else if t.Part == "0110" {
			a.Verdict = odd
		} else if len(t.Part) < 4 {
			a.Rest = []Hash{t.Part + "0", t.Part + "1"}
		}
		return a, nil
	}
	mustSuspend := failures > 0
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	for s := (state{Limit: limit, Width: 3, Span: 7, Open: []Hash{""}}); ; {
		env := suite.NewTestWorkflowEnvironment()
		env.SetTestTimeout(time.Minute)
		env.RegisterWorkflowWithOptions(verify, workflow.RegisterOptions{Name: workflowName})
		env.RegisterActivityWithOptions(search, activity.RegisterOptions{Name: activityName})
		env.ExecuteWorkflow(workflowName, s)
		histories++
		err := env.GetWorkflowResult(&a)
		next, continues := errors.AsType[*workflow.ContinueAsNewError](err)
		if s = (state{}); continues {
			err = converter.GetDefaultDataConverter().FromPayloads(next.Input, &s)
		} else if s, continues = suspendedIn(err); continues {
			err, mustSuspend = nil, false
		}
		if err != nil {
			t.Fatal(err)
		} else if !continues {
			if mustSuspend {
				t.Error("the workflow was never suspended")
			}
			return a, histories
		}
	}
}

func TestUnsatNeedsEveryPart(t *testing.T) {
	for _, want := range []lodestar.Verdict{lodestar.Unsat, lodestar.Unknown, lodestar.Sat, lodestar.TimedOut} {
		all := want == lodestar.Unsat || want == lodestar.Unknown
		a, histories := play(t, want, 0, 0)
		// Parts run side by side, so now and then the one that should cut the rest short ends last.
		for try := 0; !all && a.Verdict == want && a.Nodes == 31 && try < 5; try++ {
			a, histories = play(t, want, 0, 0)
		}
		if a.Verdict != want {
			t.Errorf("one part is %v, and the whole %v", want, a.Verdict)
		}
		if all != (a.Nodes == 31) || all && histories != 5 {
			t.Errorf("%v after %d parts in %d histories", want, a.Nodes, histories)
		}
	}
	if a, _ := play(t, lodestar.Unsat, 10*time.Second, 0); a.Verdict != lodestar.TimedOut || a.Slices != 10 {
		t.Errorf("with a limit: %v after %d slices", a.Verdict, a.Slices)
	}
}

func TestTheAnswerHasTheWeakestArithmeticOfItsSlices(t *testing.T) {
	for _, failures := range []int{0, 30} {
		if a, _ := play(t, lodestar.Unsat, 0, failures); a.Arithmetic != lodestar.ArithmeticReal {
			t.Errorf("after %d failures the answer claims %q", failures, a.Arithmetic)
		}
	}
}

func TestASuspendedQueryLosesNoPart(t *testing.T) {
	for _, want := range []lodestar.Verdict{lodestar.Unsat, lodestar.Unknown} {
		if a, histories := play(t, want, 0, 30); a.Verdict != want || a.Nodes != 31 {
			t.Errorf("%v after %d parts in %d histories, want %v", a.Verdict, a.Nodes, histories, want)
		}
	}
}

func TestStoreNoticesDamageAndMendsIt(t *testing.T) {
	s := Store(t.TempDir())
	h, err := s.put([]byte("weights"))
	if err := errors.Join(err, os.WriteFile(s.path(h), []byte("weighs"), 0o666)); err != nil {
		t.Fatal(err)
	}
	if _, err := s.get(h); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("a damaged file gives %v", err)
	}
	s.put([]byte("weights"))
	if data, err := s.get(h); err != nil || string(data) != "weights" {
		t.Errorf("a mended file gives %q, %v", data, err)
	}
	for _, outside := range []Hash{"../x", "..", "/x"} {
		if !strings.HasPrefix(s.path(outside), string(s)) {
			t.Errorf("%q leads to %s", outside, s.path(outside))
		}
	}
}

func TestQueueStaysShortAmongManyHardBoxes(t *testing.T) {
	const ranges, boxes, slicesOfTree = 500, 6, 6
	s := state{Width: 1}
	for range ranges {
		s.Open = append(s.Open, Hash(strings.Repeat("b", boxes)))
	}
	longest := 0
	for len(s.Open) > 0 {
		// A part has a letter for each box of a range, or for each slice that a tree still needs.
		part, a := s.take(0).Part, answer{Verdict: lodestar.Unsat}
		if part[0] == 'b' {
			a.Rest = []Hash{Hash(strings.Repeat("t", slicesOfTree))}
		}
		if len(part) > 1 {
			a.Rest = append(a.Rest, part[1:])
		}
		s.add(a)
		longest = max(longest, len(s.Open))
	}
	if longest > longestQueue+2 || s.Slices != ranges*boxes*(1+slicesOfTree) {
		t.Errorf("%d slices, with up to %d parts waiting", s.Slices, longest)
	}
}
