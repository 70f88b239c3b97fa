// Package crown proves linear lower bounds by back-substitution (DeepPoly, CROWN), and optimises the
// slopes and split multipliers that they depend on (α-CROWN, β-CROWN).
//
// One pair of passes does it all, with a different objective in each SIMD lane. The backward pass
// gives the bound; the forward pass, through the same lines, gives its gradient. A float64 backward
// pass is a proof, for any parameters: the net's slack and the padding of the lines cover its
// rounding. A float32 [Pass] only proposes parameters. On sparse nets [Tightener.Sweep] makes the same passes in
// patches, and those are proofs in either precision.
package crown

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A Mode tells which lines a pass puts in place of each free neuron.
type Mode uint8

// The modes.
const (
	Plain  Mode = iota // the relaxation's starting lines
	Slopes             // each lane's own, set by Params
	Phases             // as Slopes, but ReLUs have each lane's own bounds, and multipliers if split
)

// A Pass back-substitutes objectives through a region. The zero value is ready, for one goroutine.
// Use it as Load, Relax, Start, then any number of Clear, seeding, Backward.
type Pass[T kernel.Float] struct {
	layered.Lanes[T]
	// Set holds the inputs. Loading it again leaves the relaxations as they are.
	Set  inputset.Lanes[T]
	Mode Mode
	// Parallel starts each lower line parallel to the upper one, which is the zonotope domain.
	Parallel bool
	// Rule picks the lower line, z or 0, with which a ReLU starts. That of Lines leaves the least area. Wary takes 0
	// more often, which also stops the errors of the layers below. That counts for more in a deep net.
	Rule certificate.Rule
	// Branched tells that the net has long branches side by side, of which an objective often reaches only one.
	Branched bool
	// Bounds has each lane's lower bound after Backward, which leaves the coefficients of the linear bound in the
	// input rows of Values. NaN or an infinity proves nothing.
	Bounds []T
	// The rest is laid out [slot][lane].
	Params []T
	Saved  []T // each free neuron's coefficient after Backward; the gradient in Params after Forward
	Lo, Hi []T // for Phases: bounds with Lo ≤ 0 ≤ Hi; an end at 0 is a split
	Mean   []T // for Phases: a moving average of z over the forward passes
	// Scales gives, for Phases, the multiplier of a split in each layer for a parameter of 1.
	Scales []float32

	lines, pencils []T
	links          []Pair
	linked         []linkedLayer // of each layer, once there is a link
	ownGaps        []T           // likewise of each slot: what a follower and its leader would leave apart, or 0
	seeder         seeder[T]
	leading        []T       // [link][lane]: each leader's z in a forward pass
	outputs        []float64 // of one mix
	confined       []confinement[T]
	multipliers    []certificate.Multiplier
	cuts           []certificate.Term
	notes          lineNotes
}

// Load makes r the region to bound, and takes its inputs.
func (p *Pass[T]) Load(r *layered.Region) {
	p.Lanes.Load(r.Net)
	p.links = p.links[:0]
	p.lines = kernel.Resize(p.lines, r.Free()*kernel.LineSize)
	p.pencils = kernel.Resize(p.pencils, r.Free()*kernel.PencilSize)
	p.Set.Load(r.InputSet())
}

// RelaxAll calls Relax on every layer.
func (p *Pass[T]) RelaxAll(r *layered.Region) {
	for k := range r.Layers {
		p.Relax(r, k)
	}
}

// Where the kernels expect each field of a [relax.Pencil]: the lower pencil's, and from upper on the upper one's.
const (
	atSlope = iota
	atDSlope
	atIntercept
	atDIntercept
	atBend
	atStart
	upper
)

// Relax sets the lines of layer k from its bounds in r.
func (p *Pass[T]) Relax(r *layered.Region, k int) {
	l := &r.Layers[k]
	isReLU, reach := l.IsReLU(), p.Rule.Reach()
	for i := range l.Free {
		lo, hi := r.Lo[l.Start+i], r.Hi[l.Start+i]
		line := (*[kernel.LineSize]T)(p.lines[(l.Slot+i)*kernel.LineSize:])
		pencil := (*[kernel.PencilSize]T)(p.pencils[(l.Slot+i)*kernel.PencilSize:])
		size := max(-lo, hi)
		if isReLU && lo < 0 && hi > 0 && !p.Parallel {
			// What the general case below gives, without its copies: this is the search's inner loop.
			chord, start := relax.Chord(lo, hi), relax.LeastArea(lo*reach, hi)
			below, above := T(-r.Rounding*size), T(chord.Intercept+r.Rounding*(size+chord.Intercept))
			line[0], line[1] = T(start), below
			line[2], line[3] = T(chord.Slope), above
			*pencil = [kernel.PencilSize]T{}
			pencil[atDSlope], pencil[atIntercept] = 1, below
			pencil[upper+atSlope], pencil[upper+atIntercept] = T(chord.Slope), above
			pencil[atStart], pencil[upper+atStart] = T(start), T(start)
			continue
		}
		if isReLU && lo >= 0 && hi > 0 && !p.Parallel {
			pad := T(r.Rounding * size)
			*line = [...]T{1, -pad, 1, pad}
			*pencil = [kernel.PencilSize]T{atSlope: 1, upper + atSlope: 1}
			pencil[atIntercept], pencil[upper+atIntercept] = -pad, pad
			continue
		}
		if isReLU && hi <= 0 && lo < 0 && size <= math.MaxFloat64 {
			*line, *pencil = [kernel.LineSize]T{}, [kernel.PencilSize]T{}
			continue
		}
		lines := startingLines(l.Func, lo, hi, p.Parallel)
		if !isRough[T]() {
			p.notes.add(r, l.Func, l.Start+i, &lines)
		}
		record(line[:], pencil[:], &lines.Lower, size, -r.Rounding)
		record(line[kernel.LineSize/2:], pencil[upper:], &lines.Upper, size, r.Rounding)
	}
	p.notes.flush(r)
}

