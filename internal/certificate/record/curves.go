package record

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// This file has the steps for nets that have more than sums and ReLUs, and for whole inputs.

// Lines are the slopes of those below and above the function of a neuron, where its z is from Lo to Hi.
type Lines struct {
	Neuron       graph.Neuron
	Lo, Hi       float64
	Lower, Upper float64
}

// Relax records the lines that later passes start from, but for those that it has recorded already.
func (l *Log) Relax(lines []Lines) {
	s := certificate.Step{Kind: certificate.Relax, Other: int(certificate.Sides)}
	l.own.Lock()
	defer l.own.Unlock()
	if l.relaxed == nil {
		l.relaxed = make(map[int]Lines, len(lines))
	}
	for _, line := range lines {
		j := l.Number(line.Neuron)
		if old, known := l.relaxed[j]; known && old == line {
			continue
		}
		l.relaxed[j] = line
		s.Terms = append(s.Terms, certificate.Term{Index: j, Value: Finite(line.Lower)})
		s.Values = append(s.Values, Finite(line.Upper))
	}
	if len(s.Terms) > 0 {
		h := l.holding()
		h.endRun()
		h.add(&s)
	}
}

// forgetLines saves the memory of a box that may now wait for long.
func (l *Log) forgetLines() {
	l.own.Lock()
	defer l.own.Unlock()
	l.relaxed = nil
}

// Finite returns the number nearest to x that a certificate can hold.
func Finite(x float64) float64 {
	if math.IsNaN(x) {
		return 0
	}
	return min(max(x, -math.MaxFloat64), math.MaxFloat64)
}

// Assign records a Relax step with any role but [certificate.Sides].
func (l *Log) Assign(role certificate.Role, terms []certificate.Term) {
	l.note(&certificate.Step{Kind: certificate.Relax, Other: int(role), Terms: terms})
}

// Affine records the bounds that affine forms give some neurons, and whether later forms build on those.
func (l *Log) Affine(lower []certificate.Term, upper []float64, kept bool) {
	s := certificate.Step{Kind: certificate.Affine, Terms: lower, Values: upper}
	if kept {
		s.Other = 1
	}
	l.note(&s)
}

// Balance records the a, b, p and q of a node of products.
func (l *Log) Balance(node int32, balance []float64) {
	first := certificate.Subject{Side: certificate.Lower, Index: l.starts[node]}
	l.note(&certificate.Step{Kind: certificate.Balance, Subject: first, Values: balance})
}

// Enclose records that intervals have narrowed a whole layer, which starts at a neuron.
func (l *Log) Enclose(first graph.Neuron) {
	side := certificate.Subject{Side: certificate.Lower, Index: l.Number(first)}
	l.note(&certificate.Step{Kind: certificate.Enclose, Subject: side})
}

// Points records that no combination of the values of some whole inputs meets an open case.
func (l *Log) Points(inputs []graph.Neuron) {
	s := certificate.Step{Kind: certificate.Points}
	for _, input := range inputs {
		s.Terms = append(s.Terms, certificate.Term{Index: l.Number(input)})
	}
	l.commit(&s, l.close)
}

// Phase returns one side of a break in the z of a neuron.
func Phase(neuron int, b relax.Break, above bool) certificate.Phase {
	p := certificate.Phase{Neuron: neuron, On: above, At: b.At}
	switch b.Strict {
	case relax.StrictBelow:
		p.Strict = certificate.StrictOff
	case relax.StrictAbove:
		p.Strict = certificate.StrictOn
	}
	return p
}

// Between returns where to record a split whose parts end and start at the given values. Those differ only for a
// whole input, whose bounds the checker rounds inward.
func Between(end, start float64) float64 { return end + (start-end)/2 }
