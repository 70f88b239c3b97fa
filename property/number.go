package property

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// A Number is an exact rational. The zero value is 0. Floats and decimals of up to 19 digits need
// no allocation. Numbers that are == are equal; to order them or tell them apart, use [Number.Cmp].
type Number struct {
	// The value is ±mant·2^two·5^five, with mant divisible by neither, unless rat is set.
	mant uint64
	powers
	neg bool
	rat *big.Rat
}

// powers is a struct of its own because the compiler keeps only structs of up to four fields in registers.
type powers struct{ two, five int16 }

// maxPower keeps the sum of two powers within an int16.
const maxPower = 1 << 13

func compact(neg bool, mant uint64, two, five int) Number {
	if mant == 0 {
		return Number{}
	}
	zeros := bits.TrailingZeros64(mant)
	mant, two = mant>>zeros, two+zeros
	for mant%5 == 0 {
		mant, five = mant/5, five+1
	}
	n := Number{mant: mant, powers: powers{int16(two), int16(five)}, neg: neg}
	if max(two, -two, five, -five) > maxPower {
		return Number{rat: n.Rat()}
	}
	return n
}

// Int returns i as a Number.
func Int(i int64) Number {
	if i == 1 { // the usual coefficient, without a call
		return Number{mant: 1}
	}
	return compact(i < 0, uint64(max(i, -i)), 0, 0)
}

// Float returns the exact value of f. It panics unless f is finite.
func Float(f float64) Number {
	if !roundoff.Finite(f) {
		panic("property.Float: not a finite number")
	}
	frac, exp := math.Frexp(math.Abs(f))
	return compact(f < 0, uint64(frac*(1<<53)), exp-53, 0)
}

// FromRat returns the value of r, which it does not retain.
func FromRat(r *big.Rat) Number {
	two := r.Denom().TrailingZeroBits()
	num, den := new(big.Int).Abs(r.Num()), new(big.Int).Rsh(r.Denom(), two)
	if num.IsUint64() && den.IsUint64() && two <= maxPower {
		rest, five := den.Uint64(), 0
		for rest%5 == 0 {
			rest, five = rest/5, five+1
		}
		if rest == 1 {
			return compact(r.Sign() < 0, num.Uint64(), -int(two), -five)
		}
	}
	return Number{rat: new(big.Rat).Set(r)}
}

// Rat returns n as a new big.Rat.
func (n Number) Rat() *big.Rat {
	if n.rat != nil {
		return new(big.Rat).Set(n.rat)
	}
	r := new(big.Rat).SetInt(scaled(n.mant, n.two, n.five))
	r.Denom().Set(scaled(1, -n.two, -n.five)) // the two share no factor, so there is nothing to reduce
	if n.neg {
		r.Neg(r)
	}
	return r
}

// scaled returns mant·2^two·5^five, taking negative exponents as zero.
func scaled(mant uint64, two, five int16) *big.Int {
	var factor big.Int
	p := new(big.Int).SetUint64(mant)
	for ; five > 0; five -= maxFive {
		p.Mul(p, factor.SetUint64(powersOfFive[min(five, maxFive)]))
	}
	return p.Lsh(p, uint(max(two, 0)))
}

// Sign returns -1, 0 or 1.
func (n Number) Sign() int {
	switch {
	case n.rat != nil:
		return n.rat.Sign()
	case n.neg:
		return -1
	}
	return int(min(n.mant, 1))
}

// Bits returns an upper bound on the bits in n's numerator and denominator together.
func (n Number) Bits() int {
	if n.rat != nil {
		return n.rat.Num().BitLen() + n.rat.Denom().BitLen()
	}
	return 65 + int(max(n.two, -n.two)) + 3*int(max(n.five, -n.five))
}

// Neg returns -n.
func (n Number) Neg() Number {
	if n.rat != nil {
		return Number{rat: new(big.Rat).Neg(n.rat)}
	}
	n.neg = !n.neg && n.mant != 0
	return n
}

// Add returns n + m.
func (n Number) Add(m Number) Number {
	switch {
	case n.Sign() == 0:
		return m
	case m.Sign() == 0:
		return n
	}
	r := n.Rat()
	return FromRat(r.Add(r, m.Rat()))
}

