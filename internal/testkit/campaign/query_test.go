package campaign

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// problems returns the query, with its limits moved out of the point's reach by gap, in units of an output.
func (in *instance) problems(gap float64) (*problem.Set, error) {
	q, err := in.query(gap)
	if err != nil {
		return nil, err
	}
	arithmetic := in.arithmetic
	if in.byDefault {
		arithmetic = problem.Strongest
	}
	return problem.NewIn(context.Background(), []*nn.Network{in.net}, q, arithmetic, 1)
}

// query is [instance.problems] before lowering.
func (in *instance) query(gap float64) (*property.Query, error) {
	var b property.Builder
	var box, met []property.Formula
	random := rand.New(rand.NewPCG(in.seed, 0))
	for i := range in.point {
		box = append(box, b.Bound(property.X(i), property.AtLeast, number(in.lo[i])),
			b.Bound(property.X(i), property.AtMost, number(in.hi[i])))
	}
	for j, y := range in.outputs[:min(len(in.outputs), 4)] {
		for _, side := range in.sides {
			met = append(met, limit(&b, property.Y(j).Expr(), side, y, gap*in.unit, random))
		}
	}
	if n := len(in.point); n > 1 && in.arithmetic == problem.Real && random.IntN(8) == 0 { // a plane through the point
		sum := ball{centre: exact(0).Add(in.point[0].centre, in.point[n-1].centre)}
		met = append(met, limit(&b, property.X(0).Expr().Plus(property.X(n-1).Expr()), property.AtMost, sum, 0, random))
	}
	if random.IntN(6) == 0 {
		met = append(met, in.polynomial(&b, random)...)
	}
	far := func(k int) property.Formula { // which can be refuted
		y := ball{in.outputs[0].centre, float64(64+k) * in.unit}
		return limit(&b, property.Y(0).Expr(), property.AtLeast, ball{centre: y.end(1)}, 0, random)
	}
	if random.IntN(25) == 0 { // too many disjunctions to multiply out
		for k := range 9 {
			near := limit(&b, property.Y(0).Expr(), property.AtMost, in.outputs[0], -float64(k)*in.unit/8, random)
			box = append(box, b.Or(near, far(k)))
		}
	}
	cases, others := []property.Formula{b.And(met...)}, 0
	if random.IntN(4) == 0 {
		others = 1
	} else if random.IntN(100) == 0 {
		others = 130 // so that they are searched in groups
	}
	for k := range others {
		cases = slices.Insert(cases, random.IntN(len(cases)+1), far(k))
	}
	return b.Build(property.Flat(len(in.point), len(in.outputs)), append(box, b.Or(cases...))...)
}

// polynomial returns comparisons that fix a product of two or three variables at its value at the point.
func (in *instance) polynomial(b *property.Builder, random *rand.Rand) []property.Formula {
	variable := func() (property.Expr, ball) {
		if i := random.IntN(len(in.point)); random.IntN(2) == 0 {
			return property.X(i).Expr(), in.point[i]
		}
		j := random.IntN(min(len(in.outputs), 2))
		return property.Y(j).Expr(), in.outputs[j]
	}
	e, value := variable()
	for range 1 + random.IntN(2) {
		factor, x := variable()
		e, value = fixture.Must(b.Product(e, factor)).Expr(), value.times(x)
	}
	if !(math.Abs(value.float())+value.radius < 1e300) {
		return nil
	}
	return []property.Formula{limit(b, e, property.AtMost, value, 0, random),
		limit(b, e, property.AtLeast, value, 0, random)}
}

// limit returns a comparison that e only just meets where its value is y, or misses by gap. It may be
// strict, and have a factor that is not a float.
func limit(
	b *property.Builder, e property.Expr, side property.Relation, y ball, gap float64, random *rand.Rand,
) property.Formula {
	sign := 1.0
	if side == property.AtLeast {
		sign = -1
	}
	if random.IntN(4) == 0 {
		side, y.radius = side&^property.Equal, 1.01*y.radius+0x1p-70*math.Abs(y.float())+math.SmallestNonzeroFloat64
	}
	y.radius = min(y.radius-gap, math.MaxFloat64)
	factor := property.Int(1)
	if random.IntN(8) == 0 {
		factor = property.Int(10).Inv()
	}
	return b.Compare(e.Times(factor), side, number(y.end(sign)).Mul(factor).Expr())
}
