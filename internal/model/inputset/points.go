package inputset

import (
	"math"
	"math/rand/v2"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// Points numbers the points of a set whose shape is a [Lattice]. An input that is [Set.Fixed], or an entry of an
// option, is a tiny interval: its centre stands for it. The zero value is ready, for one goroutine.
type Points struct {
	// Count is how many values the discrete inputs can take together.
	Count float64
	// Real is how many other inputs move. The set is finite only if there are none.
	Real int
	// Radius is, for each input, how far its true value may be from the one that is written.
	Radius []float64

	centre  []float64 // of the fixed inputs, and zero for the others
	digits  []digit   // of a point's number, the least first
	moving  []int     // the digits with more than one value
	options []*Option
	sides   []int32
}

// A digit is a whole input or a choice.
type digit struct {
	radix   float64
	side    int     // of a whole input
	first   float64 // its least value
	sides   []int32 // of a choice's members
	options []*Option
}

// largestWhole is the magnitude up to which every integer is a float64.
const largestWhole = 1 << 53

// Load counts the points of s.
func (p *Points) Load(s Set) {
	l, _ := s.Shape.(*Lattice)
	p.Count, p.Real = 1, 0
	p.digits, p.options = p.digits[:0], p.options[:0]
	p.moving = p.moving[:0]
	p.centre, p.Radius = kernel.Zeros(p.centre, len(s.Lo)), kernel.Zeros(p.Radius, len(s.Lo))
	for i, input := range s.Origin {
		switch {
		case l != nil && l.slots[input.Index] >= 0:
		case l != nil && l.whole[input.Index] && max(-s.Lo[i], s.Hi[i]) < largestWhole/2:
			first := math.Ceil(s.Lo[i])
			p.add(digit{radix: max(math.Floor(s.Hi[i])-first+1, 0), side: i, first: first})
		case s.Fixed(i):
			p.centre[i], p.Radius[i] = roundoff.Ball(s.Lo[i], s.Hi[i])
		default:
			p.Real++
		}
	}
	if l == nil {
		return
	}
	p.sides = l.locate(s, p.sides)
	for k := range l.choices {
		p.addChoice(l.view(k, s, p.sides))
	}
}

func (p *Points) add(d digit) {
	if d.radix > 1 {
		p.moving = append(p.moving, len(p.digits))
	}
	p.digits = append(p.digits, d)
	p.Count = min(p.Count*d.radix, math.MaxFloat64)
}

// addChoice leaves out all but one of the options that are zero on every input that the set has.
func (p *Points) addChoice(v view) {
	first, blank := len(p.options), false
	for o := range v.options {
		shows := false
		for _, e := range o.Entries {
			if i := v.sides[e.Member]; i >= 0 {
				_, radius := roundoff.Ball(e.Lo, e.Hi)
				p.Radius[i] = max(p.Radius[i], radius)
				shows = true
			}
		}
		if shows || !blank {
			p.options = append(p.options, o)
		}
		blank = blank || !shows
	}
	options := p.options[first:len(p.options):len(p.options)]
	p.add(digit{radix: float64(len(options)), sides: v.sides, options: options})
}

// Fill writes the points of a finite set from a number on into cells, laid out as [input][lane]. After the last
// point come the first again.
func (p *Points) Fill(cells []float64, width int, first int64) {
	kernel.Active[float64]().Fill(cells[:len(p.centre)*width], p.centre, width)
	stride := int64(1) // how many points in a row share a value of the digit
	for _, d := range p.digits {
		radix := int64(d.radix)
		value, left := first/stride%radix, stride-first%stride
		for lane := 0; lane < width; {
			end := lane + int(min(left, int64(width-lane)))
			d.fill(cells, width, lane, end, value)
			lane, left = end, stride
			value++
			if value == radix {
				value = 0
			}
		}
		stride *= radix
	}
}

// fill gives some lanes a value of the digit.
func (d *digit) fill(cells []float64, width, from, to int, value int64) {
	set := func(side int, x float64) {
		row := cells[side*width:][from:to]
		for lane := range row {
			row[lane] = x
		}
	}
	if d.options == nil {
		set(d.side, d.first+float64(value))
		return
	}
	for _, e := range d.options[value].Entries {
		if i := d.sides[e.Member]; i >= 0 {
			set(int(i), e.value())
		}
	}
}

// Nudge moves a point of the set to a random one nearby, which differs in up to so many whole inputs or choices.
func (p *Points) Nudge(x []float64, changes int, rng *rand.Rand) {
	for i := 0; i < changes && len(p.moving) > 0; i++ {
		d := &p.digits[p.moving[rng.IntN(len(p.moving))]]
		if d.options == nil {
			step := math.Floor(math.Pow(d.radix, rng.Float64()*rng.Float64())) // mostly short
			if x[d.side] > d.first && (rng.IntN(2) == 0 || x[d.side] == d.first+d.radix-1) {
				step = -step
			}
			x[d.side] = min(max(x[d.side]+step, d.first), d.first+d.radix-1)
			continue
		}
		for _, side := range d.sides {
			if side >= 0 {
				x[side] = 0
			}
		}
		d.fill(x, 1, 0, 1, rng.Int64N(int64(d.radix)))
	}
}
