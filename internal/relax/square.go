package relax

// Square is z². A product of two neurons is a difference of two squares.
type Square struct{}

// Name implements [Func].
func (Square) Name() string { return "square" }

// Eval implements [Func].
func (Square) Eval(z float64) (value, slope float64) { return z * z, 2 * z }

// Range implements [Func].
func (Square) Range(l, u float64) (lo, hi float64) {
	near, far := max(l, -u, 0), max(-l, u)
	return max(near*near*(1-0x1p-51)-0x1p-1022, 0), far*far*(1+0x1p-51) + 0x1p-1022
}

// Relax implements [Func]. The lower lines are the tangents from l to u; the upper one is the chord.
func (Square) Relax(l, u float64) Relaxation {
	w, pad := u-l, max(l*l, u*u)*0x1p-46+0x1p-1022
	return Relaxation{
		Lower: Pencil{Slope: 2 * l, DSlope: 2 * w, Intercept: -l*l - pad, DIntercept: -2 * l * w, Bend: -w * w, Start: 0.5},
		Upper: Pencil{Slope: l + u, Intercept: -l*u + pad},
	}
}
