package record

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// Plain reports whether l is nil, or takes the steps that are only for nets of sums and ReLUs.
func (l *Log) Plain() bool { return l == nil || l.plain }

// Abridge lets l and its copies leave out the values of bounds, if the search allows for a rounding to float32 that
// the certificate does not claim. The checker's own bounds are then tighter by far more than its rounding.
func (l *Log) Abridge() {
	if l != nil {
		l.abridged = l.plain && l.mirrored && l.Arithmetic == problem.Float32
	}
}

// Abridged reports whether [Log.Narrow] may stand for [Log.Bound].
func (l *Log) Abridged() bool { return l.abridged }

// Narrow records that a pass by a rule, with no multipliers, has narrowed a neuron to [lo, hi].
func (l *Log) Narrow(n graph.Neuron, lo, hi float64, rule certificate.Rule) {
	l.own.Lock()
	defer l.own.Unlock()
	h := l.holding()
	if h.node != n.Node || h.run.Rule != rule {
		h.endRun()
		h.node, h.run.Rule = n.Node, rule
	}
	h.run.Marks = append(h.run.Marks, certificate.Mark{
		Index: l.Number(n), Set: certificate.Lines.Rises(lo, hi), Far: certificate.Wary.Rises(lo, hi),
	})
}

// Widen records the bounds from which later passes take their lines.
func (l *Log) Widen(claims []certificate.Claim) {
	if len(claims) > 0 {
		l.note(&certificate.Step{Kind: certificate.Widen, Claims: claims})
	}
}

// OnNode records a Span or a Carry.
func (l *Log) OnNode(kind certificate.Kind, node int32) {
	l.note(&certificate.Step{Kind: kind, Other: int(node)})
}

// Lift records that a zonotope goes through the function of a node, or starts on the inputs.
func (l *Log) Lift(node int32, symbols []certificate.Mark, slopes []certificate.Term) {
	l.note(&certificate.Step{Kind: certificate.Lift, Other: int(node), Marks: symbols, Terms: slopes})
}

// Carries reports whether l is nil, or takes the steps of a zonotope in patches.
func (l *Log) Carries() bool {
	return l == nil || !slices.ContainsFunc(l.Graph.Nodes, func(n graph.Node) bool { return n.Kind == graph.Product })
}

// Thin records that the net is thinned, with some pairs of twins.
func (l *Log) Thin(pairs []certificate.Mark) {
	l.note(&certificate.Step{Kind: certificate.Thin, Marks: pairs})
}

// Exclude records that the bounds on the margins refute some cases.
func (l *Log) Exclude(cases []int) {
	if l == nil || len(cases) == 0 {
		return
	}
	l.commit(&certificate.Step{Kind: certificate.Exclude}, func() {
		for _, c := range cases {
			l.refute(c)
		}
	})
}

// sievedAtOnce is the most problems in one Sieve step.
const sievedAtOnce = 1 << 12

// Sieve records that forms in its inputs refute a problem.
func (r *Recorder) Sieve(number int) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sieved = append(r.sieved, certificate.Mark{Index: number})
	if len(r.sieved) == sievedAtOnce {
		r.writeSieved()
	}
}

func (r *Recorder) writeSieved() {
	if len(r.sieved) > 0 {
		r.write(&certificate.Step{Kind: certificate.Sieve, Marks: r.sieved})
		r.sieved = r.sieved[:0]
	}
}
