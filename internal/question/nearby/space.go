// Package nearby gives the region around each sample of a data set: a ball, cut by the model's features, or the
// images that a patch or a change of lighting makes.
package nearby

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/perturb"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Perturbation is package lodestar's, which describes it.
type Perturbation struct {
	Norm                 property.Norm
	Patch                int
	Brightness, Contrast float64
}

// A Space is a data set, and how far its samples may move. Call [Space.Fit] first.
type Space struct {
	Network *network.Network
	Epsilon float64
	Perturbation

	Data   *dataset.Set   // laid out for the network
	Layout perturb.Layout // zero unless the samples are images of a known shape
}

// Fit checks the question, and lays the data out for the network.
func (s *Space) Fit(data *dataset.Set) (err error) {
	shape := s.Network.Layers[s.Network.In[0]].Shape
	if tensors := len(s.Network.In); tensors > 1 && tensors == s.Network.Inputs() && !data.Image {
		shape = network.Shape{tensors} // a table, with a tensor for each column
	} else if tensors != 1 {
		return fmt.Errorf("a question about samples needs a model with one input tensor, or one for each column, "+
			"but this has %d", tensors)
	}
	s.Data, err = data.Fit(shape)
	if err != nil {
		return err
	}
	if stored := data.Shape; data.Image && len(stored) == 3 {
		s.Layout = perturb.Layout{Channels: stored[0], Height: stored[1], Width: stored[2]}
		s.Layout.ChannelsLast = data.MovesChannels(shape)
	}
	if err := s.check(); err != nil {
		return err
	}
	return s.checkSamples()
}

func (s *Space) features() *feature.Table { return s.Network.Names.Features }

func (s *Space) patch() perturb.Patch { return perturb.Patch{Side: s.Patch, Layout: s.Layout} }

func (s *Space) isLit() bool { return s.Brightness != 0 || s.Contrast != 0 }

// IsBall reports whether each input moves by an epsilon, and not under a patch or with the light.
func (s *Space) IsBall() bool { return s.Patch == 0 && !s.isLit() }

// Names returns the table that names the inputs: the network's, or else one of the data's columns, or nil.
func (s *Space) Names() *feature.Table {
	named := *s.Network
	if named.Names.Columns == nil {
		named.Names.Columns = s.Data.InputColumns
	}
	return named.Features()
}

// Limit returns the size of the whole region, to which smaller ones are in proportion. It is the epsilon, or 1
// if something else takes its place.
func (s *Space) Limit() float64 {
	if s.Epsilon == 0 && (!s.IsBall() || s.features().HasEpsilons()) {
		return 1
	}
	return s.Epsilon
}

// colours is the most channels that a data set moves to the front.
const colours = 3

func (s *Space) check() error {
	if t := s.features(); t != nil {
		if err := t.Fits(s.Network.Inputs(), s.Network.Outputs()); err != nil {
			return err
		}
	}
	narrowsPixel := func(in feature.Input) bool { return in.Min > 0 || in.Max < 1 || in.IsWhole() || in.Epsilon != nil }
	switch {
	case !(s.Epsilon >= 0) || math.IsInf(s.Epsilon, 0):
		return fmt.Errorf("epsilon is %v, but must be finite and not negative", s.Epsilon)
	case s.IsBall():
		return cmp.Or(s.Norm.Check(), s.checkMoves())
	case s.Norm != property.LInf:
		return errors.New("a norm measures an epsilon, which a patch or a change of lighting does not have; leave it out")
	case s.Epsilon != 0 || s.Patch != 0 && s.isLit():
		return errors.New("an epsilon, a patch and a change of lighting are three questions; ask one at a time")
	case !s.Data.Image:
		return errors.New("patches and lighting are for images; if the data holds pixels, give the option Pixels")
	case s.features() != nil && slices.ContainsFunc(s.features().Inputs, narrowsPixel):
		return errors.New("patches and lighting give each pixel any value in [0, 1], which the features do not " +
			"allow; leave them out")
	case s.isLit():
		return perturb.Lighting{Brightness: s.Brightness, Contrast: s.Contrast}.Check()
	case s.Layout.Size() == 0:
		return errors.New("a patch needs the height and width of the images; give the option Shape")
	case s.Layout.Channels > max(s.Layout.Width, colours):
		return fmt.Errorf("images of shape %d,%d,%d seem to have their channels last, where only 1 or 3 are known for "+
			"such; for a patch, give the data and the model their channels first",
			s.Layout.Channels, s.Layout.Height, s.Layout.Width)
	}
	return s.patch().Check()
}

// checkMoves refuses an epsilon that would prove every sample safe just because nothing can move by so little.
func (s *Space) checkMoves() error {
	t := s.features()
	if t == nil || s.Limit() == 0 {
		return nil
	}
	features := len(t.Inputs)
	for _, g := range t.Groups() {
		features -= len(g.Inputs) - 1
	}
	if len(s.Fixed()) < features {
		return nil
	}
	return errors.New("no input can move: by the features they are whole numbers or categories, which need an " +
		"epsilon of 1 or more (a category 2 in the L1 norm, and 1.42 in L2), or have none; raise the epsilon, " +
		"or give other features")
}

// checkSamples refuses, before any query, a sample that is not valid or whose region passes the network's limits.
func (s *Space) checkSamples() error {
	if !s.IsBall() || s.Network.Limits == nil && s.features() == nil {
		return nil
	}
	for index := range s.Data.Len() {
		lo, hi, err := s.Box(index, s.Limit())
		if err == nil {
			err = s.Network.Limits.Check(func(i int) (lower, upper float64) { return lo[i], hi[i] })
		}
		if err != nil {
			return fmt.Errorf("sample %d: %w", index, err)
		}
	}
	return nil
}

// Center returns a sample as the network takes it.
func (s *Space) Center(index int) []float64 { return s.Data.InputFor(s.Network.Type, index) }

// Fixed returns the names of the features that cannot move in any sample's region: inputs, and whole groups.
func (s *Space) Fixed() (names []string) {
	t := s.features()
	if t == nil || !s.IsBall() {
		return nil
	}
	radii := s.radii(s.Limit())
	shares := map[string][]float64{} // in each group, of its radius that a flip of an input takes
	for i, in := range t.Inputs {
		if in.Moves(s.Epsilon) {
			shares[in.Group] = append(shares[in.Group], 1/radii[i])
		} else if in.Group == "" {
			names = append(names, in.Name)
		}
	}
	for _, g := range t.Groups() {
		flips := slices.Sorted(slices.Values(shares[g.Name])) // a change of category takes two
		if len(flips) < 2 || s.Norm.Distance(flips[:2], []float64{0, 0}) > 1 {
			names = append(names, g.Name)
		}
	}
	return names
}

// String says how far a sample may move, after the word "within".
func (s *Space) String() string {
	var parts []string
	add := func(given bool, format string, args ...any) {
		if given {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(s.Patch != 0, "any %d × %[1]d patch", s.Patch)
	add(s.Brightness != 0, "brightness ±%.6g", s.Brightness)
	add(s.Contrast != 0, "contrast ±%.6g", s.Contrast)
	add(s.IsBall() && s.Limit() == s.Epsilon, "%.6g", s.Epsilon)
	add(s.IsBall() && s.features().HasEpsilons(), "the features' own epsilons")
	if s.Norm != property.LInf {
		return words.List(parts, "and") + " in the L" + s.Norm.String() + " norm"
	}
	return words.List(parts, "and")
}
