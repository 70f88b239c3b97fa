package main

// sweeps emits the elementwise kernels. Package kernel defines each one in portable Go.
func sweeps(t sweeper) {
	boxSweeps(t)
	ballSweeps(t)
	lineSweeps(t)
	phaseSweeps(t)
	stepSweeps(t)
	poolSweeps(t)
}

func boxSweeps(t sweeper) {
	t.sweep("Fill", layout{cells: "z", rows: "b"}, func(s sweep) func() {
		return func() { s.set("z", s.row("b", 0)) }
	})
	t.sweep("Collect", layout{cells: "a", lanes: "d", rows: "c r"}, func(s sweep) func() {
		sign := s.negZero()
		return func() {
			a := s.get("a")
			s.set("d", s.add(s.get("d"), s.subProduct(s.times(a, s.row("c", 0)), s.abs(a, sign), s.row("r", 0))))
		}
	})
	t.sweep("Corner", layout{cells: "a", rows: "c r"}, func(s sweep) func() {
		zero := s.constant(0)
		return func() {
			c, r := s.row("c", 0), s.row("r", 0)
			s.set("a", s.choose(s.less(s.get("a"), zero), s.add(c, r), s.sub(c, r)))
		}
	})
	t.sweep("Rectify", layout{cells: "z"}, func(s sweep) func() {
		zero := s.constant(0)
		return func() { s.set("z", s.max(zero, s.get("z"))) }
	})
	t.sweep("Leak", layout{cells: "g h", lanes: "leak"}, func(s sweep) func() {
		zero := s.constant(0)
		return func() {
			g := s.get("g")
			s.set("g", s.choose(s.less(zero, s.get("h")), g, s.times(g, s.get("leak"))))
		}
	})
	t.sweep("Gate", layout{cells: "g h"}, func(s sweep) func() {
		zero := s.constant(0)
		return func() { s.set("g", s.choose(s.less(zero, s.get("h")), s.get("g"), zero)) }
	})
}

// The entries of one side of a record of pencils, as in kernel.PencilSize.
const (
	slope = iota
	dSlope
	intercept
	dIntercept
	bend
	start
	pencil
)

// side returns a reader of the lower half of each record where a ≥ 0, and of the upper half elsewhere.
func side(s sweep, name string, half int, a, zero vec) func(entry int) vec {
	upper := s.less(a, zero)
	return func(entry int) vec { return s.choose(upper, s.row(name, half+entry), s.row(name, entry)) }
}

// line returns the slope and intercept of a pencil at alpha.
func line(s sweep, get func(int) vec, alpha vec) (vec, vec) {
	return s.addProduct(get(slope), alpha, get(dSlope)),
		s.addProduct(get(intercept), alpha, s.addProduct(get(dIntercept), alpha, get(bend)))
}

func lineSweeps(t sweeper) {
	t.sweep("LinesBack", layout{cells: "a", lanes: "d", rows: "lines", record: 4}, func(s sweep) func() {
		zero := s.constant(0)
		return func() {
			a := s.get("a")
			get := side(s, "lines", 2, a, zero)
			s.set("a", s.times(a, get(0)))
			s.set("d", s.addProduct(s.get("d"), a, get(1)))
		}
	})
	back := layout{cells: "a saved p", lanes: "d", rows: "pencils", record: 2 * pencil}
	t.sweep("PencilsBack", back, func(s sweep) func() {
		zero, one := s.constant(0), s.constant(1)
		return func() {
			a := s.get("a")
			get := side(s, "pencils", pencil, a, zero)
			from := get(start)
			alpha := s.min(s.max(s.add(from, s.get("p")), zero), one)
			s.set("p", s.sub(alpha, from))
			s.set("saved", a)
			m, c := line(s, get, alpha)
			s.set("a", s.times(a, m))
			s.set("d", s.addProduct(s.get("d"), a, c))
		}
	})
	t.sweep("PencilsForward", layout{cells: "z saved p", rows: "pencils", record: 2 * pencil}, func(s sweep) func() {
		zero := s.constant(0)
		return func() {
			z, a := s.get("z"), s.get("saved")
			get := side(s, "pencils", pencil, a, zero)
			alpha := s.add(get(start), s.get("p"))
			rate := s.addProduct(s.addProduct(get(dIntercept), z, get(dSlope)), s.add(alpha, alpha), get(bend))
			s.set("saved", s.times(a, rate))
			m, c := line(s, get, alpha)
			s.set("z", s.addProduct(c, m, z))
		}
	})
}

