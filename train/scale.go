package train

import (
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/network"
)

// A Scale maps x to (x − Mean) / Std. Each list is empty, or has one entry, one for each channel,
// or one for each input.
type Scale struct{ Mean, Std []float64 }

// Standardize is [Normalize] with the mean and deviation of each channel of images, or of each
// input of other samples.
func Standardize(net *network.Network, data *dataset.Set) (*network.Network, error) {
	if data.Image {
		return Normalize(net, measure(data.Inputs, data.Shape[0], data.Size()/data.Shape[0]))
	}
	data, err := data.Fit(net.Layers[net.In[0]].Shape)
	if err != nil {
		return nil, err
	}
	return Normalize(net, measure(data.Inputs, data.Size(), 1))
}

// measure standardises values that come in runs of area from each channel in turn.
func measure(values []float32, channels, area int) Scale {
	s, n := Scale{make([]float64, channels), make([]float64, channels)}, float64(len(values)/channels)
	for i, v := range values {
		s.Mean[i/area%channels] += float64(v)
	}
	for c := range s.Mean {
		s.Mean[c] /= n
	}
	for i, v := range values {
		d := float64(v) - s.Mean[i/area%channels]
		s.Std[i/area%channels] += d * d
	}
	for c, squares := range s.Std {
		s.Std[c] = math.Sqrt(squares / n)
		if s.Std[c] < 1e-30 {
			s.Std[c] = 1
		}
	}
	return s
}

// gain returns a factor on the gradient with which learning rates and penalties do not depend on
// the units of the targets.
func (t task) gain() float64 {
	if t.loss == CrossEntropy {
		return 1
	}
	spread := slices.Max(measure(t.Targets, t.TargetSize, 1).Std)
	if t.loss == SquaredError {
		spread *= spread
	}
	return 1 / spread
}

// Normalize returns a network that applies a scale to its input and then runs net, so that it
// takes samples as they are stored.
func Normalize(net *network.Network, s Scale) (*network.Network, error) {
	if len(s.Mean)+len(s.Std) == 0 {
		return net, nil
	}
	if len(net.In) != 1 {
		return nil, fmt.Errorf("the model has %d input tensors, but normalisation needs one", len(net.In))
	}
	if i := slices.IndexFunc(s.Std, func(v float64) bool { return !(net.Type.Round(v) > 0) }); i >= 0 {
		return nil, fmt.Errorf("the standard deviation %v is not above 0", s.Std[i])
	}
	scaled, err := extend(net, net.In[0], stage{network.Sub, s.Mean}, stage{network.Div, s.Std})
	if err != nil {
		return nil, err
	}
	if net.Limits != nil {
		scaled.Limits = s.undo(net.Limits, net.Layers[net.In[0]])
	}
	return scaled, nil
}

// undo returns the limits on what the scale reads, given those on an input layer that it is known to fit.
func (s Scale) undo(limits network.Limits, input network.Layer) (undone network.Limits) {
	spread := func(values []float64, none float64) []float64 {
		if len(values) == 0 {
			values = []float64{none}
		}
		constant, _ := stage{values: values}.constant(input)
		return index.Stretch(constant.Value.Float64s(), constant.Value.Shape, input.Shape)
	}
	mean, std := spread(s.Mean, 0), spread(s.Std, 1)
	for _, l := range limits {
		l.Lower = l.Lower*std[l.Input] + mean[l.Input]
		l.Upper = l.Upper*std[l.Input] + mean[l.Input]
		if roundoff.Finite(l.Lower, l.Upper) {
			undone = append(undone, l)
		}
	}
	return undone
}

// RescaleOutput readies a fresh network for regression: if it ends in a dense layer, its outputs
// are mapped from standard units to those of the targets. Any other network is returned as it is.
func RescaleOutput(net *network.Network, data *dataset.Set, loss Loss) (*network.Network, error) {
	t, err := newTask(net, data, loss)
	if err != nil {
		return nil, err
	}
	if _, dense := net.Layers[t.scores].Op.(network.Dense); !dense || t.loss == CrossEntropy {
		return net, nil
	}
	s := measure(t.Targets, t.TargetSize, 1)
	return extend(net, t.scores, stage{network.Mul, s.Std}, stage{network.Add, s.Mean})
}

// A stage applies an operator with constants, if it has any.
type stage struct {
	op     network.Binary
	values []float64
}

// extend returns net with stages put in after one of its tensors.
func extend(net *network.Network, after network.Value, stages ...stage) (*network.Network, error) {
	b, moved := network.NewBuilder(net.Type), make([]network.Value, len(net.Layers))
	renumber := func(values []network.Value) (list []network.Value) {
		for _, v := range values {
			list = append(list, moved[v])
		}
		return list
	}
	for i, l := range net.Layers {
		v := b.Add(l.Op, renumber(l.Args)...)
		b.Name(v, l.Name, l.Node)
		for _, s := range stages {
			if i != int(after) || len(s.values) == 0 {
				continue
			}
			constant, err := s.constant(l)
			if err != nil {
				return nil, err
			}
			v = b.Add(s.op, v, b.Add(constant))
		}
		moved[i] = v
		if i == int(after) && slices.Contains(net.Out, after) { // the output keeps its name
			b.Name(network.Value(i), "", l.Node)
			b.Name(v, l.Name, "")
		}
	}
	scaled, err := b.Network(renumber(net.Out)...)
	if err == nil {
		scaled.Names, scaled.Limits = net.Names, net.Limits
	}
	return scaled, err
}

// constant shapes the stage's values so that they broadcast over a layer.
func (s stage) constant(l network.Layer) (network.Constant, error) {
	values, n := s.values, len(s.values)
	last := len(l.Shape) - 1
	shape := slices.Repeat(network.Shape{1}, len(l.Shape))
	switch channels := slices.IndexFunc(l.Shape, func(d int) bool { return d > 1 }); {
	case n == 1:
	case n == l.Shape.Size():
		shape = l.Shape
	case channels >= 0 && n == l.Shape[channels]:
		shape[channels] = n
	case channels >= 0 && n == l.Shape[last]:
		shape[last] = n
	case channels >= 0 && channels == last && l.Shape[last]%n == 0: // a flat image, with its channels first
		shape, values = l.Shape, index.Stretch(values, network.Shape{n, 1}, network.Shape{n, l.Shape[last] / n})
	default:
		return network.Constant{}, fmt.Errorf("%d means or deviations do not fit an input of shape %v; "+
			"give one, or one for each channel", n, l.Shape)
	}
	t := network.NewTensor(l.Type, shape, values)
	if t.CheckFinite() != nil {
		return network.Constant{}, fmt.Errorf("the means and deviations must be finite in %v", l.Type)
	}
	return network.Constant{Value: t}, nil
}
