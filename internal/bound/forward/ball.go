package forward

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// A normPass bounds the neurons that read the inputs of a ball by the dual norm of their weights. That ignores the
// box, but takes one look at each weight, and settles most of the neurons that the box alone leaves unstable.
// It sees through layers that only shift and scale the inputs.
type normPass struct {
	ball   *inputset.Ball
	spokes []spoke // of what each neuron passes on
	seen   []int32 // for each input, the last block that read it
	block  int32

	sums          []normSum // of the current layer
	centres, errs []float64 // of the current block's columns
}

// A spoke says that a value is centre ± err, plus at most axis times how far an input is from the ball's centre. That
// distance counts in the input's own axes. With an axis of zero it names no input.
type spoke struct {
	centre, err, axis float64
	input             int32
}

// A normSum is the terms of one neuron: centre ± err, plus at most reach from the ball.
type normSum struct {
	centre, err, reach float64
	weights            int   // how many it has
	input              int32 // that the last of them reads
}

// narrow bounds layer k, which is sealed and follows no free neuron. Call it for k = 1, 2, ... in turn. It reports
// false if the region is empty.
func (p *normPass) narrow(r *layered.Region, ball *inputset.Ball, k int) bool {
	if k == 1 {
		p.start(r, ball)
	}
	l := &r.Layers[k]
	p.sums = append(p.sums[:0], make([]normSum, l.Size)...)
	for _, t := range l.Terms {
		for b := range linear.Blocks(t.Matrix) {
			p.add(r, t.From, b)
		}
	}
	for i, sum := range p.sums {
		j := l.Start + i
		centre := sum.centre + r.Bias[j]
		err := (sum.err + r.Slack[j] + r.Rounding*math.Abs(r.Bias[j]) + r.Underflow) * (1 + r.Rounding)
		reach := (sum.reach + roundoff.Tiny) * (1 + r.Rounding)
		if !r.Narrow(j, centre-(err+reach), centre+(err+reach)) {
			return false
		}
		switch {
		case l.Free > 0: // no later layer is narrowed
		case sum.weights == 1 && sum.reach > 0:
			p.spokes = append(p.spokes, spoke{centre, err, reach, sum.input})
		default:
			p.spokes = append(p.spokes, spokeOfRange(r, j))
		}
	}
	return true
}

func (p *normPass) start(r *layered.Region, ball *inputset.Ball) {
	p.ball, p.block = ball, 0
	p.seen = append(p.seen[:0], make([]int32, r.Inputs())...)
	p.spokes = slices.Grow(p.spokes[:0], r.Inputs())
	for i, input := range r.Origin[:r.Inputs()] {
		s := spoke{centre: ball.Centre[input.Index], axis: ball.Axes[input.Index], input: int32(i)}
		if s.axis == 0 {
			s = spokeOfRange(r, i)
		}
		p.spokes = append(p.spokes, s)
	}
}

// spokeOfRange is for a neuron that is not free.
func spokeOfRange(r *layered.Region, j int) spoke {
	centre, radius := roundoff.Ball(r.Lo[j], r.Hi[j])
	return spoke{centre: centre, err: radius}
}

// add adds a block of the current layer, whose columns count from a neuron, to the sums.
func (p *normPass) add(r *layered.Region, from int, b linear.Block) {
	p.block++
	p.centres, p.errs = kernel.Resize(p.centres, len(b.Cols)), kernel.Resize(p.errs, len(b.Cols))
	var longest spoke
	for c, col := range b.Cols {
		s := p.spokes[from+int(col)]
		switch {
		case s.axis == 0:
		case p.seen[s.input] == p.block: // the norm is over distinct inputs
			s = spokeOfRange(r, from+int(col))
		default:
			p.seen[s.input] = p.block
		}
		p.centres[c], p.errs[c] = s.centre, s.err+r.Rounding*math.Abs(s.centre)
		if s.axis > longest.axis {
			longest = s
		}
	}
	k := kernel.Active[float64]()
	for at, row := range b.Rows {
		sum, weights := &p.sums[row], b.Row(at)
		sum.centre += k.Dot(weights, p.centres)
		sum.err += k.DotAbs(weights, p.errs)
		sum.reach += longest.axis * p.dualNorm(k, weights)
		sum.weights += len(weights)
		if len(weights) > 0 {
			sum.input = longest.input
		}
	}
}

func (p *normPass) dualNorm(k *kernel.Set[float64], weights []float64) float64 {
	if p.ball.Euclidean {
		return math.Sqrt(k.Dot(weights, weights) + roundoff.Underflow)
	}
	var even, odd uint64 // magnitudes are in the order of their bits, which are compared without a branch
	for ; len(weights) > 1; weights = weights[2:] {
		even, odd = max(even, math.Float64bits(weights[0])<<1), max(odd, math.Float64bits(weights[1])<<1)
	}
	for _, w := range weights {
		even = max(even, math.Float64bits(w)<<1)
	}
	return math.Float64frombits(max(even, odd) >> 1)
}

// formsPerSearch is how many forms [zonotopePass.narrowInBall] gives the ball at once.
const formsPerSearch = 16

// narrowInBall bounds the unstable neurons and the outputs in stored layer k again. The symbols of the inputs now keep
// to the region's ball, and the rest range freely. It reports false if the region is empty.
func (p *zonotopePass) narrowInBall(k int) bool {
	r, l := p.r, &p.r.Layers[k]
	var neurons []int
	for j := l.Start; j < l.End(); j++ {
		if l == r.Output() || r.State(l, j) == layered.Unstable {
			neurons = append(neurons, j)
		}
	}
	const width = 2 * formsPerSearch
	bounds := kernel.Resize[float64](nil, width)
	for some := range slices.Chunk(neurons, formsPerSearch) {
		p.slopes = kernel.Zeros(p.slopes, r.Inputs()*width)
		clear(bounds)
		for at, j := range some {
			constant, rest := p.inInputs(j, p.slopes[2*at:], width)
			rest += p.forms.Margin(Fit{p.errs[j-l.Start], p.size(j)})
			bounds[2*at], bounds[2*at+1] = constant-rest, -constant-rest
		}
		p.set.AddLeast(bounds, p.slopes, width)
		for at, j := range some {
			if !r.Narrow(j, bounds[2*at], -bounds[2*at+1]) {
				return false
			}
		}
	}
	return true
}

// An inputSymbol is the symbol (x − centre)/radius of an input.
type inputSymbol struct {
	input          int
	centre, radius float64
}

// inInputs rewrites the form of neuron j as constant + a·x ± rest, where rest also covers one sum over the box. It
// writes a and −a to two lanes of slopes.
func (p *zonotopePass) inInputs(j int, slopes []float64, width int) (constant, rest float64) {
	constant, rest = p.table.centre(j), p.spreads[j]
	size := p.size(j)
	for lane, s := range p.symbols {
		weight := p.table.read(j, 1+lane)
		a := weight / s.radius
		slopes[s.input*width], slopes[s.input*width+1] = a, -a
		constant -= a * s.centre
		rest -= math.Abs(weight)
		size += (math.Abs(a) + roundoff.Underflow/p.forms.Relative) * (math.Abs(s.centre) + s.radius)
	}
	return constant, max(rest, 0) + (p.forms.Relative+roundoff.Ops4*float64(p.lanes+4))*size + p.forms.Underflow
}
