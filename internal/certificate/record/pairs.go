package record

import (
	"math/big"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
)

// This file has the steps for two runs of like networks.

// A Gap bounds the z of a follower less that of its leader.
type Gap struct {
	Leader, Follower graph.Neuron
	Lo, Hi           float64
}

// Differ records some gaps, as proved by a rule. With none it drops those so far.
func (l *Log) Differ(gaps []Gap, rule certificate.Rule) {
	s := certificate.Step{Kind: certificate.Differ, Rule: rule}
	for _, g := range gaps {
		s.Marks = append(s.Marks,
			certificate.Mark{Index: l.Number(g.Leader)}, certificate.Mark{Index: l.Number(g.Follower)})
		s.Values = append(s.Values, Finite(g.Lo), Finite(g.Hi))
	}
	l.note(&s)
}

// Link records the lines that tie some followers to their leaders.
func (l *Log) Link(lines []Lines) {
	s := certificate.Step{Kind: certificate.Relax, Other: int(certificate.Links)}
	for _, line := range lines {
		s.Terms = append(s.Terms, certificate.Term{Index: l.Number(line.Neuron), Value: Finite(line.Lower)})
		s.Values = append(s.Values, Finite(line.Upper))
	}
	l.note(&s)
}

// Cancel records that the sum of some atoms of case c, given by their places in it, is false because two runs are one.
func (l *Log) Cancel(c int, atoms []int) {
	s := certificate.Step{Subject: certificate.Subject{Index: c}, Rule: certificate.Reruns}
	for range l.Cases[c] {
		s.Mix = append(s.Mix, new(big.Rat))
	}
	for _, place := range atoms {
		s.Mix[place].SetInt64(1)
	}
	l.Settle(s.Subject, nil, l.Exact(s))
}
