package torch

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar/network"
)

// Export follows the branches that its example takes. Range constraints and guards say for which other
// sizes the graph is still the model.

// A sizedInput is an input of a program, with the shape at which it is read.
type sizedInput struct {
	name  string
	sizes []symInt
	shape network.Shape
}

func (in sizedInput) example() network.Shape {
	shape := network.Shape(fixedSizes(in.sizes))
	for a, size := range in.sizes {
		if size.Dynamic != nil {
			shape[a] = size.Dynamic.Hint.Value
		}
	}
	return shape
}

// check fails unless the program is known to hold for the shapes of the inputs.
func (c constraints) check(inputs []sizedInput) error {
	changed := slices.IndexFunc(inputs, func(in sizedInput) bool { return !slices.Equal(in.shape, in.example()) })
	if changed < 0 {
		return nil
	}
	err := c.checkRanges(inputs)
	if err == nil {
		err = c.checkGuards(inputs)
	}
	if err == nil {
		return nil
	}
	in, remedy := inputs[changed], "export it without dynamic shapes, with examples of the size to verify"
	if len(inputs) == 1 {
		remedy = fmt.Sprintf("give a shape that it allows, such as %v, in the option InputShape, or %s",
			in.example(), remedy)
	}
	return fmt.Errorf("the program may not be the model when %q has shape %v: %w; %s", in.name, in.shape, err, remedy)
}

// checkRanges gives each symbol the value that the shapes imply, which must be one, and in its range.
func (c constraints) checkRanges(inputs []sizedInput) error {
	values := map[string]int{}
	for _, in := range inputs {
		for a, size := range in.sizes {
			if size.Dynamic == nil {
				continue
			}
			text, symbols := symbolsIn(size.Dynamic.Expression)
			if len(symbols) == 1 {
				if _, known := values[symbols[0]]; !known {
					values[symbols[0]] = solve(text, symbols[0], in.shape[a])
				}
			}
			if value, ok := evaluate(text, values); !ok || value != in.shape[a] {
				return fmt.Errorf("axis %d of %q must have the size %.200q", a, in.name, text)
			}
			for _, symbol := range symbols {
				if err := c.Ranges[symbol].check(values[symbol]); err != nil {
					return fmt.Errorf("axis %d of %q has the size %.200q, in which %s %w", a, in.name, text, symbol,
						err)
				}
			}
		}
	}
	return nil
}

// solve returns the value of the symbol at which a linear expression is size, if there is one.
func solve(text, symbol string, size int) int {
	offset, _ := evaluate(text, map[string]int{symbol: 0})
	next, _ := evaluate(text, map[string]int{symbol: 1})
	return (size - offset) / max(next-offset, 1)
}

func (r sizeRange) check(value int) error {
	// Export records a least size of 2 for an axis that has none, and PyTorch does not enforce that.
	if r.Min != nil && *r.Min > 2 && value < *r.Min {
		return fmt.Errorf("must be at least %d", *r.Min)
	}
	if r.Max != nil && value > *r.Max {
		return fmt.Errorf("must be at most %d", *r.Max)
	}
	return nil
}

// checkGuards evaluates conditions such as L['x'].size()[0] >= 4.
func (c constraints) checkGuards(inputs []sizedInput) error {
	size := regexp.MustCompile(`L((?:\[[\w']+\])+)\.size\(\)\[(\d+)\]`)
	path := strings.NewReplacer("][", "_", "[", "", "]", "", "'", "") // L['xs'][0] is the input xs_0
	shapes := map[string]network.Shape{}
	for _, in := range inputs {
		shapes[in.name] = in.shape
	}
	for _, guard := range c.Guards {
		text := size.ReplaceAllStringFunc(guard, func(term string) string {
			parts := size.FindStringSubmatch(term)
			shape := shapes[strings.ToLower(path.Replace(parts[1]))]
			if axis, err := strconv.Atoi(parts[2]); err == nil && axis < len(shape) {
				return strconv.Itoa(shape[axis])
			}
			return term
		})
		switch holds, ok := evaluate(text, nil); {
		case !ok:
			return fmt.Errorf("its guard %.200q cannot be checked", guard)
		case holds == 0:
			return fmt.Errorf("its guard %.200q fails", guard)
		}
	}
	return nil
}
