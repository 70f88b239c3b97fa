// Package robust asks whether a classifier keeps its label near the samples of a data set, and how far.
package robust

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/question/nearby"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Study is one question about each sample of a data set. Call [Study.Fit] first.
type Study struct {
	nearby.Space
	Target *int // the one class that an attacker wants on top; nil for any
}

// Fit checks the question, and lays the data out for the network.
func (s *Study) Fit(data *dataset.Set) error {
	classes := s.Network.Outputs()
	if _, isBinary := s.Network.Threshold(); isBinary {
		classes = 2
	}
	switch {
	case len(data.Labels) == 0:
		return errors.New("robustness needs samples with classes; check which column holds the label")
	case classes < max(2, data.ClassCount()):
		return fmt.Errorf("robustness needs a score for each of the %d classes, but the model has %d outputs; "+
			"check that it goes with the data", max(2, data.ClassCount()), classes)
	case s.Target != nil && (*s.Target < 0 || *s.Target >= classes):
		return fmt.Errorf("the target %d is not one of the classes 0 to %d", *s.Target, classes-1)
	case s.Target != nil && !slices.ContainsFunc(data.Labels, func(label int) bool { return label != *s.Target }):
		return fmt.Errorf("every sample has the target class %d already; choose another", *s.Target)
	}
	return s.Space.Fit(data)
}

// Property returns the question about the ball of some radius around a sample.
func (s *Study) Property(index int, epsilon float64) property.Robustness {
	p := s.Ball(s.Center(index), epsilon)
	p.Label, p.Classes = s.Data.Labels[index], s.Network.Outputs()
	p.Threshold, _ = s.Network.Threshold()
	if s.Target != nil {
		p.Targets, p.Outright = []int{*s.Target}, true
	}
	return p
}

// Unwanted returns the condition that a sample loses its label.
func (s *Study) Unwanted(index int) nearby.Condition { return s.Property(index, 0).Unwanted }

// Scores returns one for each class, given the outputs of net. A binary classifier's threshold is that of class 0.
func Scores(net *network.Network, outputs []float64) []float64 {
	if threshold, isBinary := net.Threshold(); isBinary {
		return []float64{threshold, outputs[0]}
	}
	return outputs
}

// Winner returns the label if it scores above every other class, and otherwise the best of those.
func Winner(scores []float64, label int) int {
	best := label
	for j, score := range scores {
		if j != label && !(score < scores[best]) {
			best = j
		}
	}
	return best
}
