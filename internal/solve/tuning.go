package solve

import (
	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
)

// Every number that the driver was tuned with. They decide how soon an answer comes, and whether a proof
// covers the model's rounding. None can make an answer wrong. A net's entries are its stored weights.
// The numbers of the work within a node are the table branch.Tuning.

// Sharing out the boxes.
const (
	boxesPerThread = 4                     // from so many, each thread takes boxes of its own, with no locks
	manyBoxes      = 4 * forward.BatchSize // for each worker, from which they go through the sieve
	sieveInputs    = 16                    // the most that may move
	sieveCells     = 1 << 25               // the most coefficients that the sieve may hold
	sieveYield     = 0.25                  // the share of a batch that it must refute, or rest

	mostPieces  = 256  // of a box on which some function may be undefined
	leastBlur   = 1e-6 // the slack in a margin from which a box is halved, if that takes up the margin
	pieceInputs = 16   // the most that may move, if such a box is to be halved

	emptinessNodes = 1 << 12 // for the search for a point in a region that is not linear
)

// Config.Memory is divided by these, for each use.
const (
	zonotopeMemory   = 2
	condenserMemory  = 4
	treeMemory       = 4
	leastTreeMemory  = 32 // where the net leaves no more
	attackMemory     = 4  // for all threads
	loneAttackMemory = 2  // for one, if no more fit
	refinerMemory    = 8
	hintMemory       = 8
)

// Choosing a strategy.
const (
	fewInputs  = 10  // up to so many moving inputs, input splits lead
	mostInputs = 32  // and up to so many, if their odds are better than even
	evenRatio  = 2.2 // of the square of the moving inputs to the unstable neurons, at which they are even
	someInputs = 20  // up to so many, a sparse net is folded in case they lead

	smallTableau   = 1 << 15 // entries up to which a deep net gets linear programs
	largeTableau   = 1 << 20 // and up to which a flat one does
	flatShare      = 1e-6    // of the outputs' magnitude, within which a bound counts as zero
	closeShare     = 1e-3    // of that magnitude, within which an undecided margin is called a tie
	flatAllowances = 4       // for rounding, that are added to that
)

// The portfolio. Odds are the work that a member gets, for each unit of the leader's, until both have been measured.
const (
	rivalInputs  = 64      // up to so many moving inputs, halving the box is tried
	rivalTableau = 1 << 17 // and linear programs up to so many entries
	fewNeurons   = 100     // unstable ones, up to which rivals have short odds
	shortOdds    = 0.5
	longOdds     = 0.01
	programEdge  = 3 // up to that many, the factor on the odds of linear programs, and off those of β-CROWN

	evenInputs     = 8        // at which second-order bounds have even odds
	quadraticLead  = 4        // their highest odds
	quadraticGrain = 1.0 / 16 // the factor on counts of their nodes, each of which does far more
	usualSteps     = 40       // of the solver, in their root

	rootCells           = 100  // what α-CROWN on the root costs, in nodes of β-CROWN, besides two for each neuron
	usualPivots         = 8    // of a node's linear program
	shortestTurn        = 32   // nodes
	turnSize, mostTurns = 4, 4 // a round is cut into turns of at least that size, and at most so many

	matureTree = 100  // nodes, before which a tree closes only what is easy, and has no forecast
	leastShare = 0.2  // of its odds, that a forecast can leave to a member
	leastLeft  = 0.5  // times the work so far, below which forecasts count as equal
	horizon    = 1000 // times the work so far, beyond which forecasts count as equal

	patience      = 2   // the factor on the work so far that the others get once the favourite has given up
	leastPatience = 2e7 // and the work that they get besides
)

// rivalTuning keeps the dives of a rival short, since a turn cannot end within one.
var rivalTuning = func() *branch.Tuning {
	t := branch.DefaultTuning()
	t.Dive, t.FlatDive = 128, 256
	return t
}()

