package vnnlib

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/property"
)

// withoutWitness lists the results that come with no counterexample.
var withoutWitness = []string{"unsat", "holds", "unknown", "timeout", "timed-out", "error"}

// ParseInputs reads the input tensors of q from a result, as [WriteResult] or another verifier writes
// it. The other tensors of the point are nil.
func ParseInputs(text string, q *property.Query) (property.Point, error) {
	point := make(property.Point, len(q.Tensors))
	tensor := -1 // the input tensor whose values follow, in the form of version 2.0
	number := 0
	for line := range strings.Lines(text) {
		number++
		words := strings.FieldsFunc(line, func(r rune) bool { return r <= ' ' || r == '(' || r == ')' })
		var err error
		switch {
		case len(words) == 0:
		case point[0] == nil && slices.Contains(withoutWitness, words[0]):
			err = fmt.Errorf("the result is %s, which comes with no counterexample", words[0])
		case q.Flat:
			err = setPairs(point, q.Tensors[0], slices.DeleteFunc(words, isSat))
		case isSat(words[0]) && len(words) == 1:
		case len(words) > 2 && strings.HasPrefix(words[2], "["):
			tensor = slices.IndexFunc(q.Tensors, func(t property.Tensor) bool {
				return t.Name == words[0] && t.Role == property.Input
			})
		case tensor >= 0:
			point[tensor], err = appendValues(point[tensor], words)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	return point, checkInputs(point, q)
}

func isSat(word string) bool { return word == "sat" || word == "violated" }

// setPairs reads names and values by turns. An input that has no value yet is NaN.
func setPairs(point property.Point, inputs property.Tensor, words []string) error {
	if point[0] == nil {
		point[0] = slices.Repeat([]float64{math.NaN()}, inputs.Size())
	}
	for pair := range slices.Chunk(words, 2) {
		digits, isInput := strings.CutPrefix(pair[0], "X_")
		if len(pair) < 2 || !isInput && !strings.HasPrefix(pair[0], "Y_") {
			return fmt.Errorf("found %.40q, but expected pairs such as (X_0 0.25)", pair[0])
		}
		if !isInput {
			continue
		}
		i, err := strconv.Atoi(digits)
		if err != nil || i < 0 || i >= len(point[0]) || !math.IsNaN(point[0][i]) {
			return fmt.Errorf("%.40q is given twice, or is not among the property's %d inputs", pair[0], len(point[0]))
		}
		if _, err := appendValues(point[0][i:i], pair[1:]); err != nil {
			return err
		}
	}
	return nil
}

func appendValues(values []float64, words []string) ([]float64, error) {
	for _, word := range words {
		x, err := strconv.ParseFloat(word, 64)
		if err != nil || !roundoff.Finite(x) {
			return nil, fmt.Errorf("%.40q is not a finite number", word)
		}
		values = append(values, x)
	}
	return values, nil
}

func checkInputs(point property.Point, q *property.Query) error {
	for i, t := range q.Tensors {
		if t.Role != property.Input {
			continue
		}
		if missing := slices.IndexFunc(point[i], math.IsNaN); missing >= 0 {
			return fmt.Errorf("it gives no value for %s; is it the result for this property?",
				q.Name(property.X(missing)))
		}
		if len(point[i]) != t.Size() {
			return fmt.Errorf("it gives %d values for %s, which has %d; is it the result for this property?",
				len(point[i]), t.Name, t.Size())
		}
	}
	return nil
}
