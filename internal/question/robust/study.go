// Package robust asks whether a classifier keeps its label near the samples of a data set, and how far.
package robust

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Study is one question about each sample of a data set. Call [Study.Fit] first.
type Study struct {
	Network *network.Network
	Epsilon float64
	Target  *int         // the one class that an attacker wants on top; nil for any
	Data    *dataset.Set // laid out for the network
}

// Fit checks the question, and lays the data out for the network.
func (s *Study) Fit(data *dataset.Set) (err error) {
	classes := s.Network.Outputs()
	switch {
	case !(s.Epsilon >= 0) || math.IsInf(s.Epsilon, 0):
		return fmt.Errorf("epsilon is %v, but must be finite and not negative", s.Epsilon)
	case len(data.Labels) == 0:
		return errors.New("robustness needs samples with classes; check which column holds the label")
	case len(s.Network.In) != 1:
		return fmt.Errorf("robustness needs a model with one input tensor, but this has %d", len(s.Network.In))
	case classes < max(2, data.ClassCount()):
		return fmt.Errorf("robustness needs a score for each of the %d classes, but the model has %d outputs; "+
			"check that it goes with the data", max(2, data.ClassCount()), classes)
	case s.Target != nil && (*s.Target < 0 || *s.Target >= classes):
		return fmt.Errorf("the target %d is not one of the classes 0 to %d", *s.Target, classes-1)
	case s.Target != nil && !slices.ContainsFunc(data.Labels, func(label int) bool { return label != *s.Target }):
		return fmt.Errorf("every sample has the target class %d already; choose another", *s.Target)
	}
	s.Data, err = data.Fit(s.Network.Layers[s.Network.In[0]].Shape)
	if err != nil {
		return err
	}
	return s.checkLimits()
}

// checkLimits refuses, before any query, a sample whose region does not fit the network's limits.
func (s *Study) checkLimits() error {
	if s.Network.Limits == nil {
		return nil
	}
	for index := range s.Data.Len() {
		center := s.Data.InputFor(s.Network.Type, index)
		err := s.Network.Limits.Check(func(i int) (lower, upper float64) {
			lower, upper = center[i]-s.Epsilon, center[i]+s.Epsilon
			if s.Data.Image {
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
func (s *Study) Property(index int, epsilon float64) property.Robustness {
	p := property.Robustness{Radius: epsilon, Label: s.Data.Labels[index], Classes: s.Network.Outputs()}
	p.Center = s.Data.InputFor(s.Network.Type, index)
	if s.Data.Image {
		p.Max = 1
	}
	if s.Target != nil {
		p.Targets, p.Outright = []int{*s.Target}, true
	}
	return p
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
