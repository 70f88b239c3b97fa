package solve

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve/option"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/proof"
	"github.com/lodestar-verifier/lodestar/property"
)

// chain returns a random network of the given widths, with one output.
func chain(f network.Op, widths ...int) *network.Network {
	rng := rand.New(rand.NewPCG(1, 2))
	var ops []network.Op
	for k, width := range append(widths[1:], 1) {
		deviation := math.Sqrt(2 / float64(widths[k]))
		ops = append(ops, network.Dense{Weight: fixture.Normal(rng, network.Float32, deviation, width, widths[k]), Bias: fixture.Normal(rng, network.Float32, 0.1, width)}, f)
	}
	return fixture.Chain(network.Float32, network.Shape{1, widths[0]}, ops[:len(ops)-1]...)
}

// reaches asks whether the output gets up to a level on [−1, 1]ⁿ, given as so many strips.
func reaches(net *network.Network, level float64, strips int) *problem.Set {
	var b property.Builder
	var boxes []property.Formula
	inputs := net.Layers[0].Shape.Size()
	for i := range strips {
		lo, hi := slices.Repeat([]float64{-1}, inputs), slices.Repeat([]float64{1}, inputs)
		lo[0], hi[0] = float64(2*i)/float64(strips)-1, float64(2*i+2)/float64(strips)-1
		boxes = append(boxes, b.Box(lo, hi))
	}
	q := fixture.Must(b.Build(property.Flat(inputs, 1), b.Or(boxes...), b.Bound(property.Y(0), property.AtLeast, property.Float(level))))
	return fixture.Must(problem.New(context.Background(), []*network.Network{net}, q))
}

// peak returns the highest output that attacks find.
func peak(net *network.Network) (level float64) {
	c := oneThread()
	c.Budget.Nodes = 200
	for level = net.Eval(make([]float64, net.Layers[0].Shape.Size()))[0]; ; {
		found := All(context.Background(), reaches(net, level+0.01, 1), c).Witness
		if found == nil {
			return level
		}
		level = found.Outputs[0]
	}
}

func oneThread() Config {
	c := Defaults()
	c.Threads = 1
	return c
}

func proved(r Result) bool { return r.Outcome == Refuted && r.Witness == nil && r.Doubt == nil }

// A spy is a fresh guide that counts what it is asked.
type spy struct {
	fresh
	budgets    []float64
	techniques []technique
	drops      int
}

func (g *spy) drop() { g.drops++ }

func (g *spy) plant(s *search, t tree) *tree {
	g.budgets, g.techniques = append(g.budgets, t.budget), append(g.techniques, t.technique)
	return g.fresh.plant(s, t)
}

func spyOn(t *testing.T, set *problem.Set, c Config) (*spy, Result) {
	g := new(spy)
	result, _ := newWorker(c, 0, 1).decide(t.Context(), box{Problem: set.At(0)}, nil, g)
	return g, result
}

func TestOnlyAClaimIsAProof(t *testing.T) {
	for _, other := range []Result{{}, {Outcome: Stopped}, stopped(ErrUndecided), {Outcome: Refuted, Doubt: ErrMemory}} {
		for _, r := range []Result{other, other.And(refuted(1)), refuted(1).And(other)} {
			if verdict, reason := r.Verdict(t.Context()); verdict != Unknown || reason == "" {
				t.Errorf("%+v gives the verdict %d, because %q", r, verdict, reason)
			}
		}
	}
	if verdict, _ := refuted(1).And(refuted(2)).Verdict(t.Context()); verdict != Unsat {
		t.Errorf("two proofs give the verdict %d", verdict)
	}
}

func TestStrategiesCanTakeTurns(t *testing.T) {
	net, c := chain(network.ReLU, 6, 14, 14), oneThread()
	c.Budget.FirstTree = 2
	p := reaches(net, peak(net)+0.02, 1).At(0)
	s := newWorker(c, 0, 1).newSearch(p, nil, fresh{})
	result, _ := s.conduct(t.Context(), func(ctx context.Context) Outcome {
		s.specialise(ctx)
		s.openCases(ctx)
		s.thenCases(ctx, s.tighten(ctx, crown.Schedule{}))
		paused := s.restarting(inputSplits)
		if paused.start(ctx) != Open || paused.resume(ctx, 0) != Open {
			t.Fatal("the problem is too easy")
		}
		if outcome := s.alternate(ctx, s.strengthening()); outcome != Refuted {
			t.Errorf("splitting neurons gives %d", outcome)
		}
		outcome := Open
		for outcome == Open {
			outcome = paused.resume(ctx, 16)
		}
		return outcome
	})
	if !proved(result) {
		t.Errorf("after another strategy has changed the region: %+v", result)
	}
}