// startingLines returns the pencils round f on [lo, hi]. parallel is that of [Pass].
func startingLines(f relax.Func, lo, hi float64, parallel bool) relax.Relaxation {
	_, isReLU := f.(relax.ReLU)
	lines := f.Relax(lo, hi)
	if parallel && isReLU {
		lines.Lower.Start = lines.Upper.Slope
	} else if parallel {
		lines = relax.Band(f, lo, hi)
	}
	if lines.Upper.DSlope == 0 && lines.Upper.DIntercept == 0 {
		lines.Upper.Start = lines.Lower.Start // both sides clamp the one parameter alike
	}
	return lines
}

// record writes one side of a relaxation, moved outward by what using it on |z| ≤ size can lose to
// rounding, whose sign gives the direction.
func record[T kernel.Float](line, pencil []T, p *relax.Pencil, size, rounding float64) {
	slopes := math.Abs(p.Slope) + math.Abs(p.DSlope)
	p.Intercept += rounding * (slopes*size + math.Abs(p.Intercept) + math.Abs(p.DIntercept) + math.Abs(p.Bend))
	start := p.At(p.Start)
	line[0], line[1] = T(start.Slope), T(start.Intercept)
	pencil[atSlope], pencil[atDSlope] = T(p.Slope), T(p.DSlope)
	pencil[atIntercept], pencil[atDIntercept] = T(p.Intercept), T(p.DIntercept)
	pencil[atBend], pencil[atStart] = T(p.Bend), T(p.Start)
}

// Gap returns the distance, at z, between the starting lines of the neuron in a slot. For a follower it
// is that of the pair's own lines, since those tell better what a split would gain.
func (p *Pass[T]) Gap(slot int, z T) T {
	if len(p.links) > 0 && p.ownGaps[slot] > 0 {
		return p.ownGaps[slot]
	}
	line := p.lines[slot*kernel.LineSize:][:kernel.LineSize]
	return (line[2]-line[0])*z + line[3] - line[1]
}

// Start chooses the mode and the number of lanes, and zeroes the parameters.
func (p *Pass[T]) Start(mode Mode, lanes int) {
	p.Mode = mode
	p.confine(nil)
	p.SetLanes(lanes)
	p.Bounds = kernel.Resize(p.Bounds, p.Width)
	cells := p.Free() * p.Width
	if mode != Plain {
		p.Params, p.Saved = kernel.Zeros(p.Params, cells), kernel.Resize(p.Saved, cells)
	}
	if mode == Phases {
		p.Lo = kernel.Zeros(p.Lo, cells)
		p.Hi = kernel.Zeros(p.Hi, cells)
		p.Mean = kernel.Zeros(p.Mean, cells)
	}
}

// Clear zeroes the objectives, which may then be seeded on the neurons of layers 0 to top.
func (p *Pass[T]) Clear(top int) {
	clear(p.Rows(p.Values, 0, p.Layers[top].End()))
	for i := range p.Bounds {
		p.Bounds[i] = -T(p.Underflow)
	}
}

// Backward bounds the objectives that were seeded on layers 0 to top.
func (p *Pass[T]) Backward(top int) {
	k, w := p.Kernels, p.Width
	for i := top; i > 0; i-- {
		l := &p.Layers[i]
		if p.idle(i, top) {
			continue
		}
		p.handToLeaders(i)
		switch a := p.Rows(p.Values, l.Start, l.Free); {
		case l.Free == 0:
		case p.Mode == Plain:
			k.LinesBack(a, p.Bounds, p.lines[l.Slot*kernel.LineSize:], w)
		case p.Mode == Phases && l.IsReLU():
			at := l.Slot * w
			k.PhasesBack(a, p.Saved[at:], p.Params[at:], p.Lo[at:], p.Hi[at:], p.Bounds, T(p.Scales[i]), w)
		default:
			p.pencilsBack(i)
		}
		p.takeFromFollowers(i, top)
		k.Collect(p.Rows(p.Values, l.Start, l.Size), p.Bounds, p.Biases[l.Start:], p.Slacks[l.Start:], w)
		p.Substitute(p.Values, i)
	}
	p.Set.AddLeast(p.Bounds, p.Rows(p.Values, 0, p.Inputs()), w)
}

// Minimiser replaces the coefficients of the inputs by the point that attains each lane's bound.
func (p *Pass[T]) Minimiser() {
	p.Set.Minimise(p.Rows(p.Values, 0, p.Inputs()), p.Width)
}

// Forward sends the point from Minimiser through the lines of the last Backward, up to layer top, which
// gives the gradient. Mean moves towards z by the fraction rate.
func (p *Pass[T]) Forward(top int, rate T) {
	k, w := p.Kernels, p.Width
	for i := 1; i <= top; i++ {
		p.Affine(i)
		l := &p.Layers[i]
		p.subtractLeaders(l)
		switch z, at := p.Rows(p.Values, l.Start, l.Free), l.Slot*w; {
		case l.Free == 0:
		case p.Mode == Phases && l.IsReLU():
			k.PhasesForward(z, p.Saved[at:], p.Mean[at:], p.Params[at:], p.Lo[at:], p.Hi[at:], rate, w)
		default:
			p.pencilsForward(i)
		}
		p.addLeaders(i)
	}
}

// Proves reports whether a float64 pass's bound shows its objective to be positive.
func Proves(bound float64) bool { return bound > 0 && bound <= math.MaxFloat64 }
