package lodestar

import "github.com/lodestar-verifier/lodestar/property"

// A Perturbation moves the samples of a data set in another way than each input by an epsilon: within an L1 or L2 ball
// or, for images, under a patch or with the light. The zero value is none of those. [property.Robustness] and package
// perturb build the same regions for a single sample.
type Perturbation struct {
	// Norm is that in which the epsilon is measured. If features have epsilons of their own, each change counts as a
	// share of its epsilon, and the norm of the shares is at most 1.
	Norm property.Norm `json:"norm,omitempty"`
	// Patch is the side of a square of pixels that may lie anywhere and hold anything.
	Patch int `json:"patch,omitempty"`
	// Each value x becomes (1 + c)·x + b, clipped to [0, 1], for one b within ±Brightness and one c within ±Contrast.
	Brightness float64 `json:"brightness,omitempty"`
	Contrast   float64 `json:"contrast,omitempty"`
}
