package lodestar

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/question/robust"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// RobustnessOptions tell what to ask about each sample of a data set.
type RobustnessOptions struct {
	RadiusOptions
	// Epsilon is how far each input may move, in the data's units. Pixels stay in [0, 1].
	Epsilon float64
	// Target, if set, is the one class that an attacker wants on top. Its own samples are left out.
	Target *int
	// Radius asks for each sample's largest safe epsilon, up to Epsilon.
	Radius bool
	// Shard picks the samples to examine. They keep their numbers in the whole data set.
	Shard Shard
	// Done are samples from an earlier run of the same question. They join the report unchecked.
	Done []Sample
	// Progress, if set, is called with each other sample as it ends, by one goroutine at a time.
	Progress func(Sample)
}

// A Shard is one of Count equal shares of a list: every Count-th item, starting with the Index-th.
// Index counts from 1. The zero value is the whole list.
type Shard struct{ Index, Count int }

// Has reports whether the item at place i, from 0, is in the shard.
func (s Shard) Has(i int) bool { return s.Count == 0 || i%s.Count == s.Index-1 }

// A Status tells what became of a sample.
type Status string

// The statuses.
const (
	Certified     Status = "certified"     // proved to keep its label within epsilon
	Attacked      Status = "attacked"      // correct, but a counterexample lies within epsilon
	Undecided     Status = "undecided"     // correct, and neither proved nor refuted
	Misclassified Status = "misclassified" // wrong as it stands
)

// A Sample is the outcome for one sample of a data set.
type Sample struct {
	Index     int    `json:"index"` // in the data set, from 0
	Label     int    `json:"label"`
	Predicted int    `json:"predicted"` // a tie counts against the label
	Status    Status `json:"status"`
	// Arithmetic is that of the proof: at epsilon, or of the safe end of the Bracket. It is empty if there is none.
	Arithmetic Arithmetic `json:"arithmetic,omitempty"`
	// Rival is the class that the counterexample favours, or -1 if there is none.
	Rival          int             `json:"rival"`
	Counterexample *Counterexample `json:"-"`
	Bracket        *Bracket        `json:"radius,omitempty"` // of a correct sample, if asked for
	Nodes          int64           `json:"nodes"`
	Seconds        float64         `json:"seconds"`
}

// A RobustnessReport has a row for each sample, in order, and their totals.
type RobustnessReport struct {
	Epsilon float64 `json:"epsilon"`
	// The shares of the samples that are correct, that are correct with no counterexample known, and
	// that are proved to have none. The true robust accuracy lies between the last two.
	CleanAccuracy     float64 `json:"clean_accuracy"`
	AttackedAccuracy  float64 `json:"attacked_accuracy"`
	CertifiedAccuracy float64 `json:"certified_accuracy"`
	// Proofs counts the samples that have a proof, by its arithmetic. Those in [ArithmeticReal] do not cover the
	// model's own rounding.
	Proofs  map[Arithmetic]int `json:"proofs"`
	Seconds float64            `json:"seconds"`
	Samples []Sample           `json:"samples"`

	study robust.Study
}

// Robustness is [Model.Robustness] for a single question.
func Robustness(
	ctx context.Context, net *network.Network, data *dataset.Set, o RobustnessOptions,
) (*RobustnessReport, error) {
	return Compile(net).Robustness(ctx, data, o)
}

// Robustness asks of each labelled sample whether a classifier keeps its label nearby. Samples share
// the threads and the memory. If ctx ends, it returns those that are done, and the cause.
func (m *Model) Robustness(ctx context.Context, data *dataset.Set, o RobustnessOptions) (*RobustnessReport, error) {
	start := time.Now()
	config, invalid := o.config()
	net, err := m.single()
	if err := cmp.Or(invalid, o.check(), err); err != nil {
		return nil, err
	}
	report, err := NewRobustnessReport(net, data, o)
	if err != nil {
		return nil, err
	}
	report.Samples = slices.Clone(o.Done)
	todo := o.remaining(data)
	workers := max(min(config.Threads, len(todo)), 1)
	o.Threads, o.Memory = config.Threads/workers, config.Memory/int64(workers)
	examine := func(ctx context.Context, index int) (Sample, error) { return m.examine(ctx, &report.study, index, o) }
	err = robust.Each(ctx, workers, todo, examine, func(s Sample) {
		report.Samples = append(report.Samples, s)
		if o.Progress != nil {
			o.Progress(s)
		}
	})
	if err != nil {
		return nil, err
	}
	report.Total()
	report.Seconds = time.Since(start).Seconds()
	return report, context.Cause(ctx)
}

