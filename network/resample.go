package network

import (
	"cmp"
	"fmt"
	"slices"
)

// Resample is a sparse linear map along one axis, such as linear or cubic resizing: position i of
// the result is the weighted sum of the positions that Taps[i] lists.
type Resample struct {
	Kind    string // the operator that it stands for, such as "Resize"
	Axis    int
	Taps    [][]Tap // each in order of position, without repeats
	Rounded bool    // some weights are only the float64 nearest to their true values
}

// A Tap is one term of an interpolation.
type Tap struct {
	From   int
	Weight float64
}

// String implements [Op].
func (r Resample) String() string { return cmp.Or(r.Kind, "Resample") }

func (r Resample) resolve(args []Shape) (Op, Shape, error) {
	if err := checkAxis(args, r.Axis); err != nil {
		return nil, nil, err
	}
	out := slices.Clone(args[0])
	for _, taps := range r.Taps {
		last := -1
		for _, t := range taps {
			if t.From <= last || t.From >= out[r.Axis] || t.Weight-t.Weight != 0 {
				return nil, nil, fmt.Errorf("a tap of weight %v at position %d is not valid", t.Weight, t.From)
			}
			last = t.From
		}
	}
	out[r.Axis] = len(r.Taps)
	return r, out, nil
}

func (r Resample) eval(c *call) {
	_, along, inner := c.shapes[0].Around(r.Axis)
	for i := range c.out {
		line := i / inner
		start := line/len(r.Taps)*along*inner + i%inner
		for _, t := range r.Taps[line%len(r.Taps)] {
			c.out[i] = c.typ.partial(c.out[i] + c.typ.partial(t.Weight*c.args[0][start+t.From*inner]))
		}
	}
}