// Reducing and bounding the root.
const (
	pinnedPerMoving = 16   // inputs, from which a net with products is searched for what they pin
	pinnedGain      = 4    // the factor by which that must shrink it
	reductionSlack  = 1e-6 // the most that a neuron may gather in a smaller net

	intervalDepth = 24      // layers, past which intervals are taken to leave every neuron unstable
	coneLayerWork = 20000   // multiply-adds that cutting one layer of a cone costs
	dearBackwards = 1 << 26 // multiply-adds of back-substitution, from which a zonotope may go first
	forwardsGain  = 4       // if it costs that many times less

	wideNet         = 1 << 16             // neurons from which a net is linearised, since no cache holds its lanes
	firstLayerWork  = 1 << 27             // multiply-adds for a pass over one layer, in the first α-CROWN after a zonotope
	secondLayerWork = 16 * firstLayerWork // and in the second

	grazing       = 1e-6 // the depth up to which a star may meet a case by rounding alone
	exactFailures = 32   // the default of Budget.Exact
)

// Condensing a vast net.
const (
	vastGraph        = 1 << 18 // the default of Budget.Vast
	condensedInputs  = 1 << 10 // the most that may move
	condensedSymbols = 1 << 12 // the most of those and of unstable ReLUs
)

// Sweeping a large net.
const (
	sweptNet         = 1 << 22 // the default of Budget.Swept
	hopelessZonotope = 0.25    // the share of a layer that may be unstable in a sweep by a zonotope alone
	hopelessCROWN    = 0.25    // and in one with plain lines
	nearShare        = 0.25    // of an output's range, by which its bound may miss if it is to be optimised then
)

// The optimiser's steps in α-CROWN on the neurons: after back-substitution, in a sweep, and in a zonotope's pass.
var (
	neuronSchedule = crown.Schedule{Steps: 15, Rate: 0.3, Decay: 0.92}
	sweepSchedule  = crown.Schedule{Steps: 3, Rate: 0.4, Decay: 0.7}
	sweptSchedule  = crown.Schedule{Steps: 5, Rate: 0.4, Decay: 0.8}  // after a sweep
	jumpSchedule   = crown.Schedule{Steps: 20, Rate: 0.4, Decay: 0.9} // for the few jumps of a swept net
	layerSchedule  = crown.Schedule{Steps: 10, Rate: 0.3, Decay: 0.85}
)

// Rounds and trees.
const (
	roundNodes   = 64 // in a round of size 1
	lastDoubling = 40 // the round after which they grow no more
	devicePace   = 16 // the factor on a round's nodes on a GPU, where they gain far more than the attack does
	trials       = 6  // neurons that are tried for each split

	firstRestart = 512 // nodes before it
	firstTree    = 200 // the default of Budget.FirstTree

	smoothTreeFactor = 10 // on that, for a net with smooth functions

	lemmaSteps = 2 // of α-CROWN on the neurons, where saved trees then bound them
	hintPace   = 8 // the factor on a round's nodes in a tree whose leaves have hints, and so cost little

	recheckNodes = 8   // for each leaf of an earlier tree, in the search that follows it
	catchUpRound = 4   // the size of the attack before such a search strengthens its relaxation
	extraSlices  = 9   // for a tree that may yet be dropped for a stronger relaxation
	sliceStep    = 256 // nodes for each thread between looks at the clock
	roundsBack   = 2   // on resuming, so that rounds settle at a size that fits in a slice
)

// Strengthening the relaxation. A gain is the fraction of the root's gap that a step closes, and a tree's
// share is its nodes for each of the refinement after it.
const (
	firstEffort  = 8 // nodes for each bound in the first refinement
	effortGrowth = 4

	leastCutGain = 0.05 // below which cuts are taken out again
	leastGain    = 0.02 // below which refining stops
	largeGain    = 0.15

	cutTreeFactor = 32 // on a tree's share where cuts pay before any refining, since they then gain more

	firstTreeShare          = 0.25
	treeShareAfterLargeGain = 0.125
	treeShareAfterSmallGain = 0.5
)

