package report

import (
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// The model gives each pixel the class of its brightest channel.
func TestSegmentationIsDrawnAsMaps(t *testing.T) {
	const area = 8 * 8
	net := fixture.Chain(network.Float32, network.Shape{1, 3, 8, 8}, network.ReLU)
	data := &dataset.Set{Shape: []int{3, 8, 8}, Image: true, Inputs: make([]float32, 3*area)}
	for pixel := range area {
		data.Inputs[pixel] = 0.125 // within reach of the other channels
		if pixel < area/4 {
			data.Inputs[2*area+pixel] = 1
		}
	}
	found := fixture.Must(lodestar.SampleBounds(t.Context(), net, data, lodestar.SampleBoundsOptions{Epsilon: 0.1}))
	page := string(Ranges{SampleBoundsReport: found, Network: net, Rows: [][]string{{"sample"}}}.Page())
	if strings.Count(page, "<img") != 3 || !strings.Contains(page, "25% of the pixels") ||
		!strings.Contains(page, "white is 0.2.") {
		t.Errorf("got %s", page[strings.Index(page, "<main"):])
	}
}
