package proof_test

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

func lower(j int) certificate.Subject { return certificate.Subject{Side: certificate.Lower, Index: j} }

// The output is 10⁻³⁰⁰/x + 10³⁰⁰·x, which is about 10 at both ends and 2 in between. The slope of 1/x overflows there.
func TestASlopeThatOverflowsProvesNothing(t *testing.T) {
	b := network.NewBuilder(network.Float64)
	x := b.Input("x", network.Shape{1})
	times := func(w float64, v network.Value) network.Value {
		return b.Add(fixture.Dense(network.Float64, [][]float64{{w, 0}}), v)
	}
	net := fixture.Must(b.Network(b.Add(network.Add, times(1e-300, b.Add(network.Reciprocal, x)), times(1e300, x))))
	const reciprocal = 1
	leaf := func(multipliers ...certificate.Multiplier) []byte {
		return encode(slices.Concat(opening, []certificate.Step{
			{Kind: certificate.Enclose, Subject: lower(reciprocal)},
			{Kind: certificate.Leaf, Values: []float64{1}, Multipliers: multipliers},
		})...)
	}
	tilt := certificate.Multiplier{Neuron: reciprocal, Use: certificate.Fixed, Value: -1e300}
	if pose(net, "(<= 1e-301 X_0 1e-299) (<= Y_0 5)").check(leaf(tilt)) == nil {
		t.Error("accepted, though the output falls to 2")
	}
	if err := pose(net, "(<= 1e-301 X_0 1e-299) (<= Y_0 0.1)").check(leaf()); err != nil {
		t.Errorf("with a limit that the ranges show: %v", err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("the error is %v, and should have %q", err, text)
	}
}

func TestSymbolsBeforeAnyAllowance(t *testing.T) {
	hinge := pose(rowsNet([][]float64{{1, 0}}, [][]float64{{1, 0}}), "(>= Y_0 0.5)")
	wantError(t, hinge.check(encode(slices.Concat(opening, []certificate.Step{
		{Kind: certificate.Affine, Other: 1, Terms: []certificate.Term{{Index: 2}}, Values: []float64{1}},
		{Kind: certificate.Copy, ID: 2},
		{Kind: certificate.Split, Rule: certificate.Afresh, ID: 2, Subject: lower(0)},
		{Kind: certificate.Relax, Other: int(certificate.Symbols)},
	})...)), "unproved")
}

// Phases away from zero are combined for each neuron, which must not be quadratic.
func TestManyPhasesOfOneNeuron(t *testing.T) {
	hinge := pose(rowsNet([][]float64{{1, 0}}, [][]float64{{1, 0}}), "(>= Y_0 0.5)")
	phases := slices.Repeat([]certificate.Phase{{Neuron: 2, At: 1}}, 1<<19)
	leaf := certificate.Step{Kind: certificate.Leaf, Subject: lower(3), Phases: phases}
	wantError(t, hinge.check(encode(append(slices.Clone(opening), leaf)...)), "unproved")
}

func TestPointsStopAtTheFirstThatFails(t *testing.T) {
	in := instance{rowsNet([][]float64{{1, 0}}), fixture.Must(vnnlib.Read(strings.NewReader(
		"(declare-const X_0 Int) (declare-const Y_0 Real) (assert (<= 0 X_0 1000000000000)) (assert (>= Y_0 0))")))}
	points := certificate.Step{Kind: certificate.Points, Terms: []certificate.Term{{Index: 0}}}
	wantError(t, in.check(encode(append(slices.Clone(opening), points)...)), "may meet")
}

// randomStep returns a step of any kind that acts on a sheet. Its fields mostly fit a net of so many neurons.
func randomStep(rng *rand.Rand, neurons int) certificate.Step {
	kinds := []certificate.Kind{
		certificate.Enter, certificate.Copy, certificate.Split, certificate.Bound, certificate.Bound, certificate.Clip,
		certificate.Leaf, certificate.Join, certificate.Exact, certificate.Relax, certificate.Relax, certificate.Affine,
		certificate.Affine, certificate.Balance, certificate.Points, certificate.Differ, certificate.Enclose,
		certificate.Enclose, certificate.Narrow, certificate.Widen, certificate.Span, certificate.Carry,
		certificate.Lift, certificate.Exclude, certificate.Thin,
	}
	number := func() float64 {
		return []float64{0, 1, -1, 0.5, rng.NormFloat64(), rng.NormFloat64(), 1e308, -1e308, 5e-324}[rng.IntN(9)]
	}
	side := func() certificate.Subject {
		return certificate.Subject{Side: certificate.Lower + certificate.Side(rng.IntN(2)), Index: rng.IntN(neurons)}
	}
	s := certificate.Step{Kind: kinds[rng.IntN(len(kinds))], ID: 1 + rng.IntN(2), Other: rng.IntN(5), Subject: side(),
		Rule: certificate.Rule(rng.IntN(2) * rng.IntN(8)), Value: number()}
	for range rng.IntN(3) {
		s.Terms = append(s.Terms, certificate.Term{Index: rng.IntN(neurons), Value: number()})
		s.Values = append(s.Values, number())
		s.Marks = append(s.Marks, certificate.Mark{Index: rng.IntN(neurons), Set: rng.IntN(2) == 0})
		s.Claims = append(s.Claims, certificate.Claim{Subject: side(), Value: number()})
		s.Phases = append(s.Phases, certificate.Phase{Neuron: rng.IntN(neurons), On: rng.IntN(2) == 0,
			Strict: certificate.Strictness(rng.IntN(3)), At: number()})
		s.Multipliers = append(s.Multipliers,
			certificate.Multiplier{Neuron: rng.IntN(neurons), Use: certificate.Use(rng.IntN(4)), Value: number()})
	}
	switch s.Kind {
	case certificate.Clip, certificate.Exact:
		s.Subject, s.Values, s.Mix = certificate.Subject{}, []float64{1}, []*big.Rat{big.NewRat(1, 1)}
	case certificate.Balance:
		s.Values = []float64{number(), number(), number(), number()}
	case certificate.Affine:
		s.Other = rng.IntN(2)
	}
	return s
}

// Each forgery grows by any step that the checker lets pass, so it reaches states that no prover does.
func TestRandomStepsNeverProveASatInstance(t *testing.T) {
	rng := rand.New(rand.NewPCG(17, 18))
	for _, ops := range [][3]network.Op{
		{network.ReLU, network.ReLU, network.Sub}, {network.Tanh, network.Tanh, network.Mul},
		{network.Floor, network.Sign, network.Mul}, {network.Exp, network.Sin, network.Div},
	} {
		b := network.NewBuilder(network.Float64)
		x := b.Input("x", network.Shape{2})
		first := b.Add(ops[0], b.Add(fixture.Dense(network.Float64, [][]float64{{1, 0.5, 0.25}}), x))
		second := b.Add(ops[1], b.Add(fixture.Dense(network.Float64, [][]float64{{0.25, -0.5, 1}}), x))
		net := fixture.Must(b.Network(b.Add(ops[2], first, second)))
		highest := net.Eval([]float64{-1, -1})[0]
		for _, corner := range [][]float64{{-1, 1}, {1, -1}, {1, 1}} {
			highest = max(highest, net.Eval(corner)[0])
		}
		in := pose(net, "(>= Y_0 %v)", highest-1e-9)
		for range 2 {
			steps := slices.Clone(opening)
			for range 100 {
				longer := append(slices.Clip(steps), randomStep(rng, 12))
				err := in.check(encode(longer...))
				if err == nil {
					t.Fatalf("%v: accepted %+v", ops, longer)
				}
				if strings.Contains(err.Error(), "unproved") {
					steps = longer
				}
			}
		}
	}
}
