package train

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/network"
)

// The rates at which Adam's two moments follow the gradient.
const (
	firstRate  = 0.1
	secondRate = 0.001
)

// An optimizer steps a model's parameters. Running statistics have no gradient, so they stay put.
type optimizer struct {
	*machine[float32]
	opts          *Options
	first, second []float32 // moments; SGD has only the first
	mask          []float32 // 0 for each parameter that must not move, or nil
	// layers cuts the vectors' rows about where each layer's weights begin. A worker then updates the
	// weights that it multiplies by.
	layers []span
}

func newOptimizer(m *machine[float32], opts *Options) *optimizer {
	o := &optimizer{machine: m, opts: opts}
	o.first, o.second = kernel.Resize(o.first, len(m.values)), kernel.Resize(o.second, len(m.values))
	cuts := []int{0, len(m.values) / vectorLanes}
	for _, s := range m.weights() {
		cuts = append(cuts, s.start/vectorLanes)
	}
	slices.Sort(cuts)
	for i, end := range cuts[1:] {
		o.layers = append(o.layers, span{cuts[i], end})
	}
	if opts.KeepZeros {
		o.mask = slices.Repeat([]float32{1}, len(m.values))
		for _, s := range m.weights() {
			for i, w := range within(m.values, s) {
				o.mask[s.start+i] = abs(sign(w))
			}
		}
	}
	return o
}

// penalise adds decay·w + penalty·sign(w) to the gradient of each w in the spans.
func (o *optimizer) penalise(spans []span, decay, penalty float64) {
	if decay == 0 && penalty == 0 {
		return
	}
	for _, s := range spans {
		values, grad := within(o.values, s), within(o.grad, s)
		o.share(s.len(), 4, func(part span) {
			values, grad := within(values, part), within(grad, part)
			o.kernels.Axpy(grad, values, float32(decay))
			for i := 0; penalty != 0 && i < len(grad); i++ {
				grad[i] += float32(penalty) * sign(values[i])
			}
		})
	}
}

// step takes step number count, from 1, and clears the gradient.
func (o *optimizer) step(rate float64, count int) {
	o.penalise(o.weights(), o.opts.WeightDecay, o.opts.WeightPenalty)
	o.penalise(tensorsOf[network.BatchNorm](o.model, weight), 0, o.opts.ScalePenalty)
	t := float64(count)
	unbiased := rate * math.Sqrt(1-math.Pow(1-secondRate, t)) / (1 - math.Pow(1-firstRate, t))
	steps := slices.Repeat([]float32{float32(-unbiased)}, vectorLanes)
	for _, layer := range o.layers {
		o.share(layer.len(), 4*vectorLanes, func(rows span) {
			o.update(span{(layer.start + rows.start) * vectorLanes, (layer.start + rows.end) * vectorLanes}, steps, rate, count)
		})
	}
}

// update steps some parameters, by steps with Adam and by rate with SGD.
func (o *optimizer) update(s span, steps []float32, rate float64, count int) {
	values := within(o.values, s)
	grad := within(o.grad, s)
	first := within(o.first, s)
	second := within(o.second, s)
	if o.mask != nil {
		o.kernels.Gate(grad, within(o.mask, s), vectorLanes)
	}
	if o.opts.Optimizer == Adam {
		o.kernels.Adam(values, first, second, grad, steps, firstRate, secondRate, vectorLanes)
	} else {
		o.kernels.Axpy(grad, first, float32(o.opts.Momentum))
		o.kernels.Axpy(values, grad, float32(-rate))
		copy(first, grad)
	}
	clear(grad)
	if count%flushPeriod == 0 {
		flush(first)
		flush(second)
	}
}

// The moments of an idle weight decay. Flushing them this often keeps them from becoming subnormal,
// which many processors handle slowly.
const flushPeriod = 128

func flush(moments []float32) {
	for i, v := range moments {
		if abs(v) < 1e-30 {
			moments[i] = 0
		}
	}
}