func TestACertificateDoesNotChangeTheSearch(t *testing.T) {
	joints := 0
	for _, widths := range [][]int{{4, 20, 20}, {40, 8, 8}, {40, 16}, {20, 14, 14}, {20, 28}} {
		net, c := chain(network.ReLU, widths...), oneThread()
		set := reaches(net, peak(net)+0.1, 1)
		plain := All(t.Context(), set, c)
		var file bytes.Buffer
		c.Recorder = fixture.Must(record.New(&file, certificate.Header{Arithmetic: "real"}, set))
		recorded := All(t.Context(), set, c)
		if err := c.Recorder.Close(); err != nil || !proved(plain) || !reflect.DeepEqual(plain, recorded) {
			t.Errorf("%v: %+v, but %+v with a certificate, and %v", widths, plain, recorded, err)
		}
		_, err := proof.Check(t.Context(), set.Networks, set.Query, proof.Header{}, bytes.NewReader(file.Bytes()))
		if err != nil {
			t.Errorf("%v: %v", widths, err)
		}
		joints += countSteps(&file, certificate.Joint)
	}
	if joints == 0 {
		t.Error("no search bounded chords jointly")
	}
}

func countSteps(file io.Reader, kind certificate.Kind) (count int) {
	r := fixture.Must(certificate.NewReader(file))
	for s := (certificate.Step{Kind: certificate.Open}); s.Kind != certificate.End; {
		fixture.Must(0, r.Read(&s))
		if s.Kind == kind {
			count++
		}
	}
	return count
}

func TestTheProblemPicksTheTechnique(t *testing.T) {
	for name, test := range map[string]struct {
		widths []int
		steer  func(*Config)
		want   technique
	}{
		"few inputs":           {[]int{4, 20, 20}, func(*Config) {}, inputSplits},
		"small and deep":       {[]int{40, 12, 12}, func(*Config) {}, lpLearning},
		"small, in an order":   {[]int{40, 12, 12}, func(c *Config) { c.Order = option.OrderBFS }, lpSplits},
		"one layer":            {[]int{40, 40}, func(*Config) {}, dualSplits},
		"large":                {[]int{100, 80, 80}, func(*Config) {}, dualSplits},
		"told to halve":        {[]int{40, 12, 12}, func(c *Config) { c.Method = option.MethodInputs }, inputSplits},
		"told to use the dual": {[]int{4, 20, 20}, func(c *Config) { c.Method, c.Bound = option.MethodBaB, option.BoundDual }, dualSplits},
	} {
		net, c := chain(network.ReLU, test.widths...), oneThread()
		c.NoAttack, c.Budget.Nodes = true, 1
		test.steer(&c)
		if s, _ := spyOn(t, reaches(net, peak(net)+0.02, 1), c); len(s.techniques) != 1 || s.techniques[0] != test.want {
			t.Errorf("%s: techniques %v, want %v", name, s.techniques, test.want)
		}
	}
}

func TestRestartsDoubleAndThenTheRelaxationGrowsStronger(t *testing.T) {
	net, c := chain(network.ReLU, 40, 30, 30), oneThread()
	c.Bound, c.Order, c.Restarts, c.Budget.Nodes = option.BoundDual, option.OrderAnneal, 2, 2500
	s, result := spyOn(t, reaches(net, peak(net)+0.5, 1), c)
	if want := []float64{firstRestart, 2 * firstRestart, c.Budget.FirstTree}; len(s.budgets) < 4 || !slices.Equal(s.budgets[:3], want) || s.drops != len(s.budgets)-3 {
		t.Errorf("budgets %v with %d trees dropped, want %v and then a drop for each", s.budgets, s.drops, want)
	}
	if !errors.Is(result.Doubt, ErrSpent) || result.Margin > 0 || math.IsInf(result.Margin, 0) {
		t.Errorf("a search that spent its nodes gives %+v", result)
	}
}

func TestOneThreadRepeats(t *testing.T) {
	net := chain(network.ReLU, 4, 20, 20)
	set := reaches(net, peak(net)+0.02, 1)
	if a, b := All(t.Context(), set, oneThread()), All(t.Context(), set, oneThread()); !proved(a) || !reflect.DeepEqual(a, b) || a.Nodes < 10 {
		t.Errorf("two runs give %+v and %+v", a, b)
	}
}

