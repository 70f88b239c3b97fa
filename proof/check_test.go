package proof_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/proof"
)

// A sample is a certificate, with its instance and a sat one that barely differs.
type sample struct {
	name       string
	unsat, sat instance
	file       []byte
}

var (
	inputs  = lodestar.Options{Search: lodestar.Search{Method: lodestar.MethodInputs}}
	dual    = lodestar.Options{Search: lodestar.Search{Bound: lodestar.BoundDual}}
	learner = lodestar.Options{Search: lodestar.Search{Bound: lodestar.BoundLP}}
	simplex = lodestar.Options{Search: lodestar.Search{Bound: lodestar.BoundLP, Order: lodestar.OrderBFS}}
	fixed   = lodestar.Options{Search: lodestar.Search{Branch: lodestar.BranchFixed}}
)

const (
	either  = "(or (>= Y_0 %[1]v) (>= Y_1 %[1]v))"
	both    = "(>= Y_0 %[1]v) (>= (- Y_0 Y_1 (* 0.1 X_0)) %[1]v)"
	twoBox  = "(or (<= X_0 -0.3) (>= X_0 0.1)) (>= Y_0 %[1]v)"
	inverse = "(<= Y_1 (- %[1]v))"
)

var samples struct {
	sync.Once
	list []sample
}

// allSamples covers each brancher on each shape of network and query, and then ties.
func allSamples(t *testing.T) []sample {
	samples.Do(func() {
		add := func(name string, unsat, sat instance, options ...lodestar.Options) {
			for i, o := range options {
				o.Threads = 1
				samples.list = append(samples.list, sample{fmt.Sprintf("%s/%d", name, i), unsat, sat, unsat.certify(t, o)})
			}
		}
		rng := rand.New(rand.NewPCG(1, 2))
		for i, conditions := range []string{either, both, twoBox, inverse} {
			unsat, sat := edge(t, denseNet(rng, 3, 8, 3, i%2 == 1), conditions, 0.01)
			add(fmt.Sprint("dense", i), unsat, sat, inputs, dual, learner, simplex, fixed)
		}
		unsat, sat := edge(t, convNet(rng), either, 0.3)
		add("conv", unsat, sat, dual, learner)

		hinge := rowsNet([][]float64{{1, 1, 0}}, [][]float64{{1, 0}})
		absolute := rowsNet([][]float64{{1, -1, 0}, {-1, 1, 0}}, [][]float64{{1, 1, 0}})
		for i, c := range []struct {
			net        *network.Network
			unsat, sat string
		}{
			{hinge, "(< Y_0 0)", "(<= Y_0 0)"},
			{hinge, "(< X_0 1) (<= X_1 0) (>= Y_0 1)", "(<= X_1 0) (>= Y_0 1)"},
			{hinge, "(<= X_0 0.1) (<= X_1 0.2) (> Y_0 0.3)", "(<= X_0 0.1) (<= X_1 0.2) (>= Y_0 0.3)"},
			{hinge, "(>= X_0 0) (<= X_1 0) (> Y_0 X_0)", "(>= X_0 0) (<= X_1 0) (>= Y_0 X_0)"},
			{absolute, "(= X_1 0) (> X_0 0) (> Y_0 X_0)", "(= X_1 0) (> X_0 0) (>= Y_0 X_0)"},
			{absolute, "(= X_1 0) (> (- Y_0 X_0) 0) (> (+ Y_0 X_0) 0)", "(= X_1 0) (>= (- Y_0 X_0) 0) (> (+ Y_0 X_0) 0)"},
		} {
			add(fmt.Sprint("tie", i), pose(c.net, c.unsat), pose(c.net, c.sat), inputs, dual, learner, simplex)
		}
	})
	return samples.list
}

func TestCertificatesHoldOnlyForUnsat(t *testing.T) {
	kinds := map[certificate.Kind]bool{}
	for _, s := range allSamples(t) {
		if err := s.unsat.check(s.file); err != nil {
			t.Errorf("%s: %v", s.name, err)
		}
		if s.sat.check(s.file) == nil {
			t.Errorf("%s: accepted for a sat instance", s.name)
		}
		for _, step := range decode(s.file) {
			kinds[step.Kind] = true
		}
	}
	for _, k := range []certificate.Kind{certificate.Split, certificate.Bound, certificate.Clip, certificate.Leaf, certificate.Join, certificate.Recall, certificate.Exact} {
		if !kinds[k] {
			t.Errorf("no sample has a step of kind %d", k)
		}
	}
}

