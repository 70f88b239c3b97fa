package crown

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
)

// A Schedule is the length and the step sizes of one run of the optimiser.
type Schedule struct {
	Steps       int
	Rate, Decay float64 // step i has size Rate·Decay^i
}

// Run calls bound, and then step and bound in turns, until the steps are spent or bound reports false.
func (s Schedule) Run(bound func() (more bool), step func(rate float64)) {
	rate := s.Rate
	for taken := 0; bound() && taken < s.Steps; taken++ {
		step(rate)
		rate *= s.Decay
	}
}

// A Progress is the part of a run of the optimiser that has one number for each lane, or one in all.
type Progress[T kernel.Float] struct {
	BestBounds []T
	// Improved is 1 in the lanes that the last bounds improved, and 0 in the others.
	Improved []T

	power1, power2 float64 // Adam's decay rates to the power of the steps taken
}

// Adam's decay rates. The second is short because a run is.
const (
	beta1 = 0.8
	beta2 = 0.99
)

// Begin starts a run.
func (p *Progress[T]) Begin(width int) {
	p.BestBounds, p.Improved = kernel.Resize(p.BestBounds, width), kernel.Resize(p.Improved, width)
	for i := range p.BestBounds {
		p.BestBounds[i] = T(math.Inf(-1))
	}
	p.power1, p.power2 = 1, 1
}

// Observe takes the bounds of a pass.
func (p *Progress[T]) Observe(bounds []T) {
	for i, b := range bounds {
		p.Improved[i] = 0
		if b > p.BestBounds[i] && b-b == 0 {
			p.Improved[i], p.BestBounds[i] = 1, b
		}
	}
}

// Advance counts a step, and returns how far it moves Adam's two averages.
func (p *Progress[T]) Advance() (rate1, rate2 T) {
	p.power1, p.power2 = p.power1*beta1, p.power2*beta2
	return T((1 - beta1) / (1 - p.power1)), T((1 - beta2) / (1 - p.power2))
}

// An Ascent raises the bounds of a pass by Adam, and remembers each lane's best parameters.
type Ascent[T kernel.Float] struct {
	Pass[T]
	Progress[T]
	Best []T // [slot][lane]

	m, v, step []T
}

// Start is that of Pass, and begins a run.
func (a *Ascent[T]) Start(mode Mode, lanes int) {
	a.Pass.Start(mode, lanes)
	n := len(a.Params)
	a.Best = kernel.Zeros(a.Best, n)
	a.m = kernel.Zeros(a.m, n)
	a.v = kernel.Zeros(a.v, n)
	a.step = kernel.Resize(a.step, a.Width)
	a.Begin(a.Width)
}

// Backward is that of Pass, and notes the lanes that it improves.
func (a *Ascent[T]) Backward(top int) {
	a.Pass.Backward(top)
	a.Observe(a.Bounds)
	a.Kernels.Blend(a.Best, a.Params, a.Improved, a.Width)
}

// Step moves the parameters uphill from the last Backward. It leaves the relaxed network's values
// at the bound's minimiser in Values.
func (a *Ascent[T]) Step(top int, rate float64) {
	rate1, rate2 := a.Advance()
	a.Minimiser()
	a.Forward(top, rate1)
	for i := range a.step {
		a.step[i] = T(rate)
	}
	a.Kernels.Adam(a.Params, a.m, a.v, a.Saved, a.step, rate1, rate2, a.Width)
}
