package star

import (
	"cmp"
	"context"
	"runtime"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/bound/stars"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/network"
)

// Whole is the level of a neuron that never splits a star.
const Whole = stars.Whole

// defaultMemory is the default of Options.Memory.
const defaultMemory = 4 << 30

// A Refinement gives each neuron a level, which trades the number of stars for their tightness.
//
// A ReLU whose input takes both signs splits a star in two if its level is positive, and is otherwise
// relaxed by a triangle. The input range of a sigmoid or tanh is cut at zero unless its level is [Whole],
// then each piece is cut in two as many times over as its level says; no level is exact.
//
//	type Refinement struct {
//		Level  int     // applies to the neurons that Levels leaves out
//		Levels [][]int // unless nil, for each activation layer in order: nil, or a level for each neuron
//		Best   int     // how many neurons, those with the largest relaxations, each layer raises to level 1
//		Source string  // unless empty, names the file of Levels in errors
//	}
type Refinement = stars.Refinement

// Complete splits at every neuron. For a ReLU network the result is the exact image.
func Complete() Refinement { return Refinement{Level: 1} }

// Overapprox relaxes every neuron, and so gives one star.
func Overapprox() Refinement { return Refinement{Level: Whole} }

// Mixed splits at the k best neurons of each layer: at most 2^(k·layers) stars for a ReLU network.
func Mixed(k int) Refinement { return Refinement{Level: Whole, Best: k} }

// Options control [Reach] and [Image].
type Options struct {
	Refinement
	// Threads is the number of cores to use; zero means all. With one, stars come in the same order every time.
	Threads int
	// Memory is about the most bytes for the stars in progress; zero means 4 GiB.
	Memory int64
}

func (o Options) threads() int {
	if o.Threads <= 0 {
		return runtime.GOMAXPROCS(0)
	}
	return o.Threads
}

// Reach calls yield, never twice at once, for each star of a union that holds all outputs of net on the
// input. It works depth first and keeps no star that it has yielded. It stops at the first error,
// which may be that of yield or the cause of ctx's end.
func Reach(ctx context.Context, net *network.Network, input Union, opts Options, yield func(*Star) error) error {
	if err := checkLimits(net, input); err != nil {
		return err
	}
	g, err := graph.Lower(graph.Source{Network: net, Threads: opts.threads(), Stop: ctx.Err})
	if err != nil {
		return err
	}
	bytes := min(cmp.Or(opts.Memory, defaultMemory), memory.Most())
	job := stars.Job{Graph: g, Refinement: opts.Refinement, Threads: opts.threads(), Memory: bytes}
	return stars.WalkUnion(ctx, job, input, yield)
}

// checkLimits refuses inputs that do not fit the [network.Limits] of net. It leaves malformed stars
// for the walk to report.
func checkLimits(net *network.Network, u Union) error {
	if net.Limits == nil {
		return nil
	}
	for _, s := range u {
		if s.Validate() != nil || s.Dimension() != net.Inputs() {
			return nil
		}
	}
	lo, hi, ok := u.Bounds()
	if !ok {
		return nil
	}
	return net.Limits.Check(func(i int) (lower, upper float64) { return lo[i], hi[i] })
}

// Image returns all the stars that [Reach] yields.
func Image(ctx context.Context, net *network.Network, input Union, opts Options) (image Union, err error) {
	collect := func(s *Star) error {
		image = append(image, s)
		return nil
	}
	if err := Reach(ctx, net, input, opts, collect); err != nil {
		return nil, err
	}
	return image, nil
}
