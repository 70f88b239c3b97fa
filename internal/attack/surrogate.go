package attack

import (
	"math"
	"math/rand/v2"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A surrogate gives jumps a gradient: each is spread into a ramp, about as wide as its argument moves within the box.
type surrogate struct {
	net    *layered.Lanes[float32]
	of     *layered.Region // for which the widths were measured
	widths []float32       // by slot
}

// leastWidth is the share of a layer's mean width that each of its neurons gets besides its own.
const leastWidth = 0.05

// begin measures the widths on random corners of the box, if r has jumps. It overwrites the lanes.
func (s *surrogate) begin(net *layered.Lanes[float32], r *layered.Region) {
	net.Surrogate = nil
	if _, jumps := r.Steps(); jumps == 0 {
		return
	}
	s.net, net.Surrogate = net, s.apply
	if s.of == r && len(s.widths) == r.Free() {
		return
	}
	s.of, s.widths = r, kernel.Resize(s.widths, r.Free())
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range r.Inputs() {
		for lane := range net.Width {
			net.Values[i*net.Width+lane] = float32([...]float64{r.Lo[i], r.Hi[i]}[rng.IntN(2)])
		}
	}
	net.Evaluate()
	for k := range r.Layers {
		if _, jumps := r.Layers[k].Func.(relax.Jump); jumps {
			s.measure(&r.Layers[k])
		}
	}
}

// measure sets the widths of a layer to the deviations of its arguments among the lanes.
func (s *surrogate) measure(l *layered.Layer) {
	widths, lanes := s.widths[l.Slot:][:l.Free], float64(s.net.Width)
	var deviations, sizes float64
	for i := range widths {
		var sum, squares float64
		for _, z := range s.net.Rows(s.net.Arguments(l), i, 1) {
			sum += float64(z)
			squares += float64(z) * float64(z)
		}
		widths[i] = float32(math.Sqrt(max(squares/lanes-sum*sum/(lanes*lanes), 0)))
		deviations += float64(widths[i])
		sizes += math.Abs(sum) / lanes
	}
	if deviations == 0 { // no corner moved an earlier jump
		deviations = max(sizes, 1)
	}
	for i := range widths {
		widths[i] += float32(leastWidth * deviations / float64(l.Free))
	}
}

// apply multiplies the gradients of a layer of jumps by the slopes of their ramps, which are arctangents. Their long
// tails still reach a neuron that is far from its jump.
func (s *surrogate) apply(l *layered.Layer, gradients []float32) {
	f := l.Func.(relax.Jump)
	rises := [...]float32{float32(f.Rise(-1)), float32(f.Rise(1))}
	arguments := s.net.Arguments(l)
	for i, width := range s.widths[l.Slot:][:l.Free] {
		g := s.net.Rows(gradients, i, 1)
		for lane, z := range s.net.Rows(arguments, i, 1) {
			side := math.Float32bits(z)>>31 ^ 1
			g[lane] *= rises[side] * width / (math.Pi * (width*width + z*z))
		}
	}
}
