package jacobian

import (
	"context"
	"math"
	"math/bits"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A Measure is a convex function of a gradient in the moving inputs.
type Measure struct {
	Kind  Kind
	Signs []float64 // for Rise: 1 or −1 for each moving input
}

// A Kind is one of the measures. Each norm of the gradient is the Lipschitz constant for the dual norm on the inputs.
type Kind uint8

// The kinds.
const (
	Sum     Kind = iota // of the magnitudes; dual to L∞
	Length              // Euclidean
	Largest             // magnitude; dual to L1
	Rise                // the largest of sign·derivative
)

// Of returns the measure of one gradient, approximately.
func (m Measure) Of(gradient []float64) (value float64) {
	if m.Kind == Rise {
		value = math.Inf(-1)
	}
	for at, d := range gradient {
		switch m.Kind {
		case Sum:
			value += math.Abs(d)
		case Length:
			value += d * d
		case Largest:
			value = max(value, math.Abs(d))
		case Rise:
			value = max(value, m.Signs[at]*d)
		}
	}
	if m.Kind == Length {
		return math.Sqrt(value)
	}
	return value
}

// Bound returns an upper bound on the measure of the gradient of Σ weights·outputs, at every point of the region
// that was loaded. It is +Inf if there is none. The work may stop at a bound that is at most enough, and it takes
// looser ones once ctx has ended.
func (g *Gradient) Bound(ctx context.Context, weights []float64, m Measure, enough float64) float64 {
	g.descend(ctx, weights, 1)
	for _, i := range g.Inputs {
		g.enclose(i)
	}
	bound := g.boxBound(m)
	if bound <= enough {
		return bound
	}
	g.targets = g.targets[:0]
	for at, i := range g.Inputs {
		d := g.spans[i]
		switch {
		case m.Kind == Sum && !d.straddles():
		case m.Kind == Largest && d.Size() <= enough:
		case m.Kind == Rise && rise(d, m.Signs[at]) <= enough:
		default:
			g.targets = append(g.targets, i)
		}
	}
	// Many inputs are narrowed in stages, since the joint bound costs little beside one.
	stage := len(g.targets)
	if m.Kind == Sum || m.Kind == Length {
		stage = min(stage, max(stage/stages+1, leastStage))
	}
	for rest := g.targets; ; {
		some := rest[:min(stage, len(rest))]
		rest = rest[len(some):]
		g.narrow(ctx, 0, some)
		box := g.boxBound(m)
		bound = min(bound, box, g.jointBound(m, box))
		if bound <= enough || len(rest) == 0 {
			return bound
		}
	}
}

const (
	stages     = 6
	leastStage = 128 // inputs
)

func rise(d Span, sign float64) float64 { return max(sign*d.Lo, sign*d.Hi) }

// boxBound bounds the measure on the box of the inputs' derivatives.
func (g *Gradient) boxBound(m Measure) float64 {
	corner := g.corner[:0]
	for at, i := range g.Inputs {
		d := g.spans[i].Size()
		if m.Kind == Rise {
			d = m.Signs[at] * rise(g.spans[i], m.Signs[at])
		}
		corner = append(corner, d)
	}
	g.corner = corner
	bound := m.Of(corner)
	switch {
	case math.IsNaN(bound):
		return math.Inf(1)
	case m.Kind == Sum:
		return bound * (1 + g.radius)
	case m.Kind == Length && Measure{Kind: Largest}.Of(corner) > 0:
		return bound*(1+g.radius) + math.Sqrt(roundoff.Underflow)
	}
	return bound
}

// probes is the lanes of the last pass: the bound's own, and some with mixed signs that weigh the neurons.
const probes = 8

// A chord is slope·d + constant, which lies above the term of the measure in one input's derivative d.
type chord struct {
	slope, constant float64
	doubt           float64 // how far the term's own slope may differ
}

// chordOf returns that of the moving input in some place. For a measure that is a maximum it only marks the inputs
// at the given bound.
func (g *Gradient) chordOf(at int, m Measure, bound float64) chord {
	switch d := g.spans[g.Inputs[at]]; {
	case m.Kind == Length:
		return chord{d.Lo + d.Hi, -d.Lo*d.Hi + 4*g.radius*d.Size()*d.Size(), d.Hi - d.Lo}
	case m.Kind == Sum && d.straddles():
		return chord{(d.Lo + d.Hi) / (d.Hi - d.Lo), -2*d.Lo*(d.Hi/(d.Hi-d.Lo)) + 4*g.radius*d.Size(), 1}
	case m.Kind == Sum:
		return chord{slope: math.Copysign(1, d.Lo+d.Hi)}
	case math.Abs(g.corner[at]) == math.Abs(bound):
		return chord{slope: 1}
	}
	return chord{}
}

// jointBound puts a chord above each term of the measure, and bounds their sum in one pass, in which much cancels.
// For a sum of magnitudes it tries both signs of some terms instead. It sets Blame. For a measure that is a maximum
// it does only that, for the inputs at the given bound.
func (g *Gradient) jointBound(m Measure, bound float64) float64 {
	g.chords = g.chords[:0]
	for at := range g.Inputs {
		g.chords = append(g.chords, g.chordOf(at, m, bound))
	}
	var picked []int
	if m.Kind == Sum {
		picked = g.pickSigns()
	}
	for _, at := range picked {
		g.chords[at] = chord{slope: 1}
	}
	constant := 0.0
	for at, c := range g.chords {
		constant += c.constant + math.Abs(c.slope)*g.slack[g.Inputs[at]] + roundoff.Underflow
	}
	var linear float64
	if len(picked) > 0 {
		linear = g.trySigns(picked)
		g.weigh()
	} else {
		linear = g.weigh()
	}
	total := constant + linear
	total += g.radius * (math.Abs(constant) + math.Abs(linear))
	switch {
	case !roundoff.Finite(total):
	case m.Kind == Sum:
		return total
	case m.Kind == Length:
		return math.Sqrt(max(total, 0)) * (1 + roundoff.Ops2)
	}
	return math.Inf(1)
}

// weigh returns an upper bound on the sum of the chords' linear parts, and sets Blame.
func (g *Gradient) weigh() float64 {
	g.start(0, probes)
	for at, c := range g.chords {
		lanes := g.tangents[g.Inputs[at]*probes:][:probes]
		lanes[0] = -c.slope
		for lane := 1; lane < probes; lane++ {
			lanes[lane] = c.doubt * scatteredSign(at, lane)
		}
	}
	g.substituteFrom(1, 0, g.blame)
	g.blameMembers()
	return -g.bounds[0]
}

// scatteredSign returns 1 or −1, as if at random.
func scatteredSign(input, lane int) float64 {
	const golden = 0x9e3779b97f4a7c15
	return float64(bits.OnesCount64(uint64(input*probes+lane)*golden)%2*2 - 1)
}

func (g *Gradient) blame(l *layered.Layer, coefficients []float64) {
	for i := range l.Free {
		j, lanes := l.Start+i, coefficients[i*probes:][:probes]
		g.Blame[j] = 0
		s := g.slopes[j]
		if s.Lo == s.Hi {
			continue
		}
		weight := math.Abs(lanes[0])
		for _, a := range lanes[1:] {
			weight += math.Abs(a) / (probes - 1)
		}
		g.Blame[j] = weight * (s.Hi - s.Lo) * g.spans[j].Size()
	}
}
