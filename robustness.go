package lodestar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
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
	CleanAccuracy     float64  `json:"clean_accuracy"`
	AttackedAccuracy  float64  `json:"attacked_accuracy"`
	CertifiedAccuracy float64  `json:"certified_accuracy"`
	Seconds           float64  `json:"seconds"`
	Samples           []Sample `json:"samples"`

	net    *network.Network
	data   *dataset.Set // laid out for net
	target *int
}

// Robustness asks of each labelled sample whether a classifier keeps its label nearby. Samples share
// the threads and the memory. If ctx ends, it returns those that are done, and the cause.
func Robustness(ctx context.Context, net *network.Network, data *dataset.Set, o RobustnessOptions) (*RobustnessReport, error) {
	start := time.Now()
	config, invalid := o.config()
	report, err := NewRobustnessReport(net, data, o)
	if err := cmp.Or(invalid, o.check(), err); err != nil {
		return nil, err
	}
	report.Samples = slices.Clone(o.Done)
	todo := o.remaining(data)
	workers := max(min(config.Threads, len(todo)), 1)
	o.Threads, o.Memory = config.Threads/workers, config.Memory/int64(workers)
	inner, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var mutex sync.Mutex
	parallel.For(workers, len(todo), func(_, k int) {
		if inner.Err() != nil {
			return
		}
		s, err := report.examine(inner, todo[k], o)
		if err != nil {
			fail(fmt.Errorf("sample %d: %w", todo[k], err))
		}
		mutex.Lock()
		defer mutex.Unlock()
		if inner.Err() == nil {
			if report.Samples = append(report.Samples, s); o.Progress != nil {
				o.Progress(s)
			}
		}
	})
	if inner.Err() != nil && ctx.Err() == nil {
		return nil, context.Cause(inner)
	}
	report.total(time.Since(start))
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
	r := &RobustnessReport{Epsilon: o.Epsilon, net: net, target: o.Target}
	if err := r.fit(data); err != nil {
		return nil, err
	}
	return r, nil
}

// fit checks the question, and lays the data out for the network.
func (r *RobustnessReport) fit(data *dataset.Set) (err error) {
	classes := r.net.Outputs()
	switch {
	case !(r.Epsilon >= 0) || math.IsInf(r.Epsilon, 0):
		return fmt.Errorf("epsilon is %v, but must be finite and not negative", r.Epsilon)
	case len(data.Labels) == 0:
		return errors.New("robustness needs samples with classes; check which column holds the label")
	case len(r.net.In) != 1:
		return fmt.Errorf("robustness needs a model with one input tensor, but this has %d", len(r.net.In))
	case classes < max(2, data.ClassCount()):
		return fmt.Errorf("robustness needs a score for each of the %d classes, but the model has %d outputs; check that it goes with the data",
			max(2, data.ClassCount()), classes)
	case r.target != nil && (*r.target < 0 || *r.target >= classes):
		return fmt.Errorf("the target %d is not one of the classes 0 to %d", *r.target, classes-1)
	case r.target != nil && !slices.ContainsFunc(data.Labels, func(label int) bool { return label != *r.target }):
		return fmt.Errorf("every sample has the target class %d already; choose another", *r.target)
	}
	if r.data, err = data.Fit(r.net.Layers[r.net.In[0]].Shape); err != nil {
		return err
	}
	return r.checkLimits()
}

// checkLimits refuses, before any query, a sample whose region does not fit the network's limits.
func (r *RobustnessReport) checkLimits() error {
	if r.net.Limits == nil {
		return nil
	}
	for index := range r.data.Len() {
		center := r.data.InputFor(r.net.Type, index)
		err := r.net.Limits.Check(func(i int) (lower, upper float64) {
			lower, upper = center[i]-r.Epsilon, center[i]+r.Epsilon
			if r.data.Image {
				return max(lower, 0), min(upper, 1)
			}
			return lower, upper
		})
		if err != nil {
			return fmt.Errorf("sample %d: %w", index, err)
		}
	}
	return nil
}

// Property returns the question about a sample of the data set at some epsilon.
func (r *RobustnessReport) Property(index int, epsilon float64) property.Robustness {
	p := property.Robustness{Radius: epsilon, Label: r.data.Labels[index], Classes: r.net.Outputs()}
	p.Center = r.data.InputFor(r.net.Type, index)
	if r.data.Image {
		p.Max = 1
	}
	if r.target != nil {
		p.Targets, p.Outright = []int{*r.target}, true
	}
	return p
}

func (r *RobustnessReport) examine(ctx context.Context, index int, o RobustnessOptions) (s Sample, err error) {
	start, p := time.Now(), r.Property(index, o.Epsilon)
	s = Sample{Index: index, Label: p.Label, Predicted: winner(r.net.Eval(p.Center), p.Label), Status: Undecided, Rival: -1}
	var result Result
	switch {
	case s.Predicted != s.Label:
		s.Status = Misclassified
	case o.Radius:
		s.Bracket = new(Bracket)
		*s.Bracket, err = Radius(ctx, r.net, p, o.RadiusOptions)
		if result.Counterexample, result.Nodes = s.Bracket.Counterexample, s.Bracket.Nodes; s.Bracket.Safe >= o.Epsilon {
			result.Verdict = Unsat
		}
	default:
		result, err = verifyRobustness(ctx, r.net, p, o.RadiusOptions)
	}
	if s.Counterexample = result.Counterexample; s.Counterexample != nil {
		s.Status, s.Rival = Attacked, winner(s.Counterexample.Outputs, s.Label)
	} else if result.Verdict == Unsat {
		s.Status = Certified
	}
	s.Nodes, s.Seconds = result.Nodes, time.Since(start).Seconds()
	return s, err
}

// winner returns the label if it scores above every other class, and otherwise the best of those.
func winner(scores []float64, label int) int {
	best := label
	for j, score := range scores {
		if j != label && !(score < scores[best]) {
			best = j
		}
	}
	return best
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

func (r *RobustnessReport) total(elapsed time.Duration) {
	slices.SortFunc(r.Samples, func(a, b Sample) int { return a.Index - b.Index })
	share := func(statuses ...Status) float64 {
		return float64(r.Count(statuses...)) / float64(max(len(r.Samples), 1))
	}
	r.CleanAccuracy, r.AttackedAccuracy = share(Certified, Undecided, Attacked), share(Certified, Undecided)
	r.CertifiedAccuracy, r.Seconds = share(Certified), elapsed.Seconds()
}