// Mul returns n·m.
func (n Number) Mul(m Number) Number {
	if hi, lo := bits.Mul64(n.mant, m.mant); hi == 0 && n.rat == nil && m.rat == nil {
		return compact(n.neg != m.neg, lo, int(n.two+m.two), int(n.five+m.five))
	}
	r := n.Rat()
	return FromRat(r.Mul(r, m.Rat()))
}

// Inv returns 1/n. It panics if n is zero.
func (n Number) Inv() Number {
	if n.mant == 1 {
		return compact(n.neg, 1, -int(n.two), -int(n.five))
	}
	r := n.Rat()
	return FromRat(r.Inv(r))
}

// Cmp returns -1, 0 or 1 as n is less than, equal to or greater than m.
func (n Number) Cmp(m Number) int {
	if n == m {
		return 0
	}
	nlo, nhi := n.Enclose()
	mlo, mhi := m.Enclose()
	switch {
	case nhi < mlo:
		return -1
	case mhi < nlo:
		return 1
	}
	return n.Rat().Cmp(m.Rat())
}

// Enclose returns the nearest float64 on each side of n. They are equal if n is a float64.
func (n Number) Enclose() (lo, hi float64) {
	if n.rat != nil || n.five < -maxFive || n.five > maxFive || n.two < -800 || n.two > 800 {
		return encloseRat(n.Rat())
	}
	if n.mant == 0 {
		return 0, 0
	}
	// |n| is (q + a fraction, if inexact)·2^exp, where q has at least 63 bits.
	p := powersOfFive[max(n.five, -n.five)]
	shift := bits.LeadingZeros64(n.mant)
	pShift := bits.LeadingZeros64(p)
	m, p := n.mant<<shift, p<<pShift
	exp := int(n.two) - shift
	var q, rest uint64
	if n.five >= 0 {
		q, rest = bits.Mul64(m, p)
		exp += 64 - pShift
	} else {
		q, rest = bits.Div64(m>>1, m<<63, p)
		exp += pShift - 63
	}
	drop := bits.Len64(q) - 53
	unit := math.Float64frombits(uint64(exp+drop+1023) << 52)
	lo = float64(int64(q>>drop)) * unit
	hi = lo
	if rest != 0 || q&(1<<drop-1) != 0 {
		hi += unit
	}
	if n.neg {
		return -hi, -lo
	}
	return lo, hi
}

const maxFive = int16(len(powersOfFive) - 1)

// powersOfFive are all that fit a uint64.
var powersOfFive = [...]uint64{
	1e0 >> 0, 1e1 >> 1, 1e2 >> 2, 1e3 >> 3, 1e4 >> 4, 1e5 >> 5, 1e6 >> 6,
	1e7 >> 7, 1e8 >> 8, 1e9 >> 9, 1e10 >> 10, 1e11 >> 11, 1e12 >> 12, 1e13 >> 13,
	1e14 >> 14, 1e15 >> 15, 1e16 >> 16, 1e17 >> 17, 1e18 >> 18, 1e19 >> 19, 1e20 >> 20,
	1e21 >> 21, 1e22 >> 22, 1e23 >> 23, 1e24 >> 24, 1e25 >> 25, 1e26 >> 26, 1e27 >> 27,
}

func encloseRat(r *big.Rat) (lo, hi float64) {
	f, exact := r.Float64()
	if exact {
		return f, f
	}
	if math.IsInf(f, 1) || !math.IsInf(f, -1) && r.Cmp(new(big.Rat).SetFloat64(f)) < 0 {
		return math.Nextafter(f, math.Inf(-1)), f
	}
	return f, math.Nextafter(f, math.Inf(1))
}

// String returns n exactly: as a decimal without an exponent if it is one, else as a fraction "1/3".
func (n Number) String() string {
	if n.rat == nil {
		return n.decimal()
	}
	if digits, exact := n.rat.FloatPrec(); exact {
		return n.rat.FloatString(digits)
	}
	return n.rat.String()
}
