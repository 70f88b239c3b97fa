package proof_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/internal/solve/option"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// residualNet spreads its inputs over an image, and has blocks with a function in the middle of each.
func residualNet(rng *rand.Rand, inputs, blocks int, middle network.Op) *network.Network {
	const channels, side = 3, 6
	b := network.NewBuilder(network.Float32)
	convolve := func(v network.Value) network.Value {
		return b.Add(network.Conv{
			Weight: fixture.Normal(rng, network.Float32, 0.25, channels, channels, 3, 3),
			Bias:   fixture.Normal(rng, network.Float32, 0.5, channels),
			Window: network.Window{Kernel: []int{3, 3}, Pads: []int{1, 1, 1, 1}},
		}, v)
	}
	spread := randomDense(rng, inputs, channels*side*side)
	spread.Weight = fixture.Normal(rng, network.Float32, 0.1/float64(inputs), channels*side*side, inputs)
	v := b.Add(network.Reshape{Shape: network.Shape{1, channels, side, side}}, b.Add(spread, b.Input("x", network.Shape{inputs})))
	for range blocks {
		v = b.Add(network.ReLU, b.Add(network.Add, v, convolve(b.Add(middle, convolve(v)))))
	}
	v = b.Add(network.Reshape{Shape: network.Shape{channels * side * side}}, v)
	return fixture.Must(b.Network(b.Add(randomDense(rng, channels*side*side, 2), v)))
}

// latticeNet has the greater of two minima, each over many copies of a few planes.
func latticeNet(rng *rand.Rand) *network.Network {
	const planes, copies = 8, 256
	index := make([]int32, copies)
	for i := range index {
		index[i] = int32(i/(copies/2)*(planes/2) + i%(planes/2))
	}
	return fixture.Chain(network.Float32, network.Shape{2}, randomDense(rng, 2, planes),
		network.Select{Kind: "Gather", Shape: network.Shape{2, copies / 2}, Index: index},
		network.Reduce{With: network.Min, Axes: []int{1}},
		network.Reduce{With: network.Max, Axes: []int{0}, KeepDims: true})
}

// strips is a condition on Y_0 in each of many boxes.
func strips() string {
	const count = 160
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "(and (<= %v X_0 %v) (>= Y_0 %%[1]v))", float64(i)/256, float64(2*i+1)/512)
	}
	return "(or " + text.String() + ")"
}

// search is the default one on one thread, with every sparse net taken for a large one. It records unless file is nil.
// Many inputs get β-CROWN, since linear programs do without joint chords in a certificate.
func (in instance) search(file *bytes.Buffer) solve.Result {
	ctx := context.Background()
	set := fixture.Must(problem.NewIn(ctx, []*network.Network{in.net}, in.query, problem.Strongest, 1)).Grouped()
	c := solve.Defaults()
	c.Threads, c.Budget.Swept = 1, 0
	if in.net.Inputs() > 10 {
		c.Bound = option.BoundDual
	}
	if file == nil {
		return solve.All(ctx, set, c)
	}
	c.Recorder = fixture.Must(record.New(file, certificate.Header{Arithmetic: "real"}, set))
	result := solve.All(ctx, set, c)
	fixture.Must(0, c.Recorder.Close())
	return result
}

// mutateBulk changes one field of a step on many neurons.
func mutateBulk(rng *rand.Rand, s *certificate.Step) {
	s.Marks, s.Claims, s.Terms = slices.Clone(s.Marks), slices.Clone(s.Claims), slices.Clone(s.Terms)
	index := func(i int) int { return []int{0, i + 1, i - 1, rng.IntN(1000), 1 << 40}[rng.IntN(5)] }
	switch draw := rng.IntN(6); {
	case draw == 0:
		s.Kind = certificate.Narrow + certificate.Kind(rng.IntN(int(certificate.Thin-certificate.Narrow)+1))
	case draw == 1:
		s.Rule = certificate.Rule(rng.IntN(int(certificate.Wary) + 1))
	case draw == 2 && len(s.Terms) > 0:
		s.Terms[rng.IntN(len(s.Terms))] = certificate.Term{Index: index(s.Terms[0].Index), Value: 1e300 * rng.NormFloat64()}
	case draw <= 4 && len(s.Marks) > 0:
		m := &s.Marks[rng.IntN(len(s.Marks))]
		m.Index, m.Set, m.Far = index(m.Index), !m.Set, rng.IntN(2) == 0
	case len(s.Claims) > 0:
		c := &s.Claims[rng.IntN(len(s.Claims))]
		c.Index, c.Value = index(c.Index), -c.Value
	default:
		s.Other = max(index(s.Other), 0)
	}
}

