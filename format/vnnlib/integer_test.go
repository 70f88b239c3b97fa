package vnnlib

import (
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/property"
)

func TestIntegersSurviveWriting(t *testing.T) {
	for _, text := range []string{
		"(declare-const X_0 Real) (declare-const X_1 Int) (declare-fun X_2 () Bool) (declare-const Y_0 Real) (assert X_2)",
		`(declare-network f (declare-input X real [3]) (declare-output Y real [1]))
		 (assert (is_int X[2])) (assert (is_int X[1])) (assert (= X[2] 1))`,
	} {
		for range 2 {
			q, err := Read(strings.NewReader(text))
			if err != nil {
				t.Fatalf("%s: %v", text, err)
			}
			holds := func(x ...float64) bool { return q.Holds(q.Root(), property.Point{x, {0}}) }
			whole := slices.Equal(q.Integers(), []property.Var{property.X(1), property.X(2)})
			if !whole || !holds(0.5, -3, 1) || holds(0, 0.5, 1) || holds(0, 0, 0) || holds(0, 0, 2) {
				t.Errorf("%s is misread; its integers are %v", text, q.Integers())
			}
			var written strings.Builder
			if err := Write(&written, q); err != nil {
				t.Fatal(err)
			}
			text = written.String()
		}
	}
}

func TestIsIntIsNoCondition(t *testing.T) {
	for _, condition := range []string{"(not (is_int X_0))", "(or (is_int X_0) (> X_0 1))"} {
		_, err := Read(strings.NewReader("(declare-const X_0 Real) (assert " + condition + ")"))
		if err == nil || !strings.Contains(err.Error(), "an assert of its own") {
			t.Errorf("%s: %v", condition, err)
		}
	}
}