// remaining returns the indices of the samples to examine.
func (o *RobustnessOptions) remaining(data *dataset.Set) (todo []int) {
	done := map[int]bool{}
	for _, s := range o.Done {
		done[s.Index] = true
	}
	for i, label := range data.Labels {
		if !done[i] && o.Shard.Has(i) && (o.Target == nil || label != *o.Target) {
			todo = append(todo, i)
		}
	}
	return todo
}

// NewRobustnessReport checks a question, and returns a report with no samples. Its
// [RobustnessReport.Property] tells what [Robustness] would ask about each.
func NewRobustnessReport(net *network.Network, data *dataset.Set, o RobustnessOptions) (*RobustnessReport, error) {
	r := &RobustnessReport{Epsilon: o.Epsilon, study: robust.Study{Network: net, Epsilon: o.Epsilon, Target: o.Target}}
	if err := r.study.Fit(data); err != nil {
		return nil, err
	}
	return r, nil
}

// Property returns the question about a sample of the data set at some epsilon.
func (r *RobustnessReport) Property(index int, epsilon float64) property.Robustness {
	return r.study.Property(index, epsilon)
}

func (m *Model) examine(ctx context.Context, study *robust.Study, index int, o RobustnessOptions) (Sample, error) {
	start := time.Now()
	p := study.Property(index, o.Epsilon)
	s := Sample{Index: index, Label: p.Label, Status: Undecided, Rival: -1}
	s.Predicted = robust.Winner(study.Network.Eval(p.Center), p.Label)
	switch {
	case s.Predicted != s.Label:
		s.Status = Misclassified
	case o.Radius:
		b, err := m.Radius(ctx, p, o.RadiusOptions)
		if err != nil {
			return s, err
		}
		s.Bracket, s.Arithmetic = &b, b.Arithmetic
		s.Counterexample, s.Nodes = b.Counterexample, b.Nodes
		if b.Safe >= o.Epsilon {
			s.Status = Certified
		}
	default:
		result, err := m.verifyRobustness(ctx, p, o.RadiusOptions)
		if err != nil {
			return s, err
		}
		s.Counterexample, s.Nodes = result.Counterexample, result.Nodes
		if result.Safe() {
			s.Status, s.Arithmetic = Certified, result.Arithmetic
		}
	}
	if s.Counterexample != nil {
		s.Status, s.Rival = Attacked, robust.Winner(s.Counterexample.Outputs, s.Label)
	}
	s.Seconds = time.Since(start).Seconds()
	return s, nil
}

// Count returns the number of samples that have one of the statuses.
func (r *RobustnessReport) Count(statuses ...Status) (n int) {
	for _, s := range r.Samples {
		if slices.Contains(statuses, s.Status) {
			n++
		}
	}
	return n
}

// Total puts the samples in order, and sets the accuracies and Proofs from them.
func (r *RobustnessReport) Total() {
	slices.SortFunc(r.Samples, func(a, b Sample) int { return a.Index - b.Index })
	share := func(statuses ...Status) float64 {
		return float64(r.Count(statuses...)) / float64(max(len(r.Samples), 1))
	}
	r.CleanAccuracy, r.AttackedAccuracy = share(Certified, Undecided, Attacked), share(Certified, Undecided)
	r.CertifiedAccuracy = share(Certified)
	r.Proofs = map[Arithmetic]int{}
	for _, s := range r.Samples {
		if s.Arithmetic != "" {
			r.Proofs[s.Arithmetic]++
		}
	}
}
