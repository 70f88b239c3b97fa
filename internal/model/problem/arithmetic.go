package problem

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// An Arithmetic is what a proof speaks of. The empty one is Float32 if the query declares that, and otherwise Real.
type Arithmetic string

// The arithmetics. Each element type covers real arithmetic as well.
const (
	Real    Arithmetic = "real"
	Float32 Arithmetic = "float32"
	Float64 Arithmetic = "float64"
	// Strongest is Float32 if the query declares that. Otherwise it is the networks' own element type, with
	// [Set.InReal] to fall back on; or Real, if their execution has no model.
	Strongest Arithmetic = "strongest"
	// Probed is Strongest without the first attempt.
	Probed Arithmetic = "probed"
)

// Resolve returns the arithmetic in which to read q.
func (a Arithmetic) Resolve(q *property.Query) (Arithmetic, error) {
	switch {
	case a == Real || a == Float32 || a == Float64:
		return a, nil
	case a != "" && a != Strongest && a != Probed:
		return "", fmt.Errorf("there is no arithmetic %q; choose real, float32 or float64", string(a))
	case declaresFloat32(q):
		return Float32, nil
	}
	return Real, nil
}

func declaresFloat32(q *property.Query) bool {
	return slices.ContainsFunc(q.Tensors, func(t property.Tensor) bool { return t.Type == string(Float32) })
}

func (a Arithmetic) lower(sources []graph.Source) (*graph.Graph, error) {
	switch a {
	case Float32:
		return graph.LowerFloat32(sources...)
	case Float64:
		return graph.LowerFloat64(sources...)
	}
	return graph.Lower(sources...)
}

// strongestModel is newModel for any arithmetic, [Strongest] included.
func strongestModel(
	ctx context.Context, nets []*network.Network, q *property.Query, a Arithmetic, w workshop,
) (*Model, error) {
	if a != Strongest && a != Probed || declaresFloat32(q) || len(nets) == 0 || nets[0] == nil {
		return newModel(ctx, nets, q, a, w)
	}
	own := Float32
	if a == Probed || neurons(nets[0]) > mostTentative {
		own = Real
	} else if nets[0].Type == network.Float64 {
		own = Float64
	}
	m, err := newModel(ctx, nets, q, own, w)
	if err != nil && own != Real {
		m, err = newModel(ctx, nets, q, Real, w)
	}
	if err != nil {
		return nil, err
	}
	m.AsItRuns = true
	return m, nil
}

// mostTentative is the most neurons in a network that is first tried in its own arithmetic. Beyond it the allowances
// for rounding leave no proof, and a second graph costs gigabytes.
const mostTentative = 1 << 22

func neurons(net *network.Network) (count int) {
	for i := range net.Layers {
		if _, constant := net.Layers[i].Op.(network.Constant); !constant {
			count += net.Layers[i].Shape.Size()
		}
	}
	return count
}

// Tentative reports whether a proof in the model's arithmetic may give way to one in real arithmetic.
func (m *Model) Tentative() bool { return m.AsItRuns && m.Arithmetic != Real }

// InReal returns a tentative set in real arithmetic. Its problems have the same numbers.
func (s *Set) InReal() *Set {
	m, err := newModel(context.Background(), s.Networks, s.Query, Real, s.workshop)
	if err != nil {
		panic(err) // real arithmetic accepts all that an execution does
	}
	m.AsItRuns = true
	if s.listed {
		m.discrete = s.discrete
	}
	plain := *s
	plain.Model, plain.regions = m, slices.Clone(s.regions)
	if m.discrete != nil {
		plain.lattice = m.discrete.lattice
	}
	shareMargins(plain.regions)
	return &plain
}

// outerEnd returns a float64 at or beyond the end of b, negated if it is a lower bound. In float32 it
// also takes in the nearest float32, which is what a model is given for a point at that end.
func (a Arithmetic) outerEnd(b *property.Bound) float64 {
	lo, end := b.Value.Enclose()
	if !b.Upper {
		end = -lo
	}
	if a == Float32 && math.Abs(end) <= math.MaxFloat32 {
		return max(end, float64(float32(end)))
	}
	return end
}

// CheckOverflow must pass for a proof of p to count. In real arithmetic it always does.
func (p *Problem) CheckOverflow() error {
	if p.Arithmetic == Real || len(p.Cases) == 0 {
		return nil
	}
	return p.guard().Check(p.Lo, p.Hi)
}

// CheckOverflow checks each problem of s.
func (s *Set) CheckOverflow(ctx context.Context) error {
	for i := 0; i < s.Len() && s.Arithmetic != Real; i++ {
		if err := cmp.Or(context.Cause(ctx), s.At(i).CheckOverflow()); err != nil {
			return err
		}
	}
	return nil
}

// Largest returns the largest number of the narrowest element type that the networks compute in.
func (m *Model) Largest() float64 {
	largest := math.MaxFloat64
	for _, net := range m.Networks {
		for i := range net.Layers {
			switch net.Layers[i].Type {
			case network.Float32:
				largest = min(largest, math.MaxFloat32)
			case network.Float16:
				largest = min(largest, 65504)
			}
		}
	}
	return largest
}

// MayOverflow returns the first neurons that intervals do not keep within [Model.Largest] on the box.
func (p *Problem) MayOverflow() []graph.Neuron { return p.guard().Beyond(p.Lo, p.Hi, p.Largest()) }
