package network

import (
	"fmt"
	"slices"
)

// Dense is a fully connected layer along the last axis: y = Weight·x + Bias.
type Dense struct {
	Weight     Tensor // of shape [outputs, inputs], or [inputs, outputs] if InputMajor
	Bias       Tensor // empty, or with an entry for each output
	InputMajor bool
}

// String implements [Op].
func (Dense) String() string { return "Dense" }

// Sizes returns the numbers of inputs and outputs.
func (d Dense) Sizes() (inputs, outputs int) {
	if d.InputMajor {
		return d.Weight.Shape[0], d.Weight.Shape[1]
	}
	return d.Weight.Shape[1], d.Weight.Shape[0]
}

func (d Dense) tensors() []Tensor { return []Tensor{d.Weight, d.Bias} }

func (d Dense) resolve(args []Shape) (Op, Shape, error) {
	if err := checkAxis(args, 0); err != nil {
		return nil, nil, err
	}
	if len(d.Weight.Shape) != 2 || d.Weight.Len() == 0 {
		return nil, nil, fmt.Errorf("its weight has shape %v, which is not a matrix", d.Weight.Shape)
	}
	inputs, outputs := d.Sizes()
	shape := slices.Clone(args[0])
	if shape[len(shape)-1] != inputs {
		return nil, nil, fmt.Errorf("it takes %d features, but its input has shape %v", inputs, shape)
	}
	shape[len(shape)-1] = outputs
	return d, shape, checkBias(d.Bias, outputs)
}

func checkBias(bias Tensor, outputs int) error {
	if n := bias.Len(); n != 0 && n != outputs {
		return fmt.Errorf("it has %d biases for %d outputs", n, outputs)
	}
	return nil
}

func (d Dense) eval(c *call) {
	if c.typ.isWide() {
		evalDense[float64](d, c)
	} else {
		evalDense[float32](d, c)
	}
}

func evalDense[T float](d Dense, c *call) {
	inputs, outputs := d.Sizes()
	w, bias := entries[T](d.Weight), entries[T](d.Bias)
	y, out := make([]T, outputs), c.out
	for x := range slices.Chunk(view[T](c.args[0]), inputs) {
		if d.InputMajor {
			multiplyTransposed(y, w, x)
		} else {
			multiply(y, w, x)
		}
		for i, v := range y {
			if len(bias) > 0 {
				v += bias[i]
			}
			out[i] = float64(v)
		}
		out = out[outputs:]
	}
}

// multiplyTransposed sets y to the product of x and the row-major matrix w.
func multiplyTransposed[T float](y, w, x []T) {
	clear(y)
	for j, v := range x {
		if v != 0 {
			for i, weight := range w[j*len(y):][:len(y)] {
				y[i] += weight * v
			}
		}
	}
}
