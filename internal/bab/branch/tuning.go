package branch

import (
	"cmp"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
)

// Tuning holds the numbers that decide how much work the branchers spend, and on what. No verdict rests on them.
type Tuning struct {
	// The runs of Adam. A child starts from its parent's parameters, so it needs fewer steps than the root.
	Root  crown.Schedule // α-CROWN, from the plain lines
	Child crown.Schedule // β-CROWN, after the split of a ReLU
	Side  crown.Schedule // the same in the tree of a bound on a neuron
	// Piece is Child for a split that gives a neuron new lines. That starts further from the optimum, and long
	// steps overshoot it.
	Piece  crown.Schedule
	Follow crown.Schedule // for a node of a saved tree, several splits from its parameters
	Repair crown.Schedule // for a leaf whose hint falls short
	Lift   crown.Schedule // for the intercept of a cut
	Clip   crown.Schedule // for a box: past a few steps, splitting it gains more for the time

	Parents int // in a batch, where trials close nearly half of their children before the ascent

	// A node gets cuts of its own if so many splits have passed since the last, and it seems to need so many more
	// levels: fewer at a root, where they gain the most. It keeps them if they close that share of its gap.
	CutInterval              int
	CutLevels, RootCutLevels float64
	LeastRecutGain           float64

	// Where a margin is exactly zero along a ReLU's kink, no box on the kink ever closes. So once at most
	// FewUnstable ReLUs have outlasted Stalls splits of the box, their phases are tried instead.
	FewUnstable, Stalls int

	// A box with more than Crowd unstable ReLUs takes wary lines. For two runs, its parts are halved again before
	// they are bounded, up to Further times, for each factor of Hopeless between its bound and its margin.
	Hopeless       float64
	Crowd, Further int

	// The linear programs that a conflict-driven dive may solve: at first, at most, and if the bound is flat.
	FirstDive, Dive, FlatDive int
	FlatRestart               int // conflicts between restarts, if the bound is flat
	PlainPrograms             int // that are solved before chords are bounded jointly
}

var defaultTuning = Tuning{
	Root:   crown.Schedule{Steps: 24, Rate: 0.4, Decay: 0.9},
	Child:  crown.Schedule{Steps: 5, Rate: 0.08, Decay: 0.85},
	Side:   crown.Schedule{Steps: 6, Rate: 0.1, Decay: 0.85},
	Repair: crown.Schedule{Steps: 6, Rate: 0.05, Decay: 0.85},
	Lift:   crown.Schedule{Steps: 10, Rate: 0.4, Decay: 0.8},
	Piece:  crown.Schedule{Steps: 20, Rate: 0.1, Decay: 0.85},
	Follow: crown.Schedule{Steps: 16, Rate: 0.25, Decay: 0.88},
	Clip:   crown.Schedule{Steps: 4, Rate: 0.4, Decay: 0.8},

	Parents: 48,

	CutInterval:    4,
	CutLevels:      7,
	RootCutLevels:  4,
	LeastRecutGain: 0.03,

	FewUnstable: 6,
	Stalls:      8,

	Crowd:    48,
	Hopeless: 10,
	Further:  2,

	FirstDive:   16,
	Dive:        512,
	FlatDive:    4096,
	FlatRestart: 16,

	PlainPrograms: 64,
}

// DefaultTuning returns a new copy of the numbers that suit most problems.
func DefaultTuning() *Tuning {
	t := defaultTuning
	return &t
}

// Tuned returns the goal's tuning, or the default one, for reading.
func (g *Goal) Tuned() *Tuning { return cmp.Or(g.Tuning, &defaultTuning) }
