package property_test

import (
	"fmt"
	"math"
	"os"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/property"
)

func ExampleBuilder() {
	var b property.Builder
	x0, x1, y := property.X(0).Expr(), property.X(1).Expr(), property.Y(0)
	q, err := b.Build(property.Flat(2, 1),
		b.Box([]float64{0, -1}, []float64{1, 1}),
		b.Compare(x0.Plus(x1.Times(property.Int(2))), property.AtMost, property.Float(1.5).Expr()),
		b.Or(b.Bound(y, property.Less, property.Int(0)), b.Compare(y.Expr(), property.Greater, x0)))
	if err != nil {
		panic(err)
	}
	fmt.Println(q.Holds(q.Root(), property.Point{{0.5, 0.5}, {0.75}}),
		q.Holds(q.Root(), property.Point{{0.5, 0.5}, {0.5}}))
	// Output: true false
}

func ExampleRobustness() {
	q, err := property.Robustness{Center: []float64{0.125}, Radius: 0.25, Min: 0, Max: 1, Label: 2, Classes: 3}.Query()
	if err != nil {
		panic(err)
	}
	vnnlib.Write(os.Stdout, q)
	// Output:
	// (declare-const X_0 Real)
	//
	// (declare-const Y_0 Real)
	// (declare-const Y_1 Real)
	// (declare-const Y_2 Real)
	//
	// (assert (>= X_0 0.0))
	// (assert (<= X_0 0.375))
	// (assert (or
	//   (and (<= Y_2 Y_0))
	//   (and (<= Y_2 Y_1))
	// ))
}

func TestRelationsAreExact(t *testing.T) {
	tenth, _ := property.ParseDecimal("0.1")
	x, y := property.X(0).Expr(), property.Y(0).Expr()
	for r := property.Less; r <= property.AtLeast; r++ {
		for _, c := range []struct {
			left, right property.Expr
			x, y        float64
			order       property.Relation
		}{
			{x, tenth.Expr(), 0.1, 0, property.Greater},
			{x, tenth.Expr(), math.Nextafter(0.1, 0), 0, property.Less},
			{x.Times(property.Int(-3)), property.Int(-1).Expr(), 1.0 / 3, 0, property.Greater},
			{x.Times(tenth), y, 10, 1, property.Equal},
			{x.Plus(y), y, 1e-300, 1e300, property.Greater},
			{x.Plus(y), property.Int(1).Expr(), -1e-300, 1, property.Less},
			{x.Minus(x), property.Expr{}, 5, 5, property.Equal},
		} {
			var b property.Builder
			q, err := b.Build(property.Flat(1, 1), b.Compare(c.left, r, c.right))
			if err != nil {
				t.Fatal(err)
			}
			if got := q.Holds(q.Root(), property.Point{{c.x}, {c.y}}); got != (r&c.order != 0) {
				t.Errorf("%v %v %v is %v at %v, %v", c.left, r, c.right, got, c.x, c.y)
			}
		}
	}
}

func TestAtomsAreFalseWhereNotFinite(t *testing.T) {
	var b property.Builder
	y := property.Y(0)
	q, _ := b.Build(property.Flat(1, 1), b.Or(b.Bound(y, property.NotEqual, property.Int(0)),
		b.Compare(y.Expr(), property.NotEqual, property.X(0).Expr())))
	for _, v := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		if q.Holds(q.Root(), property.Point{{0}, {v}}) {
			t.Errorf("the query holds at %v", v)
		}
	}
}

func TestRepeatedAtomsShareAHandle(t *testing.T) {
	var b property.Builder
	seen := map[property.Formula]bool{}
	for range 2 {
		for i := range 500 {
			third := property.Int(int64(i)).Mul(property.Int(3).Inv())
			seen[b.Bound(property.X(i%3), property.AtMost, third)] = true
			seen[b.Bound(property.X(i%3), property.Less, third)] = true
			seen[b.Compare(property.X(0).Expr().Plus(third.Expr()), property.Less, property.Y(0).Expr())] = true
		}
	}
	if len(seen) != 1500 {
		t.Errorf("%d handles for 1500 distinct atoms", len(seen))
	}
}

func TestBadQueriesAreRefused(t *testing.T) {
	var b property.Builder
	if _, err := b.Build(property.Flat(1, 1), b.Bound(property.Y(1), property.Less, property.Int(0))); err == nil {
		t.Error("an undeclared output was accepted")
	}
	for _, r := range []property.Robustness{
		{Center: []float64{math.NaN()}, Classes: 2},
		{Center: []float64{0}, Classes: 2, Label: 2},
		{Center: []float64{0}, Classes: 2, Radius: -1},
		{Center: []float64{0}, Classes: 2, Targets: []int{0}},
		{Center: []float64{255}, Classes: 2, Max: 1},
	} {
		if _, err := r.Query(); err == nil {
			t.Errorf("%+v was accepted", r)
		}
	}
}
