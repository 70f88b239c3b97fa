package arch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar/network"
)

// required stands for the default of a count that has none.
const required = 0

// arguments hands out a layer's fields, each given as name=value or by position, and keeps the first error.
type arguments struct {
	fields []string
	names  []string // asked for so far
	err    error
}

func (a *arguments) fail(format string, values ...any) {
	if a.err == nil {
		a.err = fmt.Errorf(format, values...)
	}
}

func (a *arguments) remove(i int) { a.fields = slices.Delete(a.fields, i, i+1) }

func (a *arguments) flag(name string) bool {
	i := slices.Index(a.fields, name)
	if i >= 0 {
		a.remove(i)
	}
	return i >= 0
}

func (a *arguments) take(name string) (value string, ok bool) {
	a.names = append(a.names, name)
	i := slices.IndexFunc(a.fields, func(f string) bool { return strings.HasPrefix(f, name+"=") })
	if i < 0 {
		i = slices.IndexFunc(a.fields, func(f string) bool { return !strings.Contains(f, "=") })
	}
	if i < 0 {
		return "", false
	}
	value = strings.TrimPrefix(a.fields[i], name+"=")
	a.remove(i)
	return value, true
}

// sizes reads whole numbers from low up, such as 3 or 3x2. They are required if usual is nil.
func (a *arguments) sizes(name string, low int, usual []int) []int {
	value, ok := a.take(name)
	if !ok {
		if usual == nil {
			a.fail("its %s is missing; write layers as in 256, conv:16:3 or maxpool:2", name)
		}
		return usual
	}
	var sizes []int
	for field := range strings.SplitSeq(value, "x") {
		n, err := strconv.Atoi(field)
		if err != nil || n < low || n > network.MaxSize {
			a.fail("its %s is %q, but must be a whole number from %d to %d", name, value, low, network.MaxSize)
		}
		sizes = append(sizes, n)
	}
	return sizes
}

func (a *arguments) count(name string, usual int) int {
	var fallback []int
	if usual != required {
		fallback = []int{usual}
	}
	sizes := a.sizes(name, 1, fallback)
	if len(sizes) != 1 {
		a.fail("its %s must be one number", name)
		return 1
	}
	return sizes[0]
}

// number reads a value in [low, high), rounded to float32 as ONNX will store it.
func (a *arguments) number(name string, usual, low, high float64) float64 {
	x := usual
	if value, ok := a.take(name); ok {
		var err error
		if x, err = strconv.ParseFloat(value, 32); err != nil || !(x >= low && x < high) {
			a.fail("its %s is %q, but must be at least %v and below %v", name, value, low, high)
		}
	}
	return network.Float32.Round(x)
}

func (a *arguments) finish() error {
	if len(a.fields) > 0 && a.names == nil {
		a.fail("it takes no argument, but has %q", a.fields[0])
	} else if len(a.fields) > 0 {
		a.fail("%q is not among its arguments, which are %s", a.fields[0], strings.Join(a.names, ", "))
	}
	return a.err
}