func TestManyBoxesAreAllDecided(t *testing.T) {
	net := chain(network.ReLU, 2, 10, 10)
	top := peak(net)
	for threads := 1; threads <= 2; threads++ {
		c := Defaults()
		c.Threads, c.Monitor = threads, NewMonitor(2*manyBoxes, false)
		if r := All(t.Context(), reaches(net, top+0.02, 2*manyBoxes), c); !proved(r) || c.Monitor.Now().Proved != 1 {
			t.Errorf("%d threads, above the peak: %+v at %+v", threads, r, c.Monitor.Now())
		}
		if r := All(t.Context(), reaches(net, top-1e-3, 2*manyBoxes), c); r.Witness == nil {
			t.Errorf("%d threads, below the peak: %+v", threads, r)
		}
	}
}

func TestAnEndedContextProvesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, strips := range []int{1, manyBoxes} {
		set := reaches(chain(network.ReLU, 2, 4), 100, strips)
		sliced, _ := NewSlicer(set, oneThread()).Run(ctx, Part{End: strips}, 0)
		for _, r := range []Result{All(ctx, set, oneThread()), sliced} {
			if !errors.Is(r.Doubt, context.Canceled) {
				t.Errorf("%d boxes: %+v", strips, r)
			}
		}
	}
}

func TestATreeRemembersItsStageAndItsCounterexample(t *testing.T) {
	net, c := chain(network.ReLU, 12, 12, 12), oneThread()
	c.Method, c.Bound, c.Budget.FirstTree = option.MethodBaB, option.BoundDual, 2
	top := peak(net)
	run := func(level float64, from splits.Tree) (Result, splits.Tree) {
		c.Trees = &Trees{From: from, Made: splits.Tree{Boxes: map[int]*splits.Box{}}}
		return All(t.Context(), reaches(net, level, 1), c), c.Trees.Made
	}
	_, tree := run(top+0.1, splits.Tree{})
	if again, next := run(top+0.1, tree); !proved(again) || tree.Boxes[0].Stage == 0 || next.Boxes[0].Stage < tree.Boxes[0].Stage {
		t.Errorf("%+v at stage %d, from a tree of stage %d", again, next.Boxes[0].Stage, tree.Boxes[0].Stage)
	}
	_, tree = run(top-1e-3, tree)
	c.NoAttack = true
	if again, _ := run(top-1e-3, tree); again.Witness == nil || again.Nodes != 1 {
		t.Errorf("from a tree with a counterexample: %+v", again)
	}
}

func TestAHardBoxDoesNotHideAnEasyCounterexample(t *testing.T) {
	net := chain(network.ReLU, 12, 40, 40, 40)
	var b property.Builder
	box := func(radius float64) property.Formula {
		return b.Box(slices.Repeat([]float64{-radius}, 12), slices.Repeat([]float64{radius}, 12))
	}
	high := b.Bound(property.Y(0), property.AtLeast, property.Float(peak(net)+0.3))
	q := fixture.Must(b.Build(property.Flat(12, 1), b.Or(box(1), box(100)), high))
	set, c := fixture.Must(problem.New(t.Context(), []*network.Network{net}, q)), oneThread()
	c.Budget.Nodes = 5000
	if r := All(t.Context(), set, c); r.Witness == nil || r.Nodes < 100 || r.Nodes > 4000 {
		t.Errorf("%+v, want a witness after the first few rounds", r)
	}
}

// BenchmarkSlices decides many boxes in float32, in slices of no time and of a second.
func BenchmarkSlices(b *testing.B) {
	net := chain(network.ReLU, 5, 20, 20)
	for _, boxes := range []int{100, 1000, 10000} {
		set := reaches(net, peak(net)+1.5, boxes)
		set = fixture.Must(problem.NewIn(b.Context(), set.Networks, set.Query, problem.Float32, 1))
		for name, length := range map[string]time.Duration{"short": 0, "long": time.Second} {
			b.Run(fmt.Sprint(name, "/", boxes), func(b *testing.B) {
				for b.Loop() {
					s := NewSlicer(set, oneThread())
					for stack := []Part{s.Whole()}; len(stack) > 0; {
						result, rest := s.Run(b.Context(), stack[len(stack)-1], length)
						if stack = append(stack[:len(stack)-1], rest...); !proved(result) {
							b.Fatalf("%+v", result)
						}
					}
				}
			})
		}
	}
}
