package proof_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
)

// mutate changes one field of a step, whose lists it does not share afterwards.
func mutate(rng *rand.Rand, s *certificate.Step) {
	number := func(v float64) float64 {
		return []float64{0, -v, 2 * v, v + rng.NormFloat64(), 1e300, -1e300, math.SmallestNonzeroFloat64}[rng.IntN(7)]
	}
	index := func(i int) int { return []int{0, i + 1, max(i-1, 0), rng.IntN(100), 1 << 40}[rng.IntN(5)] }
	s.Phases, s.Values, s.Multipliers = slices.Clone(s.Phases), slices.Clone(s.Values), slices.Clone(s.Multipliers)
	switch rng.IntN(10) {
	case 0:
		s.Kind = certificate.Kind(1 + rng.IntN(int(certificate.Exact)))
	case 1:
		s.ID, s.Other = index(s.ID), index(s.Other)
	case 2:
		s.Subject = certificate.Subject{Side: certificate.Side(rng.IntN(4)), Index: index(s.Subject.Index)}
	case 3:
		s.Rule = certificate.Rule(rng.IntN(6))
	case 4:
		s.Value = number(s.Value)
	case 5:
		s.Phases = s.Phases[:rng.IntN(len(s.Phases)+1)]
	case 6:
		s.Phases = append(s.Phases, certificate.Phase{Neuron: index(5), On: rng.IntN(2) == 0})
	case 7:
		for i, v := range s.Values {
			s.Values[i] = number(v)
		}
		s.Mix = slices.Repeat([]*big.Rat{big.NewRat(int64(rng.IntN(3)-1), 1)}, len(s.Mix))
	case 8:
		s.Multipliers = append(s.Multipliers, certificate.Multiplier{Neuron: index(20), Use: certificate.Use(rng.IntN(4)), Value: number(1)})
	case 9:
		s.Terms = []certificate.Term{{Index: index(s.ID), Value: number(1)}}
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
	side := func(s certificate.Side, j int) certificate.Subject { return certificate.Subject{Side: s, Index: j} }
	bounds := []certificate.Step{
		{Kind: certificate.Bound, Subject: side(certificate.Lower, relu), Value: -1},
		{Kind: certificate.Bound, Subject: side(certificate.Upper, relu), Value: 1},
	}
	off := certificate.Step{Kind: certificate.Leaf, ID: 1, Phases: []certificate.Phase{{Neuron: relu}}, Values: []float64{1}}
	offAgain, onSide := off, certificate.Step{Kind: certificate.Leaf, ID: 2, Subject: side(certificate.Lower, relu), Phases: []certificate.Phase{{Neuron: relu, On: true}}}
	offAgain.ID = 2
	join := certificate.Step{Kind: certificate.Join, ID: 1, Other: 2, Phases: off.Phases}
	clip := certificate.Step{Kind: certificate.Clip, Values: []float64{1}}
	for name, steps := range map[string][]certificate.Step{
		"no steps":               nil,
		"one phase":              {off},
		"one phase twice":        {off, offAgain, join},
		"a join across subjects": {off, onSide, join},
		"a negative mix":         {{Kind: certificate.Leaf, Values: []float64{-1}, Phases: off.Phases}},
		"an empty mix":           {{Kind: certificate.Leaf, Values: []float64{0}}},
		"a false claim":          {{Kind: certificate.Bound, Subject: side(certificate.Upper, relu), Value: -2}},
		"a claim on an input":    {{Kind: certificate.Bound, Subject: side(certificate.Upper, x), Value: -2}},
		"a hull with no clip":    {{Kind: certificate.Bound, Rule: certificate.Hull, Subject: side(certificate.Upper, x), Value: -2}},
		"a bound under a phase": {
			{Kind: certificate.Leaf, ID: 1, Subject: side(certificate.Upper, 3), Phases: off.Phases},
			{Kind: certificate.Bound, Rule: certificate.Cited, Other: 1, Subject: side(certificate.Upper, 3)},
			{Kind: certificate.Bound, Subject: side(certificate.Lower, 4), Rule: certificate.Intervals, Value: 9},
			{Kind: certificate.Clip, Rule: certificate.Intervals, Values: []float64{1}},
		},
		"one half": {
			{Kind: certificate.Copy, ID: 2}, {Kind: certificate.Split, ID: 2, Subject: side(certificate.Lower, x), Value: -0.5}, {Kind: certificate.Enter, ID: 2}, clip,
		},
		"a sheet as both halves": {{Kind: certificate.Split, ID: 1, Subject: side(certificate.Lower, x), Value: 5}},
		"a cut under a phase": {
			{Kind: certificate.Define, ID: 1, Terms: []certificate.Term{{Index: relu, Value: -1}}},
			{Kind: certificate.Leaf, ID: 1, Subject: side(certificate.Form, 1), Phases: off.Phases},
			{Kind: certificate.Leaf, ID: 2, Values: []float64{1}, Terms: []certificate.Term{{Index: 1, Value: 1}}},
		},
		"a form defined twice": {
			{Kind: certificate.Define, ID: 1}, {Kind: certificate.Leaf, ID: 1, Subject: side(certificate.Form, 1)},
			{Kind: certificate.Define, ID: 1, Terms: []certificate.Term{{Index: relu, Value: -1}}},
			{Kind: certificate.Leaf, ID: 2, Values: []float64{1}, Terms: []certificate.Term{{Index: 1, Value: 1}}},
		},
		"a false exact claim": {
			{Kind: certificate.Exact, Mix: []*big.Rat{big.NewRat(1, 1)}, Claims: []certificate.Claim{{Subject: side(certificate.Upper, relu)}}},
		},
	} {
		if hinge.check(encode(slices.Concat(opening, bounds, steps)...)) == nil {
			t.Errorf("%s: accepted", name)
		}
	}
	safe := pose(hinge.net, "(>= Y_0 1.5)")
	if err := safe.check(encode(slices.Concat(opening, bounds, []certificate.Step{clip})...)); err != nil {
		t.Errorf("the honest certificate: %v", err)
	}
}

var opening = []certificate.Step{{Kind: certificate.Open, ID: 1}, {Kind: certificate.Enter, ID: 1}}

// The output is 2⁶⁰·h + h − 2⁶⁰·h for h = x > 0, but a float64 sum of those coefficients is zero.
func TestRoundingProvesNothing(t *testing.T) {
	net := rowsNet([][]float64{{1, 0}, {1, 0}, {1, 0}}, [][]float64{{0x1p60, 1, -0x1p60, 0}})
	steps := slices.Clone(opening)
	for j := 4; j < 7; j++ {
		steps = append(steps,
			certificate.Step{Kind: certificate.Bound, Subject: certificate.Subject{Side: certificate.Lower, Index: j}, Value: 0.1},
			certificate.Step{Kind: certificate.Bound, Subject: certificate.Subject{Side: certificate.Upper, Index: j}, Value: 2})
	}
	file := encode(append(steps, certificate.Step{Kind: certificate.Leaf, Values: []float64{1}})...)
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
	leaf := func(id int, phases ...[]certificate.Phase) certificate.Step {
		return certificate.Step{Kind: certificate.Leaf, ID: id, Subject: certificate.Subject{Side: certificate.Lower, Index: 1}, Phases: slices.Concat(phases...)}
	}
	zeros, ones := slices.Repeat([]certificate.Phase{{Neuron: 0}}, 1<<19), slices.Repeat([]certificate.Phase{{Neuron: 1}}, 1<<19)
	join := certificate.Step{Kind: certificate.Join, ID: 1, Other: 2, Phases: []certificate.Phase{{Neuron: 2}}}
	err := safe.check(encode(slices.Concat(opening, []certificate.Step{leaf(1, zeros, ones[:1]), leaf(2, ones), join})...))
	if err == nil || !strings.Contains(err.Error(), "unproved") {
		t.Errorf("a long join: %v", err)
	}

	long := new(big.Rat).SetInt(new(big.Int).Lsh(big.NewInt(1), 1<<18))
	err = safe.check(encode(certificate.Step{Kind: certificate.Exact, Mix: slices.Repeat([]*big.Rat{long}, 200)}))
	if err == nil || !strings.Contains(err.Error(), "malformed") {
		t.Errorf("long rationals: %v", err)
	}
}
