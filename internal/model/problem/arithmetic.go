package problem

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/property"
)

// An Arithmetic is what a proof speaks of. The empty one is what the query declares.
type Arithmetic string

// The arithmetics.
const (
	Real    Arithmetic = "real"
	Float32 Arithmetic = "float32" // as well as real
)

// resolve returns the arithmetic in which to read q.
func (a Arithmetic) resolve(q *property.Query) (Arithmetic, error) {
	switch {
	case a == Real || a == Float32:
		return a, nil
	case a != "":
		return "", fmt.Errorf("there is no arithmetic %q; choose real or float32", string(a))
	case slices.ContainsFunc(q.Tensors, func(t property.Tensor) bool { return t.Type == string(Float32) }):
		return Float32, nil
	}
	return Real, nil
}

func (a Arithmetic) lower(sources []graph.Source) (*graph.Graph, error) {
	if a == Float32 {
		return graph.LowerFloat32(sources...)
	}
	return graph.Lower(sources...)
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
	if p.Arithmetic != Float32 || len(p.Cases) == 0 {
		return nil
	}
	return p.Base.CheckOverflow(p.Lo, p.Hi)
}

// CheckOverflow checks each problem of s.
func (s *Set) CheckOverflow(ctx context.Context) error {
	for i := 0; i < s.Len() && s.Arithmetic == Float32; i++ {
		if err := cmp.Or(context.Cause(ctx), s.At(i).CheckOverflow()); err != nil {
			return err
		}
	}
	return nil
}
