package network

import (
	"fmt"
	"math"
	"slices"
)

// MaskedSoftmax is a [Softmax] of its first argument in which some entries have next to no weight, as in attention.
// Its second argument has the same shape and type, and is 1 at those hidden entries and 0 elsewhere.
type MaskedSoftmax struct {
	Axis int
	// Depth is the least by which the model lowers a hidden score, and may be infinite. The result, which is zero
	// there, is undefined if a score passes [MaskedSoftmax.Limit], or if a whole line is hidden.
	//
	// A Depth of zero tells that the scores have been lowered already. The result is then their plain softmax, and
	// the second argument, which must be constant, only guides the bounding.
	Depth float64
	Safe  bool // a line that is all hidden gives zeros
}

// MaskGap is how far a hidden score is below every other, within the limit.
const MaskGap = 100

// Limit returns the greatest magnitude of the scores at which hidden ones stay negligible, with room for rounding.
func (m MaskedSoftmax) Limit() float64 { return 0.45*m.Depth - MaskGap/2 }

// String implements [Op].
func (MaskedSoftmax) String() string { return "MaskedSoftmax" }

func (m MaskedSoftmax) resolve(args []Shape) (Op, Shape, error) {
	if err := arity(args, 2); err != nil {
		return nil, nil, err
	}
	if !slices.Equal(args[0], args[1]) {
		return nil, nil, fmt.Errorf("its mask has shape %v, not %v", args[1], args[0])
	}
	if m.Depth != 0 && !(m.Limit() > 0) {
		return nil, nil, fmt.Errorf("a mask of depth %v hides nothing", m.Depth)
	}
	return m, args[0], checkAxis(args[:1], m.Axis)
}

func (m MaskedSoftmax) eval(c *call) {
	scores, hidden := c.args[0], c.args[1]
	if m.Depth == 0 {
		Softmax{Axis: m.Axis}.eval(c)
		return
	}
	lowered := slices.Clone(scores)
	for i, z := range scores {
		switch {
		case !(math.Abs(z) <= min(m.Limit(), math.MaxFloat64)) || hidden[i] != 0 && hidden[i] != 1:
			lowered[i] = math.NaN()
		case hidden[i] == 1:
			lowered[i] = math.Inf(-1)
		}
	}
	plain := *c
	plain.args = [][]float64{lowered}
	Softmax{Axis: m.Axis}.eval(&plain)
	if !m.Safe {
		return
	}
	positions, n := Reduce{Axes: []int{m.Axis}}.Groups(c.shape)
	for line := range slices.Chunk(positions, n) {
		if !slices.ContainsFunc(line, func(at int32) bool { return !math.IsInf(lowered[at], -1) }) {
			for _, at := range line {
				c.out[at] = 0
			}
		}
	}
}
