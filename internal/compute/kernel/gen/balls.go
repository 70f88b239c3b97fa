package main

// The entries of a record of a ball's side, as in kernel.SideSize.
const (
	sideAxis = iota
	sideOffset
	sideDown
	sideUp
	sideCentre
	sideRadius
	sideSize
)

// A ballSweep reads the move that lowers a·x in the current cell.
type ballSweep struct {
	sweep
	zero, sign vec
}

func newBallSweep(s sweep) ballSweep { return ballSweep{s, s.constant(0), s.negZero()} }

func (s ballSweep) move() (pull, room vec) {
	a := s.get("a")
	pull = s.times(s.abs(a, s.sign), s.row("sides", sideAxis))
	return pull, s.choose(s.less(a, s.zero), s.row("sides", sideUp), s.row("sides", sideDown))
}

// arrive replaces a by where a step leads.
func (s ballSweep) arrive(step vec) {
	length := s.add(s.times(step, s.row("sides", sideAxis)), s.row("sides", sideRadius))
	centre := s.row("sides", sideCentre)
	s.set("a", s.choose(s.less(s.get("a"), s.zero), s.add(centre, length), s.sub(centre, length)))
}

func ballSweeps(t sweeper) {
	over := func(lanes string) layout { return layout{cells: "a", lanes: lanes, rows: "sides", record: sideSize} }
	t.sweep("TryL2", over("reach taken cost slope"), func(plain sweep) func() {
		s := newBallSweep(plain)
		return func() {
			pull, room := s.move()
			offset := s.row("sides", sideOffset)
			wish := s.sub(s.times(pull, s.get("reach")), offset)
			step := s.min(s.max(wish, s.zero), room)
			s.set("taken", s.addProduct(s.get("taken"), pull, step))
			s.set("cost", s.addProduct(s.get("cost"), step, s.add(step, s.add(offset, offset))))
			free := s.choose(s.less(wish, room), s.choose(s.less(wish, s.zero), s.zero, pull), s.zero)
			s.set("slope", s.addProduct(s.get("slope"), free, free))
		}
	})
	t.sweep("StepL2", over("reach scale"), func(plain sweep) func() {
		s := newBallSweep(plain)
		return func() {
			pull, room := s.move()
			wish := s.max(s.sub(s.times(pull, s.get("reach")), s.row("sides", sideOffset)), s.zero)
			s.arrive(s.min(s.times(s.min(wish, room), s.get("scale")), room))
		}
	})
	t.sweep("TryL1", over("price taken cost"), func(plain sweep) func() {
		s := newBallSweep(plain)
		return func() {
			pull, room := s.move()
			step := s.choose(s.less(s.get("price"), pull), room, s.zero)
			s.set("taken", s.addProduct(s.get("taken"), pull, step))
			s.set("cost", s.add(s.get("cost"), step))
		}
	})
	t.sweep("StepL1", over("cheap dear share"), func(plain sweep) func() {
		s := newBallSweep(plain)
		return func() {
			pull, room := s.move()
			part := s.choose(s.less(s.get("cheap"), pull), s.times(room, s.get("share")), s.zero)
			s.arrive(s.choose(s.less(s.get("dear"), pull), room, part))
		}
	})
}
