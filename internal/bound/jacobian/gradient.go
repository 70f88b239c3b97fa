package jacobian

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A Gradient bounds the gradient of a sum of outputs. Call Load for each region, and then Bound for each sum.
// It is for one goroutine.
type Gradient struct {
	*Chain
	// Blame has, after Bound, about how much the doubt in each neuron's slope adds to the bound.
	Blame []float64

	slopes []Span
	spans  []Span // of the derivative in what each neuron passes on
	// gated has bounds on the derivative in each neuron's z, as a centre, a radius, and whether it may be below
	// and above zero.
	gated []gate
	slack []float64 // how far the true derivative may be from the sum that the chain gives, with the rounding of a pass
	lines []float64 // round the derivative in z, as functions of that in h; laid out for the kernels

	kernels  *kernel.Set[float64]
	tangents []float64 // [neuron][lane]
	bounds   []float64 // of each lane
	width    int
	targets  []int
	corner   []float64 // of the inputs' bounds, at which the measure is greatest
	chords   []chord   // of each input that moves
	picked   []int     // the places of those whose signs are tried

	// These are scratch space for pools.
	partial []Span
	shared  []sharedTerm
}

type gate struct {
	centre, radius float64
	signs          signs
}

// signs tells which a number may have. They are followed exactly, since rounding would hide that a sum of
// positive terms is not negative.
type signs uint8

const (
	negative signs = 1 << iota
	positive
)

func (s Span) signs() (possible signs) {
	if !(s.Lo >= 0) {
		possible |= negative
	}
	if !(s.Hi <= 0) {
		possible |= positive
	}
	return possible
}

func (s signs) negated() signs { return s&negative<<1 | s&positive>>1 }

func (s signs) times(t signs) (product signs) {
	if t&positive != 0 {
		product |= s
	}
	if t&negative != 0 {
		product |= s.negated()
	}
	return product
}

// within returns the part of s that has the given signs. An end that is NaN becomes infinite.
func (s Span) within(possible signs) Span {
	if !roundoff.Finite(s.Lo, s.Hi) {
		s = Span{math.Inf(-1), math.Inf(1)}
	}
	if possible&negative == 0 {
		s.Lo = max(s.Lo, 0)
	}
	if possible&positive == 0 {
		s.Hi = min(s.Hi, 0)
	}
	return s
}

// NewGradient returns a worker on the chain.
func (c *Chain) NewGradient() *Gradient {
	n := c.net.Size()
	return &Gradient{
		Chain: c, Blame: make([]float64, n), slopes: make([]Span, n), spans: make([]Span, n), gated: make([]gate, n),
		slack: make([]float64, n), lines: make([]float64, n*kernel.LineSize), kernels: kernel.Active[float64](),
	}
}

// Load takes the slopes of a part of the chain's region.
func (g *Gradient) Load(r *layered.Region) {
	for k := 1; k < len(g.net.Layers); k++ {
		l := &g.net.Layers[k]
		for j := l.Start; j < l.End(); j++ {
			switch {
			case !g.live[j]:
				g.slopes[j] = Span{}
			case j < l.Start+l.Free:
				g.slopes[j] = g.Chain.slopes(r, l, j)
			default:
				g.slopes[j] = Span{1, 1}
			}
		}
	}
	for _, pools := range g.pools {
		for _, p := range pools {
			g.loadPool(r, p)
		}
	}
}

// Input returns the bounds on the derivative in input i that the last Bound found.
func (g *Gradient) Input(i int) Span { return g.spans[i] }

// descend bounds the derivatives of Σ weights·outputs in the hidden neurons, down to those of the given layer.
func (g *Gradient) descend(ctx context.Context, weights []float64, lowest int) {
	layers := g.net.Layers
	out := g.net.Output()
	for i, w := range weights {
		j := out.Start + i
		g.gated[j] = gate{centre: w, signs: Span{w, w}.signs()}
		pad := g.radius*math.Abs(w) + roundoff.Tiny
		copy(g.lines[j*kernel.LineSize:], []float64{0, w - pad, 0, w + pad})
	}
	for k := len(layers) - 2; k >= lowest; k-- {
		l := &layers[k]
		g.targets = g.targets[:0]
		for j := l.Start; j < l.End(); j++ {
			s := g.slopes[j]
			if s == (Span{}) {
				continue
			}
			g.enclose(j)
			// The lines of any other neuron do not depend on its bounds.
			if s.Lo != s.Hi && g.spans[j].straddles() {
				g.targets = append(g.targets, j)
			}
		}
		if k < len(layers)-2 {
			g.narrow(ctx, k, g.targets)
		}
		for j := l.Start; j < l.End(); j++ {
			g.relax(j)
		}
	}
}

