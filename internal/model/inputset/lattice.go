package inputset

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
)

// A Lattice is the [Shape] in which some inputs are whole, and some groups of inputs take one of a few options.
// The other inputs are real.
type Lattice struct {
	whole   []bool
	choices []Choice // no two share an input
	slots   []int32  // each input's place among the members of all choices, or −1
	members int
}

// A Choice is the options that some inputs have together.
type Choice struct {
	Inputs  []int32
	Options []Option
	OneHot  bool // each option sets at most one input to 1, and the others to 0
	first   int  // the slot of Inputs[0]
}

// An Option gives values to the inputs of a choice. Those that it does not list are zero.
type Option struct {
	Entries []Entry
	ID      int // for whoever made the lattice
}

// An Entry encloses the value of one input of a choice.
type Entry struct {
	Member int32 // in Choice.Inputs
	Lo, Hi float64
}

func (e Entry) value() float64 { return e.Lo/2 + e.Hi/2 }

// NewLattice takes over the mark of each whole input, and choices that share no input.
func NewLattice(whole []bool, choices []Choice) *Lattice {
	l := &Lattice{whole: whole, choices: choices, slots: slices.Repeat([]int32{-1}, len(whole))}
	for k := range choices {
		choices[k].first = l.members
		for _, input := range choices[k].Inputs {
			l.slots[input] = int32(l.members)
			l.members++
		}
	}
	return l
}

// Whole returns the set of a box over all inputs of the faithful graph.
func Whole(lo, hi []float64, shape Shape) Set {
	origin := make([]graph.Neuron, len(lo))
	for i := range origin {
		origin[i].Index = int32(i)
	}
	return Set{Lo: lo, Hi: hi, Origin: origin, Shape: shape}
}

// Choices returns the choices, which must not be changed.
func (l *Lattice) Choices() []Choice { return l.choices }

// Discrete reports whether an input is whole, or belongs to a choice.
func (l *Lattice) Discrete(input graph.Neuron) bool {
	return l.whole[input.Index] || l.slots[input.Index] >= 0
}

// Divides reports whether side i of s is discrete, and halving it would part some of its values.
func (l *Lattice) Divides(s Set, i int) bool {
	_, divides := s.Middle(i)
	return divides && (l.whole[s.Origin[i].Index] || l.Discrete(s.Origin[i]) && !s.Fixed(i))
}

// offLattice is the share of a side, or of 1 if that is less, from which a point is off the lattice.
const offLattice = 1e-5

// Holds reports whether x is on the lattice in s, but for the rounding of a search in float32.
func (l *Lattice) Holds(s Set, x []float64) bool {
	near := slices.Clone(x)
	l.Round(s, near)
	for i, v := range x {
		if math.Abs(v-near[i]) > offLattice*min(s.Hi[i]-s.Lo[i], 1)+2*float32Step*math.Abs(v) {
			return false
		}
	}
	return true
}

// Within returns l with only the options that fit the box of s.
func (l *Lattice) Within(s Set) *Lattice {
	return l.keeping(s, func(v view) (options []Option) {
		for o := range v.options {
			options = append(options, *o)
		}
		return options
	})
}

// With returns l with only some options for choice k.
func (l *Lattice) With(k int, options []Option) *Lattice {
	with := *l
	with.choices = slices.Clone(l.choices)
	with.choices[k].Options = options
	return &with
}

// And returns l with more choices, of other inputs.
func (l *Lattice) And(more []Choice) *Lattice {
	return NewLattice(l.whole, slices.Concat(l.choices, more))
}

// Nearest returns l with only one option for each choice: of those that fit s, the nearest to x.
func (l *Lattice) Nearest(s Set, x []float64) *Lattice {
	return l.keeping(s, func(v view) []Option {
		if o := v.nearest(x); o != nil {
			return []Option{*o}
		}
		return nil
	})
}

