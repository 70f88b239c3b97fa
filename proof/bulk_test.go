package proof

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// windowedNet has convolutions with padding, strides and groups, a skip connection and a pool.
func windowedNet(rng *rand.Rand) *net {
	b := network.NewBuilder(network.Float64)
	convolve := func(v network.Value, stride, groups int) network.Value {
		return b.Add(network.Conv{
			Weight: fixture.Normal(rng, network.Float64, 0.5, 2, 2/groups, 2, 3),
			Bias:   fixture.Normal(rng, network.Float64, 0.5, 2), Groups: groups,
			Window: network.Window{Kernel: []int{2, 3}, Strides: []int{stride, 1}, Pads: []int{1, 1, 0, 1}},
		}, v)
	}
	v := b.Add(network.ReLU, convolve(b.Input("x", network.Shape{1, 2, 6, 4}), 2, 1))
	v = b.Add(network.ReLU, b.Add(network.Add, v, convolve(b.Add(network.ReLU, convolve(v, 1, 2)), 1, 1)))
	v = b.Add(network.AveragePool{Window: network.Window{Kernel: []int{3, 3}}}, v)
	return newNet(fixture.Must(graph.Lower(graph.Source{Network: fixture.Must(b.Network(v))})), nil)
}

// sheetOver returns a sheet on a random box with sides of a given length, and a corner of that.
func sheetOver(rng *rand.Rand, n *net, side float64) (s *sheet, corner []float64) {
	p := &problem.Problem{Graph: new(graph.Graph)}
	for _, l := range n.layers {
		p.Graph.Nodes = append(p.Graph.Nodes, *l.node)
	}
	s = &sheet{scope: &scope{task: &task{Problem: p, net: n}, allowed: newAllowance(n)}}
	s.bounds = slices.Repeat([]interval{everything}, n.size)
	for i := range n.layers[0].size {
		x := rng.NormFloat64()
		s.Lo, s.bounds[i] = append(s.Lo, x), interval{x, x + side}
		corner = append(corner, x+side*float64(rng.IntN(2)))
	}
	return s, corner
}

// someOf marks about half of the neurons of l, and some of them twice.
func someOf(rng *rand.Rand, l *layer) (marks []certificate.Mark) {
	for range l.size {
		marks = append(marks, certificate.Mark{Index: l.start + rng.IntN(l.size), Set: rng.IntN(2) == 0})
	}
	return marks
}

// bulkSteps returns, for each way of bounding, steps that go through a net with random choices.
func bulkSteps(rng *rand.Rand, n *net) map[string][]certificate.Step {
	var spans, zonotope, passes []certificate.Step
	var relus, twins []certificate.Mark
	for k := range n.layers {
		l := &n.layers[k]
		lift := certificate.Step{Kind: certificate.Lift, Other: k, Marks: someOf(rng, l)}
		switch {
		case k == 0:
			zonotope = append(zonotope, lift)
			continue
		case k == len(n.layers)-1:
			zonotope = append(zonotope, certificate.Step{Kind: certificate.Carry, Other: k})
		case rng.IntN(3) > 0:
			zonotope = append(zonotope, certificate.Step{Kind: certificate.Carry, Other: k}, lift)
		}
		if span := (certificate.Step{Kind: certificate.Span, Other: k}); l.relu || k == len(n.layers)-1 {
			spans = append(spans, span)
			passes = append(passes, span, certificate.Step{Kind: certificate.Narrow, Marks: someOf(rng, l)})
		}
		for j := l.start; j < l.start+l.size && l.relu; j++ {
			if len(relus) > 0 && rng.IntN(3) == 0 {
				twins = append(twins, certificate.Mark{Index: j}, relus[rng.IntN(len(relus))])
			}
			relus = append(relus, certificate.Mark{Index: j, Set: rng.IntN(2) == 0})
		}
	}
	thin := append([]certificate.Step{{Kind: certificate.Thin, Marks: twins}}, passes...)
	return map[string][]certificate.Step{"spans": spans, "zonotope": zonotope, "passes": passes, "false twins": thin}
}

func TestBulkStepsEncloseExactValues(t *testing.T) {
	rng := rand.New(rand.NewPCG(11, 12))
	for trial := range 48 {
		n := cancellingNet(rng, trial%2*30)
		if trial%8 >= 6 {
			n = windowedNet(rng)
		}
		n.layers[1].radius = float64(trial%5/4) * 1e-9
		n.layers[1].relative += n.layers[1].radius
		start, corner := sheetOver(rng, n, []float64{0, 1e-13, 0.5}[trial%3])
		start.moving = trial % 4 / 2 * maxVariables // which rules out the fold
		z := exactZ(rng, n, corner)
		for name, steps := range bulkSteps(rng, n) {
			s := &sheet{scope: &scope{task: start.task, allowed: newAllowance(n)}, bounds: slices.Clone(start.bounds)}
			c := &checker{passes: make([]*pass, 2), widePasses: make([]widePass, 2), carriers: make([]carrier, 2)}
			for _, step := range steps {
				if err := c.bulk(t.Context(), s, &step); err != nil {
					t.Fatalf("trial %d, %s: %v", trial, name, err)
				}
			}
			for j, b := range s.bounds {
				if b == everything && j < n.layers[len(n.layers)-1].start {
					continue
				}
				if !(b.hi-b.lo < math.Inf(1)) || rat(b.lo).Cmp(z[j]) > 0 || rat(b.hi).Cmp(z[j]) < 0 {
					t.Fatalf("trial %d, %s: neuron %d is %s, and has the bounds %v", trial, name, j, z[j].FloatString(20), b)
				}
			}
			if held := c.cells.Load(); held != 0 {
				t.Errorf("trial %d, %s: %d cells are still counted", trial, name, held)
			}
		}
	}
}

func TestWidePassesMatchSingleOnes(t *testing.T) {
	rng := rand.New(rand.NewPCG(13, 14))
	n := windowedNet(rng)
	s, _ := sheetOver(rng, n, 0.5)
	single, wide := newPass(n), new(widePass)
	for k := 1; k < len(n.layers); k++ {
		fixture.Must(0, s.span(k))
		var works []*work
		for _, m := range someOf(rng, &n.layers[k])[:min(lanes-k%2, n.layers[k].size)] {
			w := new(work)
			w.Kind, w.Subject = certificate.Bound, certificate.Subject{Side: certificate.Side(1 + rng.IntN(2)), Index: m.Index}
			for j := 0; j < n.layers[k].start; j += 1 + rng.IntN(4) {
				w.Multipliers = append(w.Multipliers, certificate.Multiplier{Neuron: j, Use: certificate.Slope, Value: rng.Float64()})
			}
			fixture.Must(0, w.admit(s))
			works = append(works, w)
		}
		wide.bound(works)
		single.bounds, single.allowed = s.bounds, s.allowed
		for _, w := range works {
			if want := single.bound(&w.Step, w.objective, nil); !(math.Abs(w.result-want) < 1e-9) {
				t.Errorf("%v has the bound %v in a lane, and %v alone", w.Subject, w.result, want)
			}
		}
	}
}

func TestZonotopesKeepWithinTheirMemory(t *testing.T) {
	rng := rand.New(rand.NewPCG(15, 16))
	s, _ := sheetOver(rng, windowedNet(rng), 0.5)
	var cells atomic.Int64
	cells.Store(maxCells - 4*lanes)
	s.Hi = slices.Repeat([]float64{math.MaxFloat64}, len(s.Lo))
	if err := s.sieve(t.Context(), make([]carrier, 1), &cells); err != errCells {
		t.Errorf("error %v", err)
	}
}
