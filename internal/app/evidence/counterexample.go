package evidence

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"path/filepath"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/network"
)

func fileName(s lodestar.Sample) string {
	return fmt.Sprintf("sample_%d_label_%d_rival_%d", s.Index, s.Label, s.Rival)
}

// saveCounterexample writes a sample's exact values as a VNN-COMP result file, if the study keeps them.
// For an image it adds a PNG, of 16 bits since a small epsilon would vanish in 8.
func (l *Log) saveCounterexample(s lodestar.Sample) error {
	folder, data := l.study.Counterexamples, l.study.Data
	if folder == "" || s.Counterexample == nil {
		return nil
	}
	query, err := l.question.Property(s.Index, l.question.Epsilon).Query()
	if err != nil {
		return err
	}
	err = save(folder, fileName(s)+".counterexample", func(w *bytes.Buffer) error {
		return vnnlib.WriteResult(w, lodestar.Sat.String(), query, s.Counterexample.Values)
	})
	if err != nil || !data.Image || len(data.Shape) != 3 {
		return err
	}
	return save(folder, fileName(s)+".png", func(w *bytes.Buffer) error {
		return png.Encode(w, picture(data.Shape, l.order, s.Counterexample.Inputs))
	})
}

// readCounterexample returns a sample's saved counterexample, or nil unless it is there and replays.
func (l *Log) readCounterexample(folder string, s lodestar.Sample) *lodestar.Counterexample {
	text, unread := fileio.ReadText(filepath.Join(folder, fileName(s)+".counterexample"))
	query, err := l.question.Property(s.Index, l.question.Epsilon).Query()
	if unread != nil || err != nil {
		return nil
	}
	point, err := vnnlib.ParseInputs(string(text), query)
	if err == nil {
		point, err = problem.Evaluate([]*network.Network{l.study.Network}, query, point)
	}
	if err != nil || !query.Holds(query.Root(), point) {
		return nil
	}
	return &lodestar.Counterexample{Inputs: point[0], Outputs: point[1], Values: point}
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
		colour.SetRGBA64(i%width, i/width, color.RGBA64{
			R: level(i), G: level(area + i), B: level(2*area + i), A: math.MaxUint16,
		})
	}
	return colour
}
