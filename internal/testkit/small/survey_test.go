//go:build unix

package small

import (
	"context"
	"flag"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
)

var (
	questions = flag.Int("questions", 56, "how many to ask: two for each network")
	seed      = flag.Uint64("seed", 1, "of the networks")
	singles   = flag.Bool("singles", false, "also time each single method")
	highs     = flag.Int("highs", 0, "give HiGHS every n-th piecewise-linear network; needs LODESTAR_PYTHON")
	optima    = flag.String("optima", "", "a file that keeps the seed's optima from one run to the next")
	only      = flag.String("only", "", "the numbers of the networks to ask about, with commas; empty for all")
	each      = flag.Bool("each", false, "print a line for each question")
)

const (
	limit      = time.Second // of CPU, for a question
	offset     = 0.01        // of a threshold from the optimum, as a share of that
	leastScale = 0.1         // stands in for an optimum that is nearer to zero
)

// singleMethods are those that the default chooses among.
var singleMethods = []lodestar.Search{
	{Method: lodestar.MethodInputs}, {Bound: lodestar.BoundLP}, {Bound: lodestar.BoundDual},
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// An answer is a result, with the CPU time from the network in memory to the verdict.
type answer struct {
	lodestar.Result
	time time.Duration
}

func (a answer) decided() bool { return a.Verdict == lodestar.Sat || a.Verdict == lodestar.Unsat }

// ask runs one thread for up to so much CPU time. An answer with no verdict is charged all of it.
func ask(p Problem, threshold float64, o lodestar.Options, limit time.Duration) answer {
	q := p.Reaches(threshold)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	start := cpuTime()
	go func() {
		for left := limit; left > 0; left = limit - (cpuTime() - start) {
			select {
			case <-time.After(left):
			case <-ctx.Done():
				return
			}
		}
		cancel()
	}()
	o.Threads = 1
	a := answer{Result: fixture.Must(lodestar.Verify(ctx, p.Net, q, o))}
	a.time = cpuTime() - start
	if a.time > limit {
		a.Verdict = lodestar.TimedOut
	}
	if !a.decided() {
		a.time = limit
	}
	return a
}

// scale returns what shares of an optimum are measured against.
func scale(optimum float64) float64 { return max(math.Abs(optimum), leastScale) }

// thresholds returns the one that can be reached, and the one that cannot.
func thresholds(optimum float64) [2]float64 {
	return [2]float64{optimum - offset*scale(optimum), optimum + offset*scale(optimum)}
}

// A total sums the answers to some questions.
type total struct {
	asked, decided, float32 int
	own, best               time.Duration // of the default, and of the best single method for each question
	hopeless                time.Duration // the part of each that went on questions which no method decides
}

func (s *total) add(own answer, best time.Duration) {
	s.asked++
	if own.decided() {
		s.decided++
	}
	if own.Verdict == lodestar.Unsat && own.Arithmetic == lodestar.ArithmeticFloat32 {
		s.float32++
	}
	s.own += own.time
	s.best += best
	if !own.decided() && best == limit {
		s.hopeless += limit
	}
}

func (s *total) String() string {
	text := fmt.Sprintf("%d of %d decided, %d proofs for float32, %.3f s", s.decided, s.asked, s.float32, s.own.Seconds())
	if *singles {
		text += fmt.Sprintf("; best single method %.3f s (x%.2f, or x%.2f where any decides)",
			s.best.Seconds(), float64(s.own)/float64(s.best), float64(s.own-s.hopeless)/float64(s.best-s.hopeless))
	}
	return text
}

// bestSingle returns the least time in which a single method decides a question. Each is stopped at the best so far.
func bestSingle(t *testing.T, p Problem, threshold float64, own answer, line *strings.Builder) time.Duration {
	best := limit
	if own.decided() {
		best = min(4*own.time+10*time.Millisecond, limit)
	}
	for {
		within := best
		for _, search := range singleMethods {
			if search.Bound == lodestar.BoundLP && p.Family == "smooth" {
				continue
			}
			a := ask(p, threshold, lodestar.Options{Search: search}, best)
			if a.decided() && own.decided() && a.Verdict != own.Verdict {
				t.Errorf("%+v says %v, and the default %v", search, a.Verdict, own.Verdict)
			}
			fmt.Fprintf(line, " | %s%s %v %.2f ms %d", search.Method, search.Bound, a.Verdict, 1e3*a.time.Seconds(), a.Nodes)
			best = min(best, a.time)
		}
		if best < within || best == limit {
			return best
		}
		best = limit
	}
}

// TestSurvey asks of each network whether its output can come within 1% of its optimum, and whether it can pass that
// by 1%. docs/performance.md has the command for the whole benchmark.
func TestSurvey(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	problems := make([]Problem, *questions/2)
	for i := range problems {
		problems[i] = Draw(*seed, i)
	}
	known := findOptima(t, problems)
	totals := map[string]*total{"all": {}}
	times := make([]time.Duration, len(problems))
	for i, p := range problems {
		if *only != "" && !slices.Contains(strings.Split(*only, ","), strconv.Itoa(i)) {
			continue
		}
		if totals[p.Family] == nil {
			totals[p.Family] = new(total)
		}
		for side, threshold := range thresholds(known[i].Value) {
			own := ask(p, threshold, lodestar.Options{}, limit)
			wrong := side == 0 && own.Verdict == lodestar.Unsat || side == 1 && own.Verdict == lodestar.Sat && known[i].Proved
			if wrong {
				t.Errorf("network %d is %v at %v, with an optimum of %v", i, own.Verdict, threshold, known[i].Value)
			}
			if side == 1 && own.Verdict == lodestar.Sat {
				t.Logf("network %d passes the highest output that was found for it", i)
			}
			var line strings.Builder
			var best time.Duration
			if *singles {
				best = bestSingle(t, p, threshold, own, &line)
			}
			if *each || !own.decided() {
				t.Logf("%d %s, %d inputs: %v %.2f ms %d%s",
					i, p.Family, len(p.Lo), own.Verdict, 1e3*own.time.Seconds(), own.Nodes, &line)
			}
			totals["all"].add(own, best)
			totals[p.Family].add(own, best)
			times[i] += own.time
		}
	}
	for _, family := range families {
		if totals[family.name] != nil {
			t.Logf("%-7s %v", family.name, totals[family.name])
		}
	}
	t.Logf("%-7s %v", "all", totals["all"])
	if all := totals["all"]; all.decided < all.asked*95/100 {
		t.Errorf("only %d of %d were decided", all.decided, all.asked)
	}
	if *highs > 0 {
		compareWithHiGHS(t, problems, known, times)
	}
}
