package stars

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A Union is the points that lie in any of its stars, which all have one dimension.
type Union []*Star

// Affine returns the points w·x + b for x in u: a star for each of its own, in order.
func (u Union) Affine(w [][]float64, b []float64) (Union, error) {
	if len(u) == 0 {
		return nil, nil
	}
	n := u[0].Dimension()
	if err := checkRows(w, b, n); err != nil {
		return nil, err
	}
	if len(b) == 0 {
		return nil, errors.New("the matrix has no rows")
	}
	m := linear.NewDense(len(b), n, slices.Concat(w...))
	node := graph.Node{Kind: graph.Linear, Size: len(b), Terms: []graph.Term{{Matrix: m}}, Bias: b}
	return u.through(context.Background(), node, Refinement{}) // a linear map solves nothing, so it drops no star
}

// Intersect returns the points x of u with h·x ≤ g, without the stars that are left empty.
func (u Union) Intersect(h [][]float64, g []float64) (Union, error) {
	parts, err := u.cut(h, g)
	return slices.DeleteFunc(parts, (*Star).IsEmpty), err
}

// cut adds the constraints h·x ≤ g to a copy of each star.
func (u Union) cut(h [][]float64, g []float64) (Union, error) {
	if len(h) == 0 {
		return slices.Clone(u), checkRows(h, g, 0)
	}
	if err := checkRows(h, g, len(h[0])); err != nil {
		return nil, err
	}
	parts, err := u.Affine(h, make([]float64, len(g)))
	for i, image := range parts {
		parts[i] = new(*u[i])
		parts[i].require(image, g)
	}
	return parts, err
}

// ReLU applies max(x, 0) to each coordinate. To r, the coordinates are the neurons of one layer.
func (u Union) ReLU(ctx context.Context, r Refinement) (Union, error) {
	return u.activate(ctx, relax.ReLU{}, r)
}

// Sigmoid is like [Union.ReLU], for 1/(1 + e^−x).
func (u Union) Sigmoid(ctx context.Context, r Refinement) (Union, error) {
	return u.activate(ctx, relax.Sigmoid{}, r)
}

// Tanh is like [Union.ReLU], for the hyperbolic tangent.
func (u Union) Tanh(ctx context.Context, r Refinement) (Union, error) {
	return u.activate(ctx, relax.Tanh{}, r)
}

func (u Union) activate(ctx context.Context, f relax.Func, r Refinement) (Union, error) {
	if len(u) == 0 {
		return nil, nil
	}
	return u.through(ctx, graph.Node{Kind: graph.Function, Name: f.Name(), Size: u[0].Dimension(), Func: f}, r)
}

// through returns the image of u, which is not empty, under one node.
func (u Union) through(ctx context.Context, node graph.Node, r Refinement) (image Union, err error) {
	g := &graph.Graph{Nodes: []graph.Node{{Kind: graph.Input, Size: u[0].Dimension()}, node}}
	if err := WalkUnion(ctx, Job{Graph: g, Refinement: r, Threads: 1}, u, image.collect); err != nil {
		return nil, err
	}
	return image, nil
}

// WalkUnion runs a job from each star of u, and calls yield, never twice at once, with each output star.
func WalkUnion(ctx context.Context, job Job, u Union, yield func(*Star) error) error {
	var turn sync.Mutex
	var failed error
	job.Visit = func(leaf *Leaf) error {
		s := leaf.Star()
		if !roundoff.Finite(s.Radius...) {
			return ErrUnbounded
		}
		turn.Lock()
		defer turn.Unlock()
		if failed == nil {
			failed = yield(s)
		}
		return failed
	}
	for _, s := range u {
		if job.Memory > 0 && !s.isBox() && int64(s.Dimension())*int64(s.Variables()) > job.Memory/8 {
			return ErrMemory // even to check it would take long
		}
		if err := s.Validate(); err != nil {
			return err
		}
		if s.Dimension() != job.Graph.Inputs() {
			return fmt.Errorf("a star has %d coordinates, but there are %d inputs", s.Dimension(), job.Graph.Inputs())
		}
		job.Input = s
		if _, err := job.Walk(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (u *Union) collect(s *Star) error {
	*u = append(*u, s)
	return nil
}

// Bounds returns the least box that holds u, rounded outward. It reports false if u is empty.
func (u Union) Bounds() (lo, hi []float64, ok bool) {
	if len(u) == 0 {
		return nil, nil, false
	}
	n := u[0].Dimension()
	lo, hi = slices.Repeat([]float64{math.Inf(1)}, n), slices.Repeat([]float64{math.Inf(-1)}, n)
	var e extender
	for _, s := range u {
		ok = e.Extend(lo, hi, s) || ok
	}
	if !ok {
		return nil, nil, false
	}
	return lo, hi, true
}

// IsEmpty reports whether every star is empty.
func (u Union) IsEmpty() bool {
	return !slices.ContainsFunc(u, func(s *Star) bool { return !s.IsEmpty() })
}

// Contains reports whether some star contains x.
func (u Union) Contains(x []float64, tolerance float64) bool {
	return slices.ContainsFunc(u, func(s *Star) bool { return s.Contains(x, tolerance) })
}

// Sample returns n points, each from a star picked with equal odds, or none if u is empty.
func (u Union) Sample(rng *rand.Rand, n int) (points [][]float64) {
	left := slices.Clone(u)
	samplers := map[*Star]*sampler{}
	for len(points) < n && len(left) > 0 {
		i := rng.IntN(len(left))
		s := left[i]
		if samplers[s] == nil {
			samplers[s] = newSampler(s, rng)
		}
		if samplers[s] == nil {
			left = slices.Delete(left, i, i+1)
		} else {
			points = append(points, s.At(samplers[s].next()))
		}
	}
	return points
}

// Polygons returns [Star.Polygon] of each star that is not empty.
func (u Union) Polygons(i, j int) (polygons [][][2]float64) {
	for _, s := range u {
		if p := s.Polygon(i, j); p != nil {
			polygons = append(polygons, p)
		}
	}
	return polygons
}
