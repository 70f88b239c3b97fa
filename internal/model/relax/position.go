package relax

// Position passes on a whole number that indexes an axis of Size entries, from its start or from its end. It is
// undefined for any other.
type Position struct{ Size int }

// Name implements [Func].
func (Position) Name() string { return "index" }

// Eval implements [Func].
func (Position) Eval(z float64) (value, slope float64) { return z, 1 }

// Range implements [Func].
func (Position) Range(l, u float64) (lo, hi float64) { return l, u }

// Relax implements [Func].
func (Position) Relax(_, _ float64) Relaxation { return Relaxation{Pencil{Slope: 1}, Pencil{Slope: 1}} }

// Defined implements [Partial].
func (f Position) Defined(l, u float64) bool { return l > -float64(f.Size)-1 && u < float64(f.Size) }

// Breakpoint implements [Piecewise].
func (Position) Breakpoint(Interval) (Break, bool) { return Break{}, false }

// Within implements [Piecewise].
func (f Position) Within(Interval) Func { return f }
