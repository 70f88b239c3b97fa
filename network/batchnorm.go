package network

import (
	"fmt"
	"math"
)

// BatchNorm is batch normalisation at inference: (x - Mean) / √(Variance + Epsilon) · Scale + Bias.
// Each tensor has an entry for each index of axis 1.
type BatchNorm struct {
	Scale, Bias, Mean, Variance Tensor
	Epsilon                     float64
}

// String implements [Op].
func (BatchNorm) String() string { return "BatchNorm" }

func (b BatchNorm) tensors() []Tensor { return []Tensor{b.Scale, b.Bias, b.Mean, b.Variance} }

func (b BatchNorm) resolve(args []Shape) (Op, Shape, error) {
	if err := checkAxis(args, 1); err != nil {
		return nil, nil, err
	}
	for _, t := range b.tensors() {
		if t.Len() != args[0][1] {
			return nil, nil, fmt.Errorf("it has statistics for %d channels, but its input has shape %v", t.Len(),
				args[0])
		}
	}
	for i := range b.Variance.Len() {
		if v := b.Variance.At(i) + b.Epsilon; !(v > 0) || math.IsInf(v, 0) {
			return nil, nil, fmt.Errorf("the variance of channel %d plus epsilon is %v, but must be positive and finite", i, v)
		}
	}
	return b, args[0], nil
}

func (b BatchNorm) eval(c *call) {
	outer, channels, inner := c.shape.Around(1)
	r := c.typ.partial
	for plane := range outer * channels {
		i := plane % channels
		scale := r(b.Scale.At(i) * r(1/r(math.Sqrt(r(b.Variance.At(i)+b.Epsilon)))))
		shift := r(b.Bias.At(i) - r(b.Mean.At(i)*scale))
		for j := plane * inner; j < (plane+1)*inner; j++ {
			c.out[j] = r(c.args[0][j]*scale) + shift
		}
	}
}
