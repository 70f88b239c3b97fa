package kernel

// SideSize is that of the record of an input that may step from a centre, within a ball: the length of its axis, its
// offset, its room down and up, the centre, and a radius by which it always moves. Steps are counted in axes.
const SideSize = 6

// A move is how the input of a cell can lower a·x: by pull for each axis, and for so many.
type move[T Float] struct {
	pull, room, offset T
	side               []T
}

func moveOf[T Float](a T, sides []T, row int) move[T] {
	side := sides[row*SideSize:]
	m := move[T]{pull: abs(a) * side[0], offset: side[1], room: side[2], side: side}
	if a < 0 {
		m.room = side[3]
	}
	return m
}

// arrive replaces a coefficient by where a step leads.
func (m move[T]) arrive(a *T, step T) {
	length := step*m.side[0] + m.side[5]
	if !(*a < 0) {
		length = -length
	}
	*a = m.side[4] + length
}

func tryL2[T Float](a, reach, taken, cost, slope, sides []T, width int) {
	for i, j := range cells(len(a), width) {
		m, lane := moveOf(a[i], sides, j), i-j*width
		wish := m.pull*reach[lane] - m.offset
		step := min(max(wish, 0), m.room)
		taken[lane] += m.pull * step
		cost[lane] += step * (step + 2*m.offset)
		if 0 <= wish && wish < m.room {
			slope[lane] += m.pull * m.pull
		}
	}
}

func stepL2[T Float](a, reach, scale, sides []T, width int) {
	for i, j := range cells(len(a), width) {
		m, lane := moveOf(a[i], sides, j), i-j*width
		step := min(max(m.pull*reach[lane]-m.offset, 0), m.room)
		m.arrive(&a[i], min(step*scale[lane], m.room))
	}
}

func tryL1[T Float](a, price, taken, cost, sides []T, width int) {
	for i, j := range cells(len(a), width) {
		if m, lane := moveOf(a[i], sides, j), i-j*width; m.pull > price[lane] {
			taken[lane] += m.pull * m.room
			cost[lane] += m.room
		}
	}
}

func stepL1[T Float](a, cheap, dear, share, sides []T, width int) {
	for i, j := range cells(len(a), width) {
		switch m, lane := moveOf(a[i], sides, j), i-j*width; {
		case m.pull > dear[lane]:
			m.arrive(&a[i], m.room)
		case m.pull > cheap[lane]:
			m.arrive(&a[i], m.room*share[lane])
		default:
			m.arrive(&a[i], 0)
		}
	}
}