func phaseSweeps(t sweeper) {
	t.sweep("PhasesBack", layout{cells: "a saved p l u", lanes: "d", scalars: "scale"}, func(s sweep) func() {
		zero := s.constant(0)
		one := s.constant(1)
		scale := s.scalar("scale")
		return func() {
			a := s.get("a")
			u := s.get("u")
			depth := s.sub(zero, s.get("l"))
			s.set("saved", a)
			free := s.less(zero, s.min(u, depth))
			p := s.max(s.get("p"), zero)
			p = s.choose(free, s.min(p, one), p)
			s.set("p", p)
			relaxed := s.times(a, s.choose(s.less(a, zero), s.div(u, s.add(u, depth)), p))
			beta := s.times(p, scale)
			lambda := s.choose(free, relaxed, s.choose(s.less(zero, u), s.sub(a, beta), beta))
			s.set("a", lambda)
			least := s.min(zero, s.min(s.times(lambda, depth), s.times(s.sub(a, lambda), u)))
			s.set("d", s.add(s.get("d"), least))
		}
	})
	t.sweep("PhasesForward", layout{cells: "z saved mean p l u", scalars: "rate"}, func(s sweep) func() {
		zero, rate := s.constant(0), s.scalar("rate")
		return func() {
			z := s.get("z")
			a := s.get("saved")
			u := s.get("u")
			depth := s.sub(zero, s.get("l"))
			mean := s.get("mean")
			s.set("mean", s.addProduct(mean, rate, s.sub(z, mean)))
			free, on := s.less(zero, s.min(u, depth)), s.less(zero, u)
			chord := s.times(s.div(u, s.add(u, depth)), s.add(z, depth))
			s.set("z", s.choose(free, s.choose(s.less(a, zero), chord, s.times(s.get("p"), z)), s.choose(on, z, zero)))
			s.set("saved", s.choose(free, s.times(s.max(a, zero), z), s.choose(on, s.sub(zero, z), z)))
		}
	})
}

func stepSweeps(t sweeper) {
	t.sweep("Adam", layout{cells: "p m v g", lanes: "step", scalars: "rate1 rate2"}, func(s sweep) func() {
		rate1 := s.scalar("rate1")
		rate2 := s.scalar("rate2")
		tiny := s.constant(1e-30)
		return func() {
			g := s.get("g")
			m := s.get("m")
			v := s.get("v")
			s.set("m", s.addProduct(m, rate1, s.sub(g, m)))
			s.set("v", s.addProduct(v, rate2, s.sub(s.times(g, g), v)))
			s.set("p", s.addProduct(s.get("p"), s.get("step"), s.div(m, s.sqrt(s.add(v, tiny)))))
		}
	})
	t.sweep("Blend", layout{cells: "dst src", lanes: "share"}, func(s sweep) func() {
		return func() {
			dst := s.get("dst")
			s.set("dst", s.addProduct(dst, s.get("share"), s.sub(s.get("src"), dst)))
		}
	})
	t.sweep("Descend", layout{cells: "x m g", lanes: "step", rows: "lo hi", scalars: "rate"}, func(s sweep) func() {
		zero, rate := s.constant(0), s.scalar("rate")
		return func() {
			m := s.get("m")
			lo := s.row("lo", 0)
			hi := s.row("hi", 0)
			s.set("m", s.addProduct(m, rate, s.sub(s.get("g"), m)))
			move := s.times(s.get("step"), s.sub(hi, lo))
			move = s.choose(s.less(m, zero), move, s.choose(s.less(zero, m), s.sub(zero, move), zero))
			s.set("x", s.min(s.max(s.add(s.get("x"), move), lo), hi))
		}
	})
}

func poolSweeps(t sweeper) {
	t.sweep("Raise", layout{cells: "best winner x", scalars: "tag"}, func(s sweep) func() {
		tag := s.scalar("tag")
		return func() {
			best, x := s.get("best"), s.get("x")
			higher := s.less(best, x)
			s.set("best", s.choose(higher, x, best))
			s.set("winner", s.choose(higher, tag, s.get("winner")))
		}
	})
	t.sweep("Route", layout{cells: "dst g winner", scalars: "tag"}, func(s sweep) func() {
		tag := s.scalar("tag")
		zero := s.constant(0)
		sign := s.negZero()
		return func() {
			other := s.less(zero, s.abs(s.sub(s.get("winner"), tag), sign))
			s.set("dst", s.add(s.get("dst"), s.choose(other, zero, s.get("g"))))
		}
	})
}
