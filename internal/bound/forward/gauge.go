package forward

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A Gauge estimates how much of a margin the allowance for rounding takes. It proves nothing.
// The zero value is ready, for one goroutine.
type Gauge struct {
	net            layered.Lanes[float32]
	intervals      Intervals
	gradient, leak []float32
	sizes          []float64
}

// A Reading is what a [Gauge] finds at a point, to first order.
type Reading struct {
	Margin    float64 // the largest of some outputs
	Allowance float64 // how far the slack of all neurons can move that output
	Least     float64 // what is left of the allowance on a box of that point alone
	Spread    float64 // how far the box can move that output
}

// Read measures at the input x of r, for some outputs. rows is not empty.
func (g *Gauge) Read(r *layered.Region, x []float64, rows []int) Reading {
	net := &g.net
	net.Load(r.Net)
	net.SetLanes(1)
	clear(net.Rows(net.Values, 0, r.Inputs()))
	for i, v := range x {
		net.Values[i*net.Width] = float32(v)
	}
	net.Evaluate()
	margin, row := net.Worst(0, rows)
	g.sizes = kernel.Resize(g.sizes, r.Size())
	for j := range g.sizes {
		g.sizes[j] = math.Abs(float64(net.Values[j*net.Width]))
	}
	g.gradient = kernel.Zeros(g.gradient, len(net.Values))
	g.leak = kernel.Zeros(g.leak, net.Width)
	g.gradient[(r.Output().Start+row)*net.Width] = 1
	net.Differentiate(g.gradient, g.leak)
	weight := func(j int) float64 { return math.Abs(float64(g.gradient[j*net.Width])) }

	reading := Reading{Margin: float64(margin)}
	for i := range r.Inputs() {
		reading.Spread += weight(i) * (r.Hi[i]/2 - r.Lo[i]/2)
	}
	for k := 1; k < len(r.Layers); k++ {
		l := &r.Layers[k]
		if r.Firm != nil {
			g.intervals.measure(l, g.sizes)
		}
		for j := l.Start; j < l.End(); j++ {
			least := r.Slack[j]
			if r.Firm != nil {
				least = r.Firm[j] + l.Radius*g.intervals.mag[j-l.Start]
			}
			reading.Least += weight(j) * least
			reading.Allowance += weight(j) * max(r.Slack[j], least)
		}
	}
	return reading
}