// enclose bounds the derivative in neuron j by intervals.
func (g *Gradient) enclose(j int) {
	readers, weights := g.column(j)
	var centre, radius, size float64
	var possible signs
	for at, w := range weights[:len(readers)] {
		d := &g.gated[readers[at]]
		term := w * d.centre
		centre += term
		size += math.Abs(term)
		radius += math.Abs(w) * d.radius
	}
	for at := 0; at < len(readers) && possible != negative|positive; at++ {
		possible |= g.gated[readers[at]].signs.times(Span{weights[at], weights[at]}.signs())
	}
	g.slack[j] = 2*g.radius*(size+radius) + roundoff.Underflow
	radius += g.slack[j]
	g.spans[j] = Span{centre - radius, centre + radius}.within(possible)
}

// relax passes the bounds on the derivative in neuron j through its slope.
func (g *Gradient) relax(j int) {
	s, d := g.slopes[j], g.spans[j]
	line := g.lines[j*kernel.LineSize:][:kernel.LineSize]
	if s == (Span{}) || d == (Span{}) {
		g.gated[j] = gate{}
		clear(line)
		return
	}
	corners := [...]float64{s.Lo * d.Lo, s.Lo * d.Hi, s.Hi * d.Lo, s.Hi * d.Hi}
	centre, radius := roundoff.Ball(slices.Min(corners[:]), slices.Max(corners[:]))
	pad := s.Size()*(g.slack[j]+2*g.radius*d.Size()) + roundoff.Underflow*(1+d.Size())
	g.gated[j] = gate{centre, radius + pad, d.signs().times(s.signs())}
	below, above := relax.Sector(s.Lo, s.Hi, d.Lo, d.Hi)
	line[0], line[1] = below.Slope, below.Intercept-pad
	line[2], line[3] = above.Slope, above.Intercept+pad
}

// neuronsPerPass fill the widest tile with their two sides.
const neuronsPerPass = 16

// narrow tightens the bounds on the derivatives in some neurons of layer k, by substitution.
func (g *Gradient) narrow(ctx context.Context, k int, neurons []int) {
	for some := range slices.Chunk(neurons, neuronsPerPass) {
		if ctx.Err() != nil {
			return
		}
		g.start(k, 2*len(some))
		for i, j := range some {
			readers, weights := g.column(j)
			for at, w := range weights[:len(readers)] {
				sides := (*[2]float64)(g.tangents[int(readers[at])*g.width+2*i:])
				sides[0] += w
				sides[1] -= w
			}
		}
		g.substitute(k, nil)
		for i, j := range some {
			lo, hi := g.bounds[2*i]-g.slack[j], g.slack[j]-g.bounds[2*i+1]
			if roundoff.Finite(lo, hi) {
				g.spans[j] = Span{max(g.spans[j].Lo, lo), min(g.spans[j].Hi, hi)}
			}
		}
	}
}

// start readies so many lanes for objectives on the layers after k.
func (g *Gradient) start(k, lanes int) {
	g.width = kernel.Width[float64](lanes)
	g.tangents = kernel.Resize(g.tangents, g.net.Size()*g.width)
	clear(g.tangents[g.net.Layers[k].End()*g.width:])
	g.bounds = kernel.Zeros(g.bounds, g.width)
}

// substitute finds a lower bound on each lane's sum of the derivatives in z after layer k. Since gradients flow
// backward, that goes forward. seen, if set, is called with each layer's coefficients before they are relaxed.
func (g *Gradient) substitute(k int, seen func(l *layered.Layer, coefficients []float64)) {
	g.substituteFrom(k+1, g.net.Layers[k].End(), seen)
}

// substituteFrom is substitute from layer m on, for lanes that may also weigh what the neurons from first on pass on.
func (g *Gradient) substituteFrom(m, first int, seen func(l *layered.Layer, coefficients []float64)) {
	for ; m < len(g.net.Layers); m++ {
		l := &g.net.Layers[m]
		own := g.tangents[l.Start*g.width : l.End()*g.width]
		for i, t := range l.Terms {
			if g.reaches(m, i, first) {
				g.terms[m][i].Apply(own, g.tangents[t.From*g.width:], g.width)
			}
		}
		if seen != nil {
			seen(l, own)
		}
		for _, p := range g.pools[m] {
			g.gather(p)
		}
		g.kernels.LinesBack(own, g.bounds, g.lines[l.Start*kernel.LineSize:], g.width)
	}
}

// reaches reports whether term i of layer m reads a neuron from first on. It zeroes any earlier ones that it reads too.
func (g *Gradient) reaches(m, i, first int) bool {
	read := g.reads[m][i]
	if read.end <= first {
		return false
	}
	if read.first < first {
		clear(g.tangents[read.first*g.width : first*g.width])
	}
	return true
}
