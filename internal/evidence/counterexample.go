package evidence

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/network"
)

// SaveCounterexamples writes into a folder the exact values of each counterexample, as a VNN-COMP
// result file. For images it adds a PNG, of 16 bits since a small epsilon would vanish in 8.
func SaveCounterexamples(folder string, net *network.Network, data *dataset.Set, r *lodestar.RobustnessReport) error {
	order, err := inputOrder(net, data)
	if err != nil {
		return err
	}
	for _, s := range r.Samples {
		if s.Counterexample == nil {
			continue
		}
		name := fmt.Sprintf("sample_%d_label_%d_rival_%d", s.Index, s.Label, s.Rival)
		query, err := r.Property(s.Index, r.Epsilon).Query()
		if err == nil {
			err = save(folder, name+".counterexample", func(w *bytes.Buffer) error {
				return vnnlib.WriteResult(w, lodestar.Sat.String(), query, s.Counterexample.Values)
			})
		}
		if err == nil && data.Image && len(data.Shape) == 3 {
			err = save(folder, name+".png", func(w *bytes.Buffer) error {
				return png.Encode(w, picture(data.Shape, order, s.Counterexample.Inputs))
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// inputOrder returns, for each value of a sample as stored, its place among the model's inputs.
func inputOrder(net *network.Network, data *dataset.Set) ([]int, error) {
	places, order := &dataset.Set{Shape: data.Shape, Inputs: make([]float32, data.Size())}, make([]int, data.Size())
	for i := range places.Inputs {
		places.Inputs[i] = math.Float32frombits(uint32(i))
	}
	fitted, err := places.Fit(net.Layers[net.In[0]].Shape)
	if err != nil {
		return nil, err
	}
	for input, place := range fitted.Inputs {
		order[math.Float32bits(place)] = input
	}
	return order, nil
}

// picture draws inputs as an image of shape channels, height, width.
func picture(shape, order []int, inputs []float64) image.Image {
	width, area := shape[2], shape[1]*shape[2]
	level := func(i int) uint16 { return uint16(math.Round(inputs[order[i]] * math.MaxUint16)) }
	bounds := image.Rect(0, 0, width, shape[1])
	if shape[0] < 3 {
		grey := image.NewGray16(bounds)
		for i := range area {
			grey.SetGray16(i%width, i/width, color.Gray16{Y: level(i)})
		}
		return grey
	}
	colour := image.NewRGBA64(bounds)
	for i := range area {
		colour.SetRGBA64(i%width, i/width, color.RGBA64{R: level(i), G: level(area + i), B: level(2*area + i), A: math.MaxUint16})
	}
	return colour
}
