package proof

import "math"

// This file has each curve, from its definition. It is the only one that calls the elementary functions of package
// math. It allows them far more than the one or two units in the last place by which they err, and a test holds
// every curve to these allowances against series in 300 bits.
const (
	// fine is the relative error of a few calls and operations in which nothing cancels: 16 units or more.
	fine = 0x1p-48
	// coarse is the error, both relative and absolute, of a formula in which terms of the order of 1 may cancel.
	coarse = 0x1p-44
	// ofPowers is the relative error of a power, whose logarithm of up to 745 magnifies that of its exponent.
	ofPowers = 0x1p-41
)

var (
	atZero      = []float64{0}
	notNegative = interval{0, math.Inf(1)}
	unitBall    = interval{-1, 1}
	halfTurn    = interval{-math.Pi/2 - 1e-15, math.Pi/2 + 1e-15}
)

func from(lo float64) interval { return interval{lo, math.Inf(1)} }

func around(z float64) []float64 { return []float64{-z, z} }

func isPositive(z interval) bool { return z.lo > tiny }

func isNotZero(z interval) bool { return z.lo > tiny || z.hi < -tiny }

// curves has all but the powers, by name.
var curves = map[string]*curve{
	"square":     finely(curve{at: square, values: notNegative}),
	"reciprocal": finely(curve{at: reciprocal, values: everything, domain: isNotZero}),
	"exp":        finely(curve{at: exp, values: notNegative, open: true}),
	"log":        finely(curve{at: log, values: everything, domain: isPositive}),
	"sigmoid":    finely(curve{at: sigmoid, joints: atZero, values: interval{0, 1}, open: true}),
	"tanh":       finely(curve{at: tanh, joints: atZero, values: unitBall, open: true}),

	"softplus":  coarsely(curve{at: softplus, values: notNegative}),
	"elu":       coarsely(curve{at: elu, values: from(-1)}),
	"erf":       coarsely(curve{at: erf, joints: atZero, values: unitBall}),
	"gelu":      coarsely(curve{at: gelu, joints: around(math.Sqrt2), values: from(-0.17)}),
	"gelu-tanh": coarsely(curve{at: geluTanh, joints: around(1.4185040087908283), values: from(-0.171)}),
	"silu":      coarsely(curve{at: silu, joints: around(2.399357280515467), values: from(-0.28)}),
	"hardswish": coarsely(curve{at: hardSwish, joints: around(3), values: from(-0.375)}),
	"sin":       coarsely(curve{at: math.Sincos, wave: true, values: unitBall}),
	"cos":       coarsely(curve{at: cos, wave: true, phase: 0.5, values: unitBall}),
	"tan":       coarsely(curve{at: tan, wave: true, values: everything, domain: isBetweenPoles}),
	"atan":      coarsely(curve{at: atan, joints: atZero, values: halfTurn}),
	"asin":      coarsely(curve{at: asin, joints: atZero, values: halfTurn, domain: isInUnitBall}),
	"asinh":     coarsely(curve{at: asinh, joints: atZero, values: everything}),
}

func finely(f curve) *curve {
	f.relative, f.absolute = fine, tiny
	return &f
}

func coarsely(f curve) *curve {
	f.relative, f.absolute = coarse, coarse
	return &f
}

// power returns zᵖ. A fractional power is undefined below zero, and a negative one at zero.
func power(p float64) *curve {
	f := &curve{relative: ofPowers, absolute: 64 * tiny, joints: atZero, values: notNegative}
	f.at = func(z float64) (value, slope float64) { return pow(z, p), p * pow(z, p-1) }
	whole := p == math.Trunc(p)
	if whole && math.Mod(p, 2) != 0 {
		f.values = everything
	}
	switch {
	case p < 0 && whole:
		f.domain = isNotZero
	case p < 0:
		f.domain = isPositive
	case !whole:
		f.domain = func(z interval) bool { return z.lo >= 0 }
	}
	return f
}

// pow gives no value at a subnormal number, where some processors' logarithm is wrong. That proves nothing.
func pow(z, p float64) float64 {
	if 0 < z && z < 0x1p-1022 && p != math.Trunc(p) && math.Abs(p) != 0.5 {
		return math.NaN()
	}
	return math.Pow(z, p)
}

func square(z float64) (value, slope float64) { return z * z, 2 * z }

func reciprocal(z float64) (value, slope float64) { return 1 / z, -1 / z / z }

func exp(z float64) (value, slope float64) {
	e := math.Exp(z)
	return e, e
}

func log(z float64) (value, slope float64) { return math.Log(z), 1 / z }

func sigmoid(z float64) (value, slope float64) {
	e := math.Exp(-math.Abs(z))
	value = 1 / (1 + e)
	slope = e * value * value
	if z < 0 {
		value *= e
	}
	return value, slope
}

func tanh(z float64) (value, slope float64) {
	_, slope = sigmoid(2 * z)
	return math.Tanh(z), 4 * slope
}

func softplus(z float64) (value, slope float64) {
	slope, _ = sigmoid(z)
	return max(z, 0) + math.Log1p(math.Exp(-math.Abs(z))), slope
}

func elu(z float64) (value, slope float64) {
	if z > 0 {
		return z, 1
	}
	return math.Exp(z) - 1, math.Exp(z)
}

func erf(z float64) (value, slope float64) { return math.Erf(z), 2 / math.SqrtPi * math.Exp(-z*z) }

func gelu(z float64) (value, slope float64) {
	gate := math.Erfc(-z/math.Sqrt2) / 2
	return z * gate, gate + z*math.Exp(-z*z/2)/(math.Sqrt2*math.SqrtPi)
}

func geluTanh(z float64) (value, slope float64) {
	const scale, cubic = 2 * math.Sqrt2 / math.SqrtPi, 0.044715
	gate, rise := sigmoid(scale * z * (1 + cubic*z*z))
	return z * gate, gate + z*rise*scale*(1+3*cubic*z*z)
}

func silu(z float64) (value, slope float64) {
	gate, rise := sigmoid(z)
	return z * gate, gate + z*rise
}

// hardSwish gives each corner the slope of the parabola. The arcs beyond are straight, so their ends suffice.
func hardSwish(z float64) (value, slope float64) {
	switch {
	case z < -3:
		return 0, 0
	case z > 3:
		return z, 1
	}
	return z * (z + 3) / 6, (2*z + 3) / 6
}

func cos(z float64) (value, slope float64) { return math.Cos(z), -math.Sin(z) }

func tan(z float64) (value, slope float64) {
	t := math.Tan(z)
	return t, 1 + t*t
}

func isBetweenPoles(z interval) bool {
	const farthest, margin = 1 << 10, 0x1p-10
	centre := math.Round(z.lo/math.Pi) * math.Pi
	return z.reach() < farthest && interval{z.lo - centre, z.hi - centre}.reach() < math.Pi/2-margin
}

func atan(z float64) (value, slope float64) { return math.Atan(z), 1 / (1 + z*z) }

func asin(z float64) (value, slope float64) {
	root := math.Sqrt((1 - z) * (1 + z))
	return math.Atan2(z, root), 1 / root
}

func isInUnitBall(z interval) bool { return z.reach() <= 1 }

func asinh(z float64) (value, slope float64) { return math.Asinh(z), 1 / math.Hypot(1, z) }