// keeping returns l with some options of each choice.
func (l *Lattice) keeping(s Set, kept func(view) []Option) *Lattice {
	less := *l
	less.choices = slices.Clone(l.choices)
	sides := l.locate(s, nil)
	for k := range l.choices {
		less.choices[k].Options = kept(l.view(k, s, sides))
	}
	return &less
}

// Spacing implements [Shape].
func (l *Lattice) Spacing(input graph.Neuron) float64 {
	if l.whole[input.Index] {
		return 1
	}
	return 0
}

// FillsBox implements [Shape]. The corners of a narrowed box are whole, and so are the ends of a single input's choice.
func (l *Lattice) FillsBox() bool {
	return !slices.ContainsFunc(l.choices, func(c Choice) bool { return len(c.Inputs) > 1 && len(c.Options) > 1 })
}

// fewMembers is how many members of choices can be located without allocating.
const fewMembers = 256

// Narrow implements [Shape].
func (l *Lattice) Narrow(s Set) bool {
	for i, input := range s.Origin {
		if l.whole[input.Index] {
			s.Lo[i], s.Hi[i] = math.Ceil(s.Lo[i]), math.Floor(s.Hi[i])
		}
		if s.Lo[i] > s.Hi[i] {
			return false
		}
	}
	sides := l.locate(s, make([]int32, 0, fewMembers))
	for k := range l.choices {
		if !l.view(k, s, sides).narrow() {
			return false
		}
	}
	return true
}

// Least implements [Shape].
func (l *Lattice) Least(s Set, a []float64) float64 {
	lanes, cells, width := l.oneLane(s, a)
	least, size := make([]float64, width), 0.0
	lanes.AddLeast(least, cells, width)
	for i, w := range a {
		size += math.Abs(w) * max(-s.Lo[i], s.Hi[i])
	}
	return least[0] - size*float64(len(a)+2)*roundoff.Ops4 - roundoff.Underflow
}

// Minimise implements [Shape].
func (l *Lattice) Minimise(s Set, a []float64) {
	lanes, cells, width := l.oneLane(s, a)
	lanes.Minimise(cells, width)
	for i := range a {
		a[i] = cells[i*width]
	}
}

// oneLane returns lanes for the lattice in the box of s, and cells whose first lane is a.
func (l *Lattice) oneLane(s Set, a []float64) (lanes *Lanes[float64], cells []float64, width int) {
	s.Shape = l
	lanes, width = new(Lanes[float64]), kernel.Width[float64](1)
	lanes.Load(s)
	cells = kernel.Zeros(cells, len(a)*width)
	for i, w := range a {
		cells[i*width] = w
	}
	return lanes, cells, width
}

// Project implements [Shape]. It keeps each one-hot group on its simplex.
func (l *Lattice) Project(s Set, x []float64) {
	sides := l.locate(s, make([]int32, 0, fewMembers))
	for k, c := range l.choices {
		if c.OneHot {
			l.view(k, s, sides).ontoSimplex(x)
		}
	}
}

// Round moves x to the nearest point of s.
func (l *Lattice) Round(s Set, x []float64) {
	sides := l.locate(s, make([]int32, 0, fewMembers))
	for k := range l.choices {
		v := l.view(k, s, sides)
		v.write(v.nearest(x), x)
	}
	for i, input := range s.Origin {
		if l.whole[input.Index] {
			x[i] = min(max(math.Round(x[i]), s.Lo[i]), s.Hi[i])
		}
	}
}

// locate returns the side of s for each member of a choice, or −1 where s lacks it. It may use the given storage.
func (l *Lattice) locate(s Set, storage []int32) []int32 {
	sides := slices.Grow(storage[:0], l.members)[:l.members]
	for slot := range sides {
		sides[slot] = -1
	}
	for i := 0; i < len(s.Origin) && l.members > 0; i++ {
		if slot := l.slots[s.Origin[i].Index]; slot >= 0 {
			sides[slot] = int32(i)
		}
	}
	return sides
}
