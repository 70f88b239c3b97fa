package perturb

import (
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// Lighting takes each value x of an image to (1 + c)·x + b, clipped to [0, 1], for one b within ±Brightness and
// one c within ±Contrast. Those images are no box, so the question is about another network, which [Lit] makes.
type Lighting struct{ Brightness, Contrast float64 }

// Check refuses a change that is negative, or that goes past a blank image.
func (l Lighting) Check() error {
	switch {
	case !(0 <= l.Brightness && l.Brightness <= 1):
		return fmt.Errorf("the brightness is %v, but pixels lie in [0, 1]; give a change from 0 to 1, "+
			"such as 0.1 or 20/255", l.Brightness)
	case !(0 <= l.Contrast && l.Contrast <= 1):
		return fmt.Errorf("the contrast is %v; give a change from 0 to 1, such as 0.2 for ±20%%", l.Contrast)
	}
	return nil
}

// Region returns the condition on the two inputs of a network from [Lit]. It has a box for each sign of b and
// of c: a pixel that is black or white then stays on one side of its clipping, and each box is far cheaper to bound.
func (l Lighting) Region(b *property.Builder) (property.Formula, error) {
	if err := l.Check(); err != nil {
		return property.False, err
	}
	var boxes []property.Formula
	for _, brightness := range slices.Compact([]float64{l.Brightness, -l.Brightness}) {
		for _, contrast := range slices.Compact([]float64{l.Contrast, -l.Contrast}) {
			lo, hi := []float64{min(brightness, 0), min(contrast, 0)}, []float64{max(brightness, 0), max(contrast, 0)}
			boxes = append(boxes, b.Box(lo, hi))
		}
	}
	return b.Or(boxes...), nil
}

// LitInputs is the number of inputs of a network from [Lit].
const LitInputs = 2

// litImage is the tensor of a network from [Lit] that holds the image.
const litImage network.Value = 2

// Lit returns the network that lights an image and gives it to net. Its inputs are b and c of a [Lighting].
func Lit(net *network.Network, image []float64) (*network.Network, error) {
	if len(net.In) != 1 {
		return nil, fmt.Errorf("lighting needs a model with one input tensor, but this has %d", len(net.In))
	}
	if err := checkImage(image, net.Inputs()); err != nil {
		return nil, err
	}
	var slopes []float64
	for _, x := range image {
		slopes = append(slopes, 1, x)
	}
	b := network.NewBuilder(net.Type)
	changed := b.Add(network.Dense{
		Weight: network.NewTensor(net.Type, network.Shape{len(image), LitInputs}, slopes),
		Bias:   network.NewTensor(net.Type, network.Shape{len(image)}, image),
	}, b.Input("lighting", network.Shape{1, LitInputs}))
	b.Add(network.Clip{Min: 0, Max: 1}, changed)
	lit, err := b.Network(b.Graft(net, litImage)...)
	if err != nil {
		return nil, err
	}
	lit.Names = network.Names{Columns: []string{"brightness", "contrast"}, Classes: slices.Clone(net.Names.Classes)}
	return lit, nil
}

// Image returns the image that a network from [Lit] makes of its inputs, exactly as it passes it on.
func Image(lit *network.Network, inputs []float64) []float64 {
	front := *lit
	front.Out = []network.Value{litImage}
	return front.Eval(inputs)
}
