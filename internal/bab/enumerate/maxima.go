package enumerate

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A maximum is a neuron that equals a + s·relu(s·(b − a)) for s = ±1, which is the greater or the less of a and b.
// It inherits only the larger of their errors, where the magnitudes of its weights would give it three times that.
type maximum struct{ neuron, a, b, relu int }

// A pair is the weights of a neuron that reads at most two others.
type pair struct {
	weights [2]layered.Weight
	count   int
}

// findMaxima returns those of each layer, given the length of its longest sum.
func findMaxima(n *layered.Net, longest []int) [][]maximum {
	found := make([][]maximum, len(n.Layers))
	differences := map[int][]pair{} // of the ReLUs, by layer
	for k := range n.Layers {
		l := &n.Layers[k]
		if longest[k] != 2 {
			continue
		}
		pairs := make([]pair, l.Size)
		for row, w := range l.Weights {
			pairs[row].weights[pairs[row].count%2] = w
			pairs[row].count++
		}
		if l.IsReLU() {
			differences[k] = pairs[:l.Free]
		}
		for row, p := range pairs {
			a, relu := p.weights[0], p.weights[1]
			if a.Neuron > relu.Neuron {
				a, relu = relu, a
			}
			from := n.LayerOf(relu.Neuron)
			at := relu.Neuron - n.Layers[from].Start
			if p.count != 2 || a.Value != 1 || math.Abs(relu.Value) != 1 || at >= len(differences[from]) {
				continue
			}
			if b, ok := differences[from][at].rivalOf(a.Neuron, relu.Value); ok && n.Bias[relu.Neuron] == 0 {
				found[k] = append(found[k], maximum{l.Start + row, a.Neuron, b, relu.Neuron})
				pairs[row] = pair{} // its error will not be that of a plain sum, so it serves no other maximum
			}
		}
	}
	return found
}

// rivalOf returns b if p is sign·(b − a).
func (p pair) rivalOf(a int, sign float64) (b int, ok bool) {
	own, other := p.weights[0], p.weights[1]
	if other.Neuron == a {
		own, other = other, own
	}
	return other.Neuron, p.count == 2 && own == layered.Weight{Neuron: a, Value: -sign} && other.Value == sign
}

// tighten lowers the error of a maximum. What a sum's error has beyond those of its terms is its own.
func (b *batch) tighten(m maximum) {
	errA, errB := b.passed[m.a].Err, b.passed[m.b].Err
	own := (b.errs[m.neuron] - errA - b.passed[m.relu].Err) + (b.errs[m.relu] - errA - errB)
	err := max(errA, errB) + own + (b.errs[m.neuron]+b.errs[m.relu])*roundoff.Ops16
	if err < b.errs[m.neuron] {
		b.errs[m.neuron] = err
	}
}
