package acceptance

import (
	"context"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

var rising = lodestar.MonotonicityOptions{Direction: lodestar.Rising}

func boxRegion(lo, hi []float64) *property.Query {
	var b property.Builder
	return fixture.Must(b.Build(property.Flat(len(lo), 1), b.Box(lo, hi)))
}

// withCliff returns the sum of some inputs, which drops by a height where it reaches 377.
func withCliff(input network.Type, inputs int, height float64) *network.Network {
	b := network.NewBuilder(network.Float32)
	x := b.Add(network.Cast{To: network.Float32}, b.InputOf(input, "x", network.Shape{1, inputs}))
	sum := b.Add(network.Reduce{Axes: []int{1}, KeepDims: true}, x)
	past := b.Add(network.Cast{To: network.Float32}, b.Add(network.GreaterOrEqual, sum, scalar(b, 377)))
	return fixture.Must(b.Network(b.Add(network.Sub, sum, b.Add(network.Mul, past, scalar(b, height)))))
}

func TestSlopesSeeAJumpBetweenWholeInputs(t *testing.T) {
	net, region := withCliff(network.Int64, 1, 3), boxRegion([]float64{0}, []float64{1000})
	m := fixture.Must(lodestar.Monotone(t.Context(), net, region, rising))
	if m.Verdict != lodestar.Sat {
		t.Errorf("the output falls from 376 to 377, but the verdict is %v", m.Verdict)
	}
	if e := fixture.Must(lodestar.Lipschitz(t.Context(), net, region, lodestar.LipschitzOptions{})); e.Upper < 2 {
		t.Errorf("the output changes by 2 from 376 to 377, but its slope is bounded by %v", e.Upper)
	}
}

func TestSlopesGiveWayAlongAJump(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	net, region := withCliff(network.Float32, 3, 100), boxRegion([]float64{0, 0, 0}, []float64{300, 300, 300})
	m := fixture.Must(lodestar.Monotone(ctx, net, region, rising))
	if m.Verdict != lodestar.Sat {
		t.Errorf("the verdict is %v after %d nodes", m.Verdict, m.Nodes)
	}
}

// The network is the identity, and no float64 evaluation of it is. No part of the box can be split.
func TestLipschitzBracketHoldsWhereTermsCancel(t *testing.T) {
	p := onCube(1, 0, 0.001, func(b *network.Builder, x network.Value) network.Value {
		return b.Add(network.Sub, b.Add(network.ReLU, b.Add(network.Add, x, scalar(b, 1e6))), scalar(b, 1e6))
	})
	limit, region := 1.0, boxRegion(p.Lo, p.Hi)
	e := fixture.Must(lodestar.Lipschitz(t.Context(), p.Net, region, lodestar.LipschitzOptions{AtMost: &limit}))
	if !(0.99 < e.Lower && e.Lower <= 1 && 1 <= e.Upper && e.Upper < 1.01) {
		t.Errorf("the constant is 1, but the bracket is [%v, %v]", e.Lower, e.Upper)
	}
}

func TestABoundOnAMagnitudeFixesNoFeature(t *testing.T) {
	var b property.Builder
	size := fixture.Must(b.Abs(property.X(1).Expr()))
	near := b.Compare(size.Expr(), property.AtMost, property.Float(0.25).Expr())
	region := fixture.Must(b.Build(property.Flat(2, 1), b.Box([]float64{0.5, -1}, []float64{1, 1}), near))
	net := onCube(2, 0, 1, func(_ *network.Builder, x network.Value) network.Value { return x }).Net
	if m, err := lodestar.Monotone(t.Context(), net, region, lodestar.MonotonicityOptions{}); err != nil || !m.Safe() {
		t.Errorf("got %v, %v", m.Verdict, err)
	}
}

// Input splits leave the third neuron of each network on its second stair, and then fold the net again.
func TestRoundedCopiesDifferWhereOneStepsFirst(t *testing.T) {
	build := func(first [][]float64, last []float64) *network.Network {
		b := network.NewBuilder(network.Float32)
		z := b.Add(fixture.Dense(network.Float32, first), b.Input("x", network.Shape{1, 2}))
		h := b.Add(network.Add, z, b.Add(network.Mul, b.Add(network.Round, z), scalar(b, -0.3)))
		return fixture.Must(b.Network(b.Add(fixture.Dense(network.Float32, [][]float64{last}), h)))
	}
	first := build([][]float64{{0.375, 0.5, -0.25}, {0.875, 0.75, -0.75}, {1, 0.5, 0.75}, {0, 0.25, 0}},
		[]float64{0.875, 0.25, 0.375, 0.625, -0.625})
	second := build([][]float64{
		{0.38754681, 0.51167941, -0.25}, {0.87529767, 0.74727732, -0.75}, {0.99165148, 0.48177105, 0.75},
		{-0.01106439, 0.24713835, 0},
	}, []float64{0.87751871, 0.25268206, 0.3851999, 0.6321373, -0.625})
	within, region := 0.245, boxRegion([]float64{-0.25, 0}, []float64{0.75, 1})
	o := lodestar.EquivalenceOptions{Agreement: lodestar.Agreement{Within: &within}}
	if c := fixture.Must(lodestar.Equivalent(t.Context(), first, second, region, o)); c.Verdict != lodestar.Sat {
		t.Errorf("they differ by 0.2454 at (0.615, 1), but the verdict is %v", c.Verdict)
	}
}