// A hard instance makes the solver drop trees, refine bounds and add cuts, on two threads.
func TestCertificateAfterEscalation(t *testing.T) {
	o := dual
	o.Threads = 2
	in := pose(denseNet(rand.New(rand.NewPCG(3, 4)), 24, 20, 3, false), "(>= Y_0 12)")
	file := in.certify(t, o)
	if err := in.check(file); err != nil {
		t.Error(err)
	}
	steps := decode(file)
	refined := slices.ContainsFunc(steps, func(s certificate.Step) bool { return s.Rule == certificate.Cited })
	cut := slices.ContainsFunc(steps, func(s certificate.Step) bool { return s.Kind == certificate.Leaf && len(s.Terms) > 0 })
	if !refined || !cut {
		t.Errorf("refined: %v, cut: %v; the instance should need both", refined, cut)
	}
	if n := unusedFacts(steps); n != 1 {
		t.Errorf("%d facts are not cited; the trees that were dropped should leave only the one that refutes the case", n)
	}
}

func TestCertificateWithPendingClauses(t *testing.T) {
	const n = 12
	conditions, sum := "(<= -0.1 Y_0 0.1) (>= Y_1 %v)", make([]float64, n+1)
	first := slices.Clone(sum)
	for i := range n {
		conditions += fmt.Sprintf("(or (<= X_%d -0.9) (>= X_%d 0.9))", i, i)
		sum[i] = 0.001
	}
	sum[0], first[1] = 1, 1
	in := pose(rowsNet([][]float64{sum, first}), conditions, 0)
	file := in.certify(t, lodestar.Options{})
	if err := in.check(file); err != nil {
		t.Error(err)
	}
	steps := decode(file)
	if !slices.ContainsFunc(steps, func(s certificate.Step) bool { return s.Kind == certificate.Divide }) {
		t.Error("no case was divided")
	}
	last := 0
	for i, s := range steps {
		if s.Kind == certificate.Open {
			last = i
		}
	}
	if in.check(encode(steps[:last]...)) == nil {
		t.Error("accepted without its last alternative")
	}
}

func TestALostLeafIsNoticed(t *testing.T) {
	rng, tried := rand.New(rand.NewPCG(5, 6)), 0
	for _, s := range allSamples(t) {
		steps := decode(s.file)
		var leaves []int
		for i, step := range steps {
			last := i+1 == len(steps) || steps[i+1].Kind == certificate.Enter // of a sheet's steps
			if step.Kind == certificate.Leaf && !last && steps[i+1].Kind == certificate.Join || step.Kind == certificate.Clip && last {
				leaves = append(leaves, i)
			}
		}
		for _, at := range rng.Perm(len(leaves))[:min(len(leaves), 8)] {
			if tried++; s.unsat.check(encode(slices.Delete(slices.Clone(steps), leaves[at], leaves[at]+1)...)) == nil {
				t.Errorf("%s: accepted without step %d", s.name, leaves[at]+1)
			}
		}
		if s.unsat.check(encode(steps[:len(steps)/2]...)) == nil {
			t.Errorf("%s: accepted with half of its steps", s.name)
		}
	}
	if tried < 50 {
		t.Errorf("only %d leaves were dropped", tried)
	}
}

func TestDamagedFilesAreRejected(t *testing.T) {
	s := allSamples(t)[1]
	for n := 0; n < len(s.file); n += 1 + min(n, len(s.file)-n)/8 {
		if s.unsat.check(s.file[:n]) == nil {
			t.Errorf("accepted the first %d of %d bytes", n, len(s.file))
		}
	}
	steps := decode(s.file)
	if s.unsat.check(encodeAll(append(steps, certificate.Step{Other: len(steps) + 1}))) == nil {
		t.Error("accepted with fewer steps than it counts")
	}
	flipped := slices.Clone(s.file)
	flipped[len(flipped)/2] ^= 1
	if s.unsat.check(flipped) == nil || s.unsat.check(slices.Concat(s.file, s.file)) == nil {
		t.Error("accepted a flipped bit, or more after the end")
	}
}

func TestSourcesMustMatch(t *testing.T) {
	in, made := allSamples(t)[0].unsat, proof.Sources{Models: []string{"a"}, Property: "b"}
	file := in.certify(t, lodestar.Options{Sources: made})
	for want, sources := range map[string]proof.Sources{
		"<nil>":            made,
		"another model":    {Models: []string{"b"}, Property: "b"},
		"another property": {Models: []string{"a"}, Property: "a"},
	} {
		if _, err := lodestar.Check(t.Context(), in.net, in.query, bytes.NewReader(file), lodestar.Options{Sources: sources}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("error %v, want %s", err, want)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	for name, o := range map[string]lodestar.Options{"inputs": inputs, "dual": dual} {
		b.Run(name, func(b *testing.B) {
			in, _ := edge(b, denseNet(rand.New(rand.NewPCG(1, 2)), 5, 24, 3, false), either, 0.1)
			for file := in.certify(b, o); b.Loop(); {
				fixture.Must(0, in.check(file))
			}
		})
	}
}

// The second layer has more unstable ReLUs than the checker folds.
func TestCertificateOfAWideNetwork(t *testing.T) {
	in := pose(denseNet(rand.New(rand.NewPCG(3, 4)), 2, 320, 2, false), "(>= Y_0 4)")
	if err := in.check(in.certify(t, inputs)); err != nil {
		t.Error(err)
	}
}
