//go:build unix

package small

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
)

// An optimum is the highest output that was found.
type optimum struct {
	Value  float64
	Proved bool // to be within precision of the true one
}

const precision = offset / 10

// maximise asks for an output a little above the highest so far, until there is none.
// That is far quicker than HiGHS, which checks the result.
func maximise(p Problem) optimum {
	best := p.Net.Eval(make([]float64, len(p.Lo)))[0]
	for {
		a := ask(p, best+precision*scale(best), lodestar.Options{Arithmetic: lodestar.ArithmeticReal}, limit/4)
		if a.Verdict != lodestar.Sat {
			return optimum{best, a.Verdict == lodestar.Unsat}
		}
		best = a.Counterexample.Outputs[0]
	}
}

// findOptima returns that of each problem, from the file if it is there.
func findOptima(t *testing.T, problems []Problem) (known []optimum) {
	data, err := os.ReadFile(*optima)
	if err == nil {
		err = json.Unmarshal(data, &known)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	for i := len(known); i < len(problems); i++ {
		known = append(known, maximise(problems[i]))
	}
	if *optima != "" {
		if err := os.WriteFile(*optima, fixture.Must(json.Marshal(known)), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return known
}

// A program is a network of ReLUs as highs.py reads it: the nodes of its faithful graph, each a ReLU of an earlier
// one or a sum.
type program struct {
	Lo, Hi     []float64
	Nodes      []programNode
	Thresholds [2]float64
}

type programNode struct {
	Size    int
	ReLU    *int         `json:",omitempty"`
	Bias    []float64    `json:",omitempty"`
	Weights [][4]float64 `json:",omitempty"` // row, node, column, value
}

func programOf(p Problem, at optimum) program {
	g := fixture.Must(graph.Lower(graph.Source{Network: p.Net}))
	out := program{Lo: p.Lo, Hi: p.Hi, Thresholds: thresholds(at.Value)}
	for _, n := range g.Nodes[1:] {
		node := programNode{Size: n.Size, Bias: n.Bias}
		if n.Kind == graph.Function {
			node.ReLU = &n.Args[0]
		}
		for _, term := range n.Terms {
			for r := range term.Rows(n.Size) {
				for c, w := range r.Weights {
					node.Weights = append(node.Weights, [4]float64{float64(r.Index), float64(term.From), float64(r.Cols[c]), w})
				}
			}
		}
		out.Nodes = append(out.Nodes, node)
	}
	return out
}

// compareWithHiGHS checks some optima against those of HiGHS, and compares its time on the two questions with the
// default's.
func compareWithHiGHS(t *testing.T, problems []Problem, known []optimum, times []time.Duration) {
	var programs []program
	var numbers []int
	for i := 0; i < len(problems); i += *highs {
		if problems[i].Family != "smooth" {
			programs, numbers = append(programs, programOf(problems[i], known[i])), append(numbers, i)
		}
	}
	script := exec.CommandContext(t.Context(), fixture.Python(t), "testdata/highs.py")
	script.Stdin, script.Stderr = bytes.NewReader(fixture.Must(json.Marshal(programs))), os.Stderr
	var solved []struct{ Found, Bound, Seconds float64 }
	if err := json.Unmarshal(fixture.Must(script.Output()), &solved); err != nil {
		t.Fatal(err)
	}
	var own, theirs, farthest float64
	closed := 0
	for at, i := range numbers {
		s, value := solved[at], known[i].Value
		if room := 2 * precision * scale(value); value > s.Bound+room || known[i].Proved && value < s.Found-room {
			t.Errorf("network %d: the optimum is %v, but HiGHS has it in [%v, %v]", i, value, s.Found, s.Bound)
		}
		if s.Bound-s.Found < precision*scale(value) {
			closed++
			farthest = max(farthest, math.Abs(value-s.Found)/scale(value))
		}
		own += times[i].Seconds()
		theirs += s.Seconds
	}
	t.Logf("HiGHS solved %d of %d networks, with optima within %.3f%% of these", closed, len(numbers), 100*farthest)
	t.Logf("their questions took it %.2f s, and the default %.3f s (x%.1f)", theirs, own, theirs/own)
}
