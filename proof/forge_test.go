package proof_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/cert"
)

// mutate changes one field of a step, whose lists it does not share afterwards.
func mutate(rng *rand.Rand, s *cert.Step) {
	number := func(v float64) float64 {
		return []float64{0, -v, 2 * v, v + rng.NormFloat64(), 1e300, -1e300, math.SmallestNonzeroFloat64}[rng.IntN(7)]
	}
	index := func(i int) int { return []int{0, i + 1, max(i-1, 0), rng.IntN(100), 1 << 40}[rng.IntN(5)] }
	s.Phases, s.Values, s.Multipliers = slices.Clone(s.Phases), slices.Clone(s.Values), slices.Clone(s.Multipliers)
	switch rng.IntN(10) {
	case 0:
		s.Kind = cert.Kind(1 + rng.IntN(int(cert.Exact)))
	case 1:
		s.ID, s.Other = index(s.ID), index(s.Other)
	case 2:
		s.Subject = cert.Subject{Side: cert.Side(rng.IntN(4)), Index: index(s.Subject.Index)}
	case 3:
		s.Rule = cert.Rule(rng.IntN(6))
	case 4:
		s.Value = number(s.Value)
	case 5:
		s.Phases = s.Phases[:rng.IntN(len(s.Phases)+1)]
	case 6:
		s.Phases = append(s.Phases, cert.Phase{Neuron: index(5), On: rng.IntN(2) == 0})
	case 7:
		for i, v := range s.Values {
			s.Values[i] = number(v)
		}
		s.Mix = slices.Repeat([]*big.Rat{big.NewRat(int64(rng.IntN(3)-1), 1)}, len(s.Mix))
	case 8:
		s.Multipliers = append(s.Multipliers, cert.Multiplier{Neuron: index(20), Use: cert.Use(rng.IntN(4)), Value: number(1)})
	case 9:
		s.Terms = []cert.Term{{Index: index(s.ID), Value: number(1)}}
	}
}

func TestForgeriesNeverProveASatInstance(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for _, s := range allSamples(t) {
		original := decode(s.file)
		for range min(20, 1+20000/len(original)) {
			steps := slices.Clone(original)
			for range 1 + rng.IntN(3) {
				mutate(rng, &steps[rng.IntN(len(steps))])
			}
			if s.sat.check(encode(steps...)) == nil {
				t.Fatalf("%s: a forgery was accepted", s.name)
			}
		}
	}
}

// Each forgery is one that a particular check has to stop.
func TestForgeriesByHand(t *testing.T) {
	// Neurons 0 to 4 are x, z = x, h = relu(z), y = h, and the margin.
	hinge := pose(rowsNet([][]float64{{1, 0}}, [][]float64{{1, 0}}), "(>= Y_0 0.5)")
	const x, relu = 0, 2
	side := func(s cert.Side, j int) cert.Subject { return cert.Subject{Side: s, Index: j} }
	bounds := []cert.Step{
		{Kind: cert.Bound, Subject: side(cert.Lower, relu), Value: -1},
		{Kind: cert.Bound, Subject: side(cert.Upper, relu), Value: 1},
	}
	off := cert.Step{Kind: cert.Leaf, ID: 1, Phases: []cert.Phase{{Neuron: relu}}, Values: []float64{1}}
	offAgain, onSide := off, cert.Step{Kind: cert.Leaf, ID: 2, Subject: side(cert.Lower, relu), Phases: []cert.Phase{{Neuron: relu, On: true}}}
	offAgain.ID = 2
	join := cert.Step{Kind: cert.Join, ID: 1, Other: 2, Phases: off.Phases}
	clip := cert.Step{Kind: cert.Clip, Values: []float64{1}}
	for name, steps := range map[string][]cert.Step{
		"no steps":               nil,
		"one phase":              {off},
		"one phase twice":        {off, offAgain, join},
		"a join across subjects": {off, onSide, join},
		"a negative mix":         {{Kind: cert.Leaf, Values: []float64{-1}, Phases: off.Phases}},
		"an empty mix":           {{Kind: cert.Leaf, Values: []float64{0}}},
		"a false claim":          {{Kind: cert.Bound, Subject: side(cert.Upper, relu), Value: -2}},
		"a claim on an input":    {{Kind: cert.Bound, Subject: side(cert.Upper, x), Value: -2}},
		"a hull with no clip":    {{Kind: cert.Bound, Rule: cert.Hull, Subject: side(cert.Upper, x), Value: -2}},
		"a bound under a phase": {
			{Kind: cert.Leaf, ID: 1, Subject: side(cert.Upper, 3), Phases: off.Phases},
			{Kind: cert.Bound, Rule: cert.Cited, Other: 1, Subject: side(cert.Upper, 3)},
			{Kind: cert.Bound, Subject: side(cert.Lower, 4), Rule: cert.Intervals, Value: 9},
			{Kind: cert.Clip, Rule: cert.Intervals, Values: []float64{1}},
		},
		"one half": {
			{Kind: cert.Copy, ID: 2}, {Kind: cert.Split, ID: 2, Subject: side(cert.Lower, x), Value: -0.5}, {Kind: cert.Enter, ID: 2}, clip,
		},
		"a sheet as both halves": {{Kind: cert.Split, ID: 1, Subject: side(cert.Lower, x), Value: 5}},
		"a cut under a phase": {
			{Kind: cert.Define, ID: 1, Terms: []cert.Term{{Index: relu, Value: -1}}},
			{Kind: cert.Leaf, ID: 1, Subject: side(cert.Form, 1), Phases: off.Phases},
			{Kind: cert.Leaf, ID: 2, Values: []float64{1}, Terms: []cert.Term{{Index: 1, Value: 1}}},
		},
		"a form defined twice": {
			{Kind: cert.Define, ID: 1}, {Kind: cert.Leaf, ID: 1, Subject: side(cert.Form, 1)},
			{Kind: cert.Define, ID: 1, Terms: []cert.Term{{Index: relu, Value: -1}}},
			{Kind: cert.Leaf, ID: 2, Values: []float64{1}, Terms: []cert.Term{{Index: 1, Value: 1}}},
		},
		"a false exact claim": {
			{Kind: cert.Exact, Mix: []*big.Rat{big.NewRat(1, 1)}, Claims: []cert.Claim{{Subject: side(cert.Upper, relu)}}},
		},
	} {
		if hinge.check(encode(slices.Concat(opening, bounds, steps)...)) == nil {
			t.Errorf("%s: accepted", name)
		}
	}
	safe := pose(hinge.net, "(>= Y_0 1.5)")
	if err := safe.check(encode(slices.Concat(opening, bounds, []cert.Step{clip})...)); err != nil {
		t.Errorf("the honest certificate: %v", err)
	}
}

