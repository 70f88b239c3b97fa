package crown

import "github.com/lodestar-verifier/lodestar/internal/model/layered"

// A Batch is subproblems of one region, one for each lane.
type Batch struct {
	Region *layered.Region
	Scales []float32 // see [Pass]
	Mixes  []Mix     // the objectives
	Params []Params
	Limits
}

// Params are the slopes and multipliers of one lane. Any are valid, so a bounder that cannot reach
// them uses [StartingParams], as it does for the zero value.
type Params struct {
	Values []float32 // by slot, and read-only; nil if they are on a device
	// Store and At tell a device where it left them.
	Store, At uint64
}

// Limits confine the lanes of a batch to parts of the region.
type Limits struct {
	Splits []Split
	Pieces []LanePiece
}

// A Split is the side that one lane takes of a neuron's split. It fixes the phase of a ReLU; any other neuron takes
// its lines from a [Piece]. GPU kernels rely on its layout.
type Split struct {
	Lane, Slot int32
	On         bool
}

// A LanePiece is a piece that holds in one lane.
type LanePiece struct {
	Lane int
	*Piece
}

// A Change adds its splits to those of a loaded batch, replaces its pieces, and sets some parameters.
// It names no parameter twice, and splits only ReLUs that their lanes have not split.
type Change struct {
	Limits
	Settings []Setting
}

// A Setting is the value of a parameter in one lane.
type Setting struct {
	Lane, Slot int32
	Value      float32
}

// A Pick is a ReLU that a lane has not split.
type Pick struct {
	Slot        int32
	Score       float32 // about what splitting it adds to the bound
	Coefficient float32 // in the lane's best bound, counting the part that its cut carries
	Slope       float32 // its parameter there
}

// A Bounder runs the passes over a batch, in the mode [Phases]. It makes no decisions, and only Prove
// proves anything. It is for one goroutine, and its results last until the next call of the same method.
type Bounder interface {
	// Load starts on b, which it keeps until the next Load.
	Load(b *Batch)
	// Try returns the bounds of one pass with a change, which is not kept.
	Try(c *Change) []float32
	Apply(c *Change)
	// Backward bounds each lane, and remembers the parameters and coefficients of those that improve.
	Backward() *Progress[float32]
	// Step moves the parameters and the mixes uphill from the last Backward.
	Step(rate float64)

	// Best returns new copies of the best parameters of some lanes.
	Best(lanes []int) []Params
	// Shortlist returns up to n picks for each lane, best first. Call it once after the last Backward.
	Shortlist(n int) [][]Pick
	// Margins runs the net on the minimiser of each lane's last bound, and returns the largest output of its mix.
	Margins() []float32
	// Point returns a new copy of that minimiser, after Margins.
	Point(lane int) []float64

	// Prove returns the rounding-safe bounds of another batch on the same region. Unless from is nil, it
	// lists the loaded lanes whose best parameters replace those of b.
	Prove(b *Batch, from []int) []float64
}

// A Device is a thread's bounder on a GPU. It takes no pieces.
type Device interface {
	Bounder
	// Lanes reports whether the GPU is the place for r just now, and if so how many lanes to give it.
	// That is 0 for a thread that should rest, because others keep the GPU busy.
	Lanes(r *layered.Region) (lanes int, ok bool)
	// Keep is Best, but leaves the parameters on the GPU while there is room. Any thread's device can
	// load them once this one has returned another result.
	Keep(lanes []int) []Params
	// Release frees the kept parameters of the loaded batch. Lanes that share theirs must be adjacent.
	Release()
	// Failed reports whether results since the last Load may be meaningless. Even then Prove is sound.
	Failed() bool
}

// StartingParams returns the parameters that give the plain lines of r.
func StartingParams(r *layered.Region) []float32 {
	params := make([]float32, r.Free())
	for _, l := range r.Layers {
		for i := 0; i < l.Free && l.IsReLU(); i++ {
			params[l.Slot+i] = float32(l.Func.Relax(r.Lo[l.Start+i], r.Hi[l.Start+i]).Lower.Start)
		}
	}
	return params
}

// CutSlots returns, for each slot of n, the slot of the cut on it, or 0 for none.
func CutSlots(n *layered.Net) []int {
	slots, first := make([]int, n.Free()), n.Free()-len(n.Cuts)
	for i, c := range n.Cuts {
		l := &n.Layers[n.LayerOf(c.Neuron)]
		slots[l.Slot+c.Neuron-l.Start] = first + i
	}
	return slots
}
