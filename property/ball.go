package property

import (
	"fmt"
	"math"
	"slices"
)

// A Norm measures how far one input is from another. As text it is "inf", "1" or "2".
type Norm uint8

// The norms.
const (
	LInf Norm = iota // the largest change of any entry
	L1               // the sum of the changes
	L2               // the square root of the sum of their squares
)

var normNames = []string{LInf: "inf", L1: "1", L2: "2"}

// String returns the norm as text.
func (n Norm) String() string {
	if int(n) >= len(normNames) {
		return fmt.Sprint(uint8(n))
	}
	return normNames[n]
}

// MarshalText implements [encoding.TextMarshaler].
func (n Norm) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (n *Norm) UnmarshalText(text []byte) error {
	i := slices.Index(normNames, string(text))
	if i < 0 {
		return unknownNorm(string(text))
	}
	*n = Norm(i)
	return nil
}

// Check returns an error unless n is one of the norms.
func (n Norm) Check() error {
	if n > L2 {
		return unknownNorm(n.String())
	}
	return nil
}

func unknownNorm(name string) error {
	return fmt.Errorf("there is no norm %q; choose inf, 2 or 1", name)
}

// Distance returns about how far x is from y.
func (n Norm) Distance(x, y []float64) (distance float64) {
	for i := range x {
		switch change := math.Abs(x[i] - y[i]); n {
		case L1:
			distance += change
		case L2:
			distance = math.Hypot(distance, change)
		default:
			distance = max(distance, change)
		}
	}
	return distance
}

// Ball returns the condition that the variables x(i) lie within a distance of a centre. There is one radius, or one
// for each variable: then each change counts as a share of its own radius, and the norm of the shares is at most 1.
// A radius of zero pins its variable, and an infinite one leaves it free.
func (b *Builder) Ball(norm Norm, x func(i int) Var, center []float64, radii ...float64) (Formula, error) {
	if err := checkBall(norm, center, radii); err != nil {
		return False, err
	}
	var parts []Formula
	var sum Expr
	var first float64 // the radius of the first term
	for i, c := range center {
		radius, at := radii[min(i, len(radii)-1)], Float(c)
		switch {
		case math.IsInf(radius, 1):
		case radius == 0 || norm == LInf:
			below, above := at.Add(Float(-radius)), at.Add(Float(radius))
			parts = append(parts, b.Bound(x(i), AtLeast, below), b.Bound(x(i), AtMost, above))
		default:
			v, err := b.size(norm, Expr{Terms: []Term{{Int(1), x(i)}}, Constant: at.Neg()})
			if err != nil {
				return False, err
			}
			weight := Int(1)
			if len(sum.Terms) == 0 {
				first = radius
			} else if radius != first {
				weight = norm.power(Float(first).Mul(Float(radius).Inv()))
			}
			sum.Terms = append(sum.Terms, Term{weight, v})
		}
	}
	if len(sum.Terms) > 0 {
		parts = append(parts, b.Compare(sum, AtMost, norm.power(Float(first)).Expr()))
	}
	return b.And(parts...), nil
}

func checkBall(norm Norm, center, radii []float64) error {
	if len(radii) != 1 && len(radii) != len(center) {
		return fmt.Errorf("a ball of %d inputs has %d radii; give one, or one for each", len(center), len(radii))
	}
	if i := slices.IndexFunc(radii, func(r float64) bool { return !(r >= 0) }); i >= 0 {
		return fmt.Errorf("the radius is %v; it must be zero or more", radii[i])
	}
	if i := slices.IndexFunc(center, func(c float64) bool { return c-c != 0 }); i >= 0 {
		return fmt.Errorf("input %d of the centre is %v; it must be finite", i, center[i])
	}
	return norm.Check()
}

// size returns a variable for what a change adds to the sum behind a norm.
func (b *Builder) size(norm Norm, change Expr) (Var, error) {
	if norm == L1 {
		return b.Abs(change)
	}
	return b.Product(change, change)
}

// power returns what a positive change adds to that sum.
func (n Norm) power(change Number) Number {
	if n == L1 {
		return change
	}
	return change.Mul(change)
}
