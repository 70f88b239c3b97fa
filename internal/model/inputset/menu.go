package inputset

import (
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// A menu lists the options that a set leaves to the choices of its lattice, to minimise over them in all lanes
// together. It leaves out the choices that their box describes as well.
type menu[T kernel.Float] struct {
	choices        []listed
	ends           []int32 // of each option's entries
	entries        []ball[T]
	centre, radius []T // of the box, but zero for the members of those choices

	sides      []int32
	sum, least []T     // of each lane
	best       []int32 // likewise
}

// A listed is a choice that has the options from first up to end.
type listed struct {
	sides      []int32
	first, end int
}

type ball[T kernel.Float] struct {
	side           int
	centre, radius T
}

// load lists the options in s, whose box has the given centre and radius.
func (m *menu[T]) load(l *Lattice, s Set, centre, radius []T) {
	m.choices, m.entries = m.choices[:0], m.entries[:0]
	m.ends = append(m.ends[:0], 0)
	m.centre, m.radius = append(m.centre[:0], centre...), append(m.radius[:0], radius...)
	m.sides = l.locate(s, m.sides)
	for k := range l.choices {
		v := l.view(k, s, m.sides)
		c := listed{sides: v.sides, first: len(m.ends) - 1}
		for o := range v.options {
			m.add(v, o)
		}
		c.end = len(m.ends) - 1
		if c.end-c.first < 2 || len(v.sides) < 2 {
			continue
		}
		m.choices = append(m.choices, c)
		for _, i := range v.sides {
			if i >= 0 {
				m.centre[i], m.radius[i] = 0, 0
			}
		}
	}
}

func (m *menu[T]) add(v view, o *Option) {
	for _, e := range o.Entries {
		if i := v.sides[e.Member]; i >= 0 {
			centre, radius := roundoff.Ball(max(e.Lo, v.lo[i]), min(e.Hi, v.hi[i]))
			m.entries = append(m.entries, ball[T]{int(i), T(centre), T(radius)})
		}
	}
	m.ends = append(m.ends, int32(len(m.entries)))
}

func (m *menu[T]) entriesOf(option int) []ball[T] { return m.entries[m.ends[option]:m.ends[option+1]] }

// value returns, for each lane, the least that an option adds to a·x. It is valid until the next call.
func (m *menu[T]) value(option int, a []T, width int) []T {
	entries := m.entriesOf(option)
	if len(entries) == 1 && entries[0].centre == 1 && entries[0].radius == 0 {
		return a[entries[0].side*width:][:width]
	}
	m.sum = kernel.Zeros(m.sum, width)
	for _, e := range entries {
		for lane, w := range a[e.side*width:][:width] {
			m.sum[lane] += w*e.centre - max(w, -w)*e.radius
		}
	}
	return m.sum
}

// addLeast is [Lanes.AddLeast]. For any one option of each choice it sums fewer terms than the box has, and no
// larger ones, so it needs no more allowance.
func (m *menu[T]) addLeast(k *kernel.Set[T], bounds, a []T, width int) {
	k.Collect(a, bounds, m.centre, m.radius, width)
	for _, c := range m.choices {
		m.least = append(m.least[:0], m.value(c.first, a, width)...)
		least := m.least[:width]
		for option := c.first + 1; option < c.end; option++ {
			for lane, v := range m.value(option, a, width)[:width] {
				least[lane] = min(least[lane], v)
			}
		}
		for lane, v := range least {
			bounds[lane] += v
		}
	}
}

// minimise is [Lanes.Minimise].
func (m *menu[T]) minimise(k *kernel.Set[T], a []T, width int) {
	m.best = m.best[:0]
	for _, c := range m.choices {
		m.least = append(m.least[:0], m.value(c.first, a, width)...)
		for range width {
			m.best = append(m.best, int32(c.first))
		}
		best := m.best[len(m.best)-width:]
		for option := c.first + 1; option < c.end; option++ {
			for lane, v := range m.value(option, a, width) {
				if v < m.least[lane] {
					m.least[lane], best[lane] = v, int32(option)
				}
			}
		}
	}
	k.Corner(a, m.centre, m.radius, width)
	for at, option := range m.best {
		for _, e := range m.entriesOf(int(option)) {
			a[e.side*width+at%width] = e.centre
		}
	}
}
