package nearby

import (
	"iter"
	"slices"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/perturb"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Region is the inputs around one sample, at any size up to the space's [Space.Limit].
type Region struct {
	// Network is what queries speak of: the space's own or, for lighting, one that makes the image first.
	Network *network.Network
	Center  []float64 // the sample
	space   *Space
}

// Around returns the region of a sample.
func (s *Space) Around(index int) (r *Region, err error) {
	r = &Region{Network: s.Network, Center: s.Center(index), space: s}
	if s.isLit() {
		r.Network, err = perturb.Lit(s.Network, r.Center)
	}
	return r, err
}

// Ball returns the ball of some radius around a point, with no regard to features and no unwanted case.
func (s *Space) Ball(center []float64, radius float64) property.Robustness {
	ball := property.Robustness{Center: center, Radius: radius, Norm: s.Norm}
	if s.Data.Image {
		ball.Max = 1
	}
	return ball
}

// reach returns how far an input may move at some size, and the share of its own epsilon if it has one.
func (s *Space) reach(size float64) (epsilon, scale float64) {
	if s.Epsilon != 0 || !s.features().HasEpsilons() {
		epsilon = size
	}
	if s.Limit() > 0 {
		scale = size / s.Limit()
	}
	return epsilon, scale
}

// radii returns how far each feature may move by itself, at some size.
func (s *Space) radii(size float64) (radii []float64) {
	epsilon, scale := s.reach(size)
	for _, in := range s.features().Inputs {
		if in.Epsilon != nil {
			radii = append(radii, *in.Epsilon*scale)
		} else {
			radii = append(radii, epsilon)
		}
	}
	return radii
}

// box returns the range of each input within some size of a point, and the features there, if there are any.
func (s *Space) box(center []float64, size float64) (lo, hi []float64, near *feature.Table, err error) {
	if t := s.features(); t != nil {
		epsilon, scale := s.reach(size)
		near, err = t.Around(center, epsilon, scale)
		if err != nil {
			return nil, nil, nil, err
		}
		lo, hi = near.Box()
	} else {
		for _, x := range center {
			lo, hi = append(lo, x-size), append(hi, x+size)
		}
	}
	for i := 0; s.Data.Image && i < len(lo); i++ {
		lo[i], hi[i] = max(lo[i], 0), min(hi[i], 1)
	}
	return lo, hi, near, nil
}

// Box returns the range of each input in a ball of some size around a sample.
func (s *Space) Box(index int, size float64) (lo, hi []float64, err error) {
	lo, hi, _, err = s.box(s.Center(index), size)
	return lo, hi, err
}

// A Condition builds a part of a query.
type Condition func(*property.Builder) (property.Formula, error)

// Anything is the condition of a query that only gives a region.
func Anything(*property.Builder) (property.Formula, error) { return property.True, nil }

// Query returns the flat query that some input of the region, at a size, meets a condition.
func (r *Region) Query(size float64, unwanted Condition) (*property.Query, error) {
	return r.query(size, nil, unwanted)
}

// partBounds is about how many comparisons one of [Region.Queries] has, which keeps its memory in check.
const partBounds = 1 << 21

// Queries yields queries of which one holds just if [Region.Query] does. Only a patch takes several.
func (r *Region) Queries(size float64, unwanted Condition) iter.Seq2[*property.Query, error] {
	return func(yield func(*property.Query, error) bool) {
		if r.space.Patch == 0 {
			yield(r.Query(size, unwanted))
			return
		}
		for places := range slices.Chunk(r.space.patch().Places(), max(partBounds/(2*len(r.Center)), 1)) {
			if !yield(r.query(size, places, unwanted)) {
				return
			}
		}
	}
}

// QueryAt is [Region.Query] without the places of a patch that cannot hold a certain point.
func (r *Region) QueryAt(size float64, inputs []float64, unwanted Condition) (*property.Query, error) {
	if r.space.Patch == 0 {
		return r.Query(size, unwanted)
	}
	return r.query(size, []perturb.Place{r.space.patch().Locate(r.Center, inputs)}, unwanted)
}

func (r *Region) query(size float64, places []perturb.Place, unwanted Condition) (*property.Query, error) {
	var b property.Builder
	more, err := unwanted(&b)
	if err != nil {
		return nil, err
	}
	inputs, err := r.inputs(&b, size, places)
	if err != nil {
		return nil, err
	}
	conditions := []property.Formula{inputs, more}
	if places != nil { // the last disjunction is expanded first, so each box is then read only once
		slices.Reverse(conditions)
	}
	q, err := b.Build(property.Flat(r.Network.Inputs(), r.Network.Outputs()), conditions...)
	if t := r.Network.Features(); t != nil && err == nil {
		q = t.Label(q, 0)
	}
	return q, err
}

func (r *Region) inputs(b *property.Builder, size float64, places []perturb.Place) (property.Formula, error) {
	s := r.space
	switch {
	case s.Patch != 0:
		return s.patch().Region(b, r.Center, places...)
	case s.isLit():
		return perturb.Lighting{Brightness: size * s.Brightness, Contrast: size * s.Contrast}.Region(b)
	case s.features() == nil:
		return s.Ball(r.Center, size).Region(b)
	}
	lo, hi, near, err := s.box(r.Center, size)
	if err != nil {
		return property.False, err
	}
	valid := b.And(b.Box(lo, hi), near.Kinds(b, property.X))
	if s.Norm == property.LInf {
		return valid, nil
	}
	ball, err := b.Ball(s.Norm, property.X, r.Center, s.radii(size)...)
	return b.And(valid, ball), err
}

// Sample returns what the space's network receives at a point of the region.
func (r *Region) Sample(inputs []float64) []float64 {
	if r.space.isLit() {
		return perturb.Image(r.Network, inputs)
	}
	return inputs
}

// Place returns where the patch lies at a point of the region.
func (r *Region) Place(inputs []float64) perturb.Place {
	return r.space.patch().Locate(r.Center, inputs)
}