var opening = []cert.Step{{Kind: cert.Open, ID: 1}, {Kind: cert.Enter, ID: 1}}

// The output is 2⁶⁰·h + h − 2⁶⁰·h for h = x > 0, but a float64 sum of those coefficients is zero.
func TestRoundingProvesNothing(t *testing.T) {
	net := rowsNet([][]float64{{1, 0}, {1, 0}, {1, 0}}, [][]float64{{0x1p60, 1, -0x1p60, 0}})
	steps := slices.Clone(opening)
	for j := 4; j < 7; j++ {
		steps = append(steps,
			cert.Step{Kind: cert.Bound, Subject: cert.Subject{Side: cert.Lower, Index: j}, Value: 0.1},
			cert.Step{Kind: cert.Bound, Subject: cert.Subject{Side: cert.Upper, Index: j}, Value: 2})
	}
	file := encode(append(steps, cert.Step{Kind: cert.Leaf, Values: []float64{1}})...)
	if pose(net, "(>= X_0 0.25) (>= Y_0 0.5)").check(file) == nil {
		t.Error("accepted, though the output reaches 1")
	}
	if err := pose(net, "(>= X_0 0.25) (>= Y_0 1e6)").check(file); err != nil {
		t.Errorf("with room for the rounding: %v", err)
	}
}

// A short file can unpack to lists that are this long. A join of them must not be quadratic.
func TestLongLists(t *testing.T) {
	safe := pose(rowsNet([][]float64{{1, 0}}, [][]float64{{1, 0}}), "(>= Y_0 1.5)")
	leaf := func(id int, phases ...[]cert.Phase) cert.Step {
		return cert.Step{Kind: cert.Leaf, ID: id, Subject: cert.Subject{Side: cert.Lower, Index: 1}, Phases: slices.Concat(phases...)}
	}
	zeros, ones := slices.Repeat([]cert.Phase{{Neuron: 0}}, 1<<19), slices.Repeat([]cert.Phase{{Neuron: 1}}, 1<<19)
	join := cert.Step{Kind: cert.Join, ID: 1, Other: 2, Phases: []cert.Phase{{Neuron: 2}}}
	err := safe.check(encode(slices.Concat(opening, []cert.Step{leaf(1, zeros, ones[:1]), leaf(2, ones), join})...))
	if err == nil || !strings.Contains(err.Error(), "unproved") {
		t.Errorf("a long join: %v", err)
	}

	long := new(big.Rat).SetInt(new(big.Int).Lsh(big.NewInt(1), 1<<18))
	err = safe.check(encode(cert.Step{Kind: cert.Exact, Mix: slices.Repeat([]*big.Rat{long}, 200)}))
	if err == nil || !strings.Contains(err.Error(), "malformed") {
		t.Errorf("long rationals: %v", err)
	}
}
