package graph

import (
	"fmt"

	"github.com/lodestar-verifier/lodestar/network"
)

// Runtimes compute a layer, group or instance normalisation in one kernel, even where the model spells
// it out. Such a kernel may take the variance as E[x²] − E[x]², which cancels far beyond the radii of
// the separate layers. So [LowerFloat32] refuses a standard deviation, and finds it by its steps.

// A stage tells how far a tensor is along the way to a standard deviation.
type stage uint8

const (
	unrelated stage = iota
	averaged        // a mean
	centred         // something less a mean
	squared         // the square of that
	variance        // the mean of those squares
	deviation       // its root
)

// checkNormalisations fails if a needed layer yields a standard deviation, or its inverse.
func checkNormalisations(net *network.Network, needed []bool) error {
	stages := make([]stage, len(net.Layers))
	for i := range net.Layers {
		layer := &net.Layers[i]
		stages[i] = stageOf(layer, net.Variables(layer), stages)
		if needed[i] && stages[i] == deviation {
			return fmt.Errorf("layer %q normalises by a variance, which runtimes compute in too many ways "+
				"for a proof about float32; ask for real arithmetic", layer.Label())
		}
	}
	return nil
}

// stageOf returns the stage of a layer, given its distinct arguments that are not constant. What
// only moves entries or applies a constant keeps the stage, as a runtime may drop it before it fuses.
func stageOf(layer *network.Layer, variables []network.Value, stages []stage) stage {
	if len(variables) == 0 {
		return unrelated
	}
	first, last := stages[variables[0]], stages[variables[len(variables)-1]]
	switch op := layer.Op.(type) {
	case network.Reshape, network.Dropout, network.Cast, network.Select:
		return max(first, last)
	case network.Reduce:
		if op.Mean && first == squared {
			return variance
		}
		if op.Mean {
			return averaged
		}
	case network.Power:
		if first == centred && op.Exponent == 2 {
			return squared
		}
		if first == variance && (op.Exponent == 0.5 || op.Exponent == -0.5) {
			return deviation
		}
	case network.Activation:
		if first == variance && op == network.Sqrt {
			return deviation
		}
	case network.Binary:
		return binaryStage(op, stages[layer.Args[0]], stages[layer.Args[1]], len(variables))
	}
	return unrelated
}

func binaryStage(op network.Binary, left, right stage, variables int) stage {
	switch {
	case op == network.Sub && variables == 2 && (right == averaged || right == variance):
		return centred
	case op == network.Mul && left == centred && right == centred:
		return squared
	case variables == 1:
		return max(left, right)
	}
	return unrelated
}