// The attack. Its lengths are in steps, and its steps in shares of the box.
const (
	attackLanes       = 16   // starts in one run
	deviceAttackLanes = 1024 // the same on a GPU, where fewer would be no faster
	firstStep         = 0.5
	leastStep         = 0.002

	dearNet     = 1 << 17 // entries above which a net is attacked before it is bounded
	briefAttack = 6       // then
	leadAttack  = 16      // after the root is bounded

	dearNetInBall = 1 << 21 // dearNet for an L1 or L2 ball

	sweptPatience = 4 // of the first attacks on a net that is swept, each of whose steps costs a good part of a proof

	freePerJump     = 8   // neurons, up to which such a net counts as binarised, and is attacked for longer
	leastAttackGain = 0.1 // the share of the margin that each longer attack must then close
	mostGainingRuns = 4   // on each thread, in one of those

	annealedNet = 1 << 23 // entries up to which a quantised net is annealed, since its weights are then written out
	roundSweeps = 128     // over its inputs, in a round of size 1
	mostSweeps  = 1 << 12

	roundSteps         = 8    // in a round of size 1
	roundStepsPower    = 0.75 // of the size, beside a tree that splits neurons
	shortestAttack     = 10
	longestAttack      = 200
	longestInputAttack = 24 // beside a tree that splits the box
	confirmedAttack    = 32 // from which the best point is replayed, whatever its margin
	roundPerWaitingBox = 8  // the size of a round that pays for attacking one

	polishFailures = 32      // after which candidates are replayed as they come
	polishMargin   = 1e-3    // the depth from which a candidate needs no polish
	cheapPolish    = 1 << 16 // entries below which it gets one even so
)

// The descents that have a plan of their own.
var (
	polishing       = attack.Plan{Lanes: 1, Steps: 8, First: 0.25, Last: 0.05}
	deepening       = attack.Plan{Lanes: 8, Steps: 16, First: 0.1, Last: 0.01}
	probing         = attack.Plan{Lanes: attackLanes, Steps: probeSteps, First: 0.5, Last: 0.02, Fresh: true}
	seekingOverflow = attack.Plan{Lanes: attackLanes, Steps: probeSteps, First: 0.5, Last: 0.1, Fresh: true, Whole: true}
)

// Giving up a tentative proof. In a large net one that fails costs as much as one that holds. Measured against
// how far the box moves the margin, the allowance for rounding acts as if the box were larger by that share.
const (
	room                   = 2 // the margin, in allowances for rounding, that a proof can be expected to need
	tentativeExactFailures = 2 // since rationals settle only what no rounding touches

	largeNet    = 1 << 21 // entries
	manySymbols = 1 << 13 // neurons of a net with products, whose affine forms pay a symbol for each rounding
	freeGrowth  = 0.025   // costs little even in a hard proof
	mostGrowth  = 0.5     // makes too many more neurons unstable even in an easy one
	easyMargin  = 32      // is how many times the box's reach the margin of an easy proof is
)

// Probing. Work is in multiply-adds.
const (
	probeWork    = 1 << 22  // for the first box; the n-th gets an n-th of it
	probedBoxes  = 2        // after which each gets still less
	overflowWork = 1 << 24  // for finding an overflow in all the boxes whose own share is too small
	spotChecks   = 1.0 / 64 // the share of all boxes that get a replay whatever it costs
	neuronWork   = 32       // what each neuron adds to a replay
	atomWork     = 512      // and each atom of the property

	probeSteps   = 12             // of a descent
	descentWork  = 4 * probeSteps // about what one costs, in replays
	probeOctaves = 16             // a point near a lead lies within 2⁻ⁿ of the box, for a random n up to this
)
