package lodestar

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/question/nearby"
	"github.com/lodestar-verifier/lodestar/internal/question/robust"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/perturb"
	"github.com/lodestar-verifier/lodestar/property"
)

// RobustnessOptions tell what to ask about each sample of a data set.
type RobustnessOptions struct {
	RadiusOptions
	// Epsilon is how far each input may move, in the data's units. Pixels stay in [0, 1]. If the network's
	// [network.Names] have features, the inputs keep to their ranges and kinds, and to any epsilons of their own.
	Epsilon float64
	// Perturbation gives the norm of Epsilon, or takes its place.
	Perturbation
	// Target, if set, is the one class that an attacker wants on top. Its own samples are left out.
	Target *int
	// Radius asks for each sample's largest safe epsilon, up to Epsilon. The features' own epsilons shrink in
	// proportion. With no Epsilon, a radius is the share, up to 1, of those or of the change of lighting.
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
	Attack         *Attack         `json:"attack,omitempty"` // the counterexample in words, unless it is noise on an image
	Bracket        *Bracket        `json:"radius,omitempty"` // of a correct sample, if asked for
	Nodes          int64           `json:"nodes"`
	Seconds        float64         `json:"seconds"`
}

// A RobustnessReport has a row for each sample, in order, and their totals.
type RobustnessReport struct {
	Epsilon float64 `json:"epsilon"`
	Perturbation
	Classes []string `json:"classes,omitempty"` // the name of each, if they have names
	Fixed   []string `json:"fixed,omitempty"`   // the features that could not move, such as an integer by less than 1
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
	examine := func(ctx context.Context, index int) (Sample, error) { return m.examine(ctx, report, index, o) }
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
// [RobustnessReport.Query] tells what [Robustness] would ask about each.
func NewRobustnessReport(net *network.Network, data *dataset.Set, o RobustnessOptions) (*RobustnessReport, error) {
	if o.Radius && o.Patch != 0 {
		return nil, errors.New("a patch has no radius; ask about one side at a time")
	}
	r := &RobustnessReport{Epsilon: o.Epsilon, Perturbation: o.Perturbation, Classes: data.Classes}
	r.study.Space = nearby.Space{Network: net, Epsilon: o.Epsilon, Perturbation: nearby.Perturbation(o.Perturbation)}
	r.study.Target = o.Target
	if err := r.study.Fit(data); err != nil {
		return nil, err
	}
	r.Fixed = r.study.Fixed()
	if t := net.Names.Features; t != nil && r.Classes == nil && len(t.Outputs) > 1 {
		for _, out := range t.Outputs {
			r.Classes = append(r.Classes, out.Name)
		}
	}
	return r, nil
}

// Limit returns the size of the whole question: its epsilon, or 1 if something else takes the place of that.
func (r *RobustnessReport) Limit() float64 { return r.study.Limit() }

// Within says how far a sample may move, as in "0.1" or "any 2 × 2 patch".
func (r *RobustnessReport) Within() string { return r.study.String() }

// Class returns the name of a class, or else its number.
func (r *RobustnessReport) Class(k int) string {
	if k < len(r.Classes) {
		return r.Classes[k]
	}
	return strconv.Itoa(k)
}

// Scores returns one for each class, given the model's outputs. They differ only for a binary classifier with one
// output, whose [network.Network.Threshold] stands as the score of class 0.
func (r *RobustnessReport) Scores(outputs []float64) []float64 {
	return robust.Scores(r.study.Network, outputs)
}

// Query returns the question about a sample, at some size up to the [RobustnessReport.Limit], and the network that
// it is about. For lighting that is one from [perturb.Lit], and otherwise the model's.
func (r *RobustnessReport) Query(index int, size float64) (*network.Network, *property.Query, error) {
	region, err := r.study.Around(index)
	if err != nil {
		return nil, nil, err
	}
	q, err := region.Query(size, r.study.Unwanted(index))
	return region.Network, q, err
}

// Property returns the question about the plain ball of some radius around a sample. Unlike
// [RobustnessReport.Query] it knows nothing of features, patches and lighting.
func (r *RobustnessReport) Property(index int, epsilon float64) property.Robustness {
	return r.study.Property(index, epsilon)
}

// Box returns the range of each input within some epsilon of a sample.
func (r *RobustnessReport) Box(index int, epsilon float64) (lo, hi []float64, err error) {
	return r.study.Box(index, epsilon)
}

// Names returns the table that names the inputs, by the model's features or the data's columns. It may be nil.
func (r *RobustnessReport) Names() *feature.Table { return r.study.Names() }

// Layout tells how the model's inputs hold an image. It is zero unless the samples are images of a known shape.
func (r *RobustnessReport) Layout() perturb.Layout { return r.study.Layout }

func (m *Model) examine(ctx context.Context, r *RobustnessReport, index int, o RobustnessOptions) (Sample, error) {
	start := time.Now()
	s := Sample{Index: index, Label: r.study.Data.Labels[index], Status: Misclassified, Rival: -1}
	s.Predicted = robust.Winner(r.Scores(r.study.Network.Eval(r.study.Center(index))), s.Label)
	var err error
	if s.Predicted == s.Label {
		err = m.decide(ctx, r, &s, o)
	}
	s.Seconds = time.Since(start).Seconds()
	return s, err
}

// decide fills in the outcome for a sample that is classified correctly.
func (m *Model) decide(ctx context.Context, r *RobustnessReport, s *Sample, o RobustnessOptions) error {
	region, err := r.study.Around(s.Index)
	if err != nil {
		return err
	}
	unwanted, model := r.study.Unwanted(s.Index), m.of(region.Network)
	ask := func(size float64) (Result, error) {
		return model.verifyAny(ctx, o.RadiusOptions, region.Queries(size, unwanted))
	}
	var found *Counterexample
	s.Status = Undecided
	if o.Radius {
		b, err := o.bracket(ctx, r.Limit(), ask)
		if err != nil {
			return err
		}
		s.Bracket, s.Arithmetic = &b, b.Arithmetic
		found, s.Nodes = b.Counterexample, b.Nodes
		if b.Safe >= r.Limit() {
			s.Status = Certified
		}
	} else {
		result, err := ask(r.Limit())
		if err != nil {
			return err
		}
		found, s.Nodes = result.Counterexample, result.Nodes
		if result.Safe() {
			s.Status, s.Arithmetic = Certified, result.Arithmetic
		}
	}
	if found == nil {
		return nil
	}
	point := r.study.Simplify(region, s.Index, found.Values)
	r.explain(s, region, Counterexample{Inputs: point[0], Outputs: point[1], Values: point})
	s.Status, s.Rival = Attacked, robust.Winner(r.Scores(s.Counterexample.Outputs), s.Label)
	return nil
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