func TestRecordingLeavesTheSearchAsItIs(t *testing.T) {
	rng := rand.New(rand.NewPCG(17, 18))
	const high = "(>= Y_0 %v)"
	for _, c := range []struct {
		name       string
		net        *network.Network
		conditions string
		gap        float64
		kinds      []certificate.Kind
	}{
		{"input splits", denseNet(rng, 3, 12, 3, false), either, 0.01, []certificate.Kind{certificate.Narrow}},
		{"neuron splits", denseNet(rng, 16, 10, 2, false), high, 0.1, []certificate.Kind{certificate.Span, certificate.Widen}},
		{"swept boxes", residualNet(rng, 2, 3, network.ReLU), high, 0.001,
			[]certificate.Kind{certificate.Lift, certificate.Carry, certificate.Split}},
		{"three sweeps", residualNet(rng, 24, 3, network.ReLU), high, 0.05,
			[]certificate.Kind{certificate.Span, certificate.Lift, certificate.Carry}},
		{"smooth sweeps", residualNet(rng, 2, 2, network.Tanh), high, 0.01, []certificate.Kind{certificate.Lift}},
		{"thinning", latticeNet(rng), high, 0.01, []certificate.Kind{certificate.Thin}},
		{"the sieve", denseNet(rng, 1, 8, 2, false), strips(), 0.01, []certificate.Kind{certificate.Sieve}},
	} {
		t.Run(c.name, func(t *testing.T) {
			unsat, sat := edge(t, c.net, c.conditions, c.gap)
			var file bytes.Buffer
			plain, recorded := unsat.search(nil), unsat.search(&file)
			if plain.Outcome != solve.Refuted || plain.Nodes != recorded.Nodes || plain.Margin != recorded.Margin {
				t.Errorf("without a certificate %+v, and with one %+v", plain, recorded)
			}
			if err := unsat.check(file.Bytes()); err != nil {
				t.Error(err)
			}
			if sat.check(file.Bytes()) == nil {
				t.Error("accepted for a sat instance")
			}
			steps := decode(file.Bytes())
			for _, kind := range c.kinds {
				sat.rejectsMutantsOf(t, rng, steps, kind)
			}
		})
	}
}

// rejectsMutantsOf changes steps of one kind, in a certificate for a like instance.
func (in instance) rejectsMutantsOf(t *testing.T, rng *rand.Rand, steps []certificate.Step, kind certificate.Kind) {
	var places []int
	for i, s := range steps {
		if s.Kind == kind {
			places = append(places, i)
		}
	}
	if len(places) == 0 {
		t.Errorf("there is no step of kind %d", kind)
		return
	}
	for range 8 {
		forged := slices.Clone(steps)
		mutateBulk(rng, &forged[places[rng.IntN(len(places))]])
		if in.check(encode(forged...)) == nil {
			t.Errorf("a forgery of kind %d was accepted", kind)
		}
	}
}

func TestBulkForgeriesByHand(t *testing.T) {
	// Neurons 0 to 4 are x, z = x, h = relu(z), y = h, and the margin. So are the nodes.
	hinge := pose(rowsNet([][]float64{{1, 0}}, [][]float64{{1, 0}}), "(>= Y_0 0.5)")
	on := func(kind certificate.Kind, node int, neurons ...int) certificate.Step {
		s := certificate.Step{Kind: kind, Other: node}
		for _, j := range neurons {
			s.Marks = append(s.Marks, certificate.Mark{Index: j})
		}
		return s
	}
	upper := func(j int, value float64) certificate.Step {
		claim := certificate.Claim{Subject: certificate.Subject{Side: certificate.Upper, Index: j}, Value: value}
		return certificate.Step{Kind: certificate.Widen, Claims: []certificate.Claim{claim}}
	}
	start, finish := on(certificate.Lift, 0, 0), on(certificate.Carry, 4)
	whole := func(steps ...certificate.Step) []byte {
		return encode(slices.Concat(opening, steps, []certificate.Step{{Kind: certificate.Exclude}})...)
	}
	for name, file := range map[string][]byte{
		"no bounds":             whole(),
		"widening inward":       whole(on(certificate.Span, 2), upper(2, 0), on(certificate.Span, 4)),
		"widening an input":     whole(upper(0, 0), start, finish),
		"a symbol listed twice": whole(on(certificate.Lift, 0, 0, 0), finish),
		"lifting twice":         whole(start, on(certificate.Carry, 2), on(certificate.Lift, 2), on(certificate.Lift, 2), finish),
		"a symbol too late":     whole(on(certificate.Lift, 0), on(certificate.Carry, 1), on(certificate.Lift, 1, 0), finish),
		"no zonotope":           whole(finish),
		"its own twin":          whole(on(certificate.Thin, 0, 2, 2)),
		"a twin that is a sum":  whole(on(certificate.Thin, 0, 2, 1)),
		"a sieve":               encode(on(certificate.Sieve, 0, 0)),
	} {
		if hinge.check(file) == nil {
			t.Errorf("%s: accepted", name)
		}
	}
	safe := pose(hinge.net, "(>= Y_0 1.5)")
	for name, file := range map[string][]byte{
		"spans":      whole(on(certificate.Span, 2), on(certificate.Span, 4)),
		"a zonotope": whole(start, finish),
		"thinning":   whole(on(certificate.Thin, 0)),
		"a sieve":    encode(on(certificate.Sieve, 0, 0)),
	} {
		if err := safe.check(file); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// unusedFacts counts those that no later step cites.
func unusedFacts(steps []certificate.Step) int {
	unused := map[int]bool{}
	for _, s := range steps {
		switch {
		case s.Kind == certificate.Leaf:
			unused[s.ID] = true
			for _, cut := range s.Terms {
				delete(unused, cut.Index)
			}
		case s.Kind == certificate.Join, s.Kind == certificate.Bound && s.Rule == certificate.Cited:
			delete(unused, s.Other)
		}
	}
	return len(unused)
}
