package property

import (
	"errors"
	"math/big"
	"strings"
)

// maxExponent is the largest power of ten that a decimal may carry: enough for any float64 in full.
const maxExponent = 1100

// ParseDecimal returns the exact value of a decimal such as "2", "-.5" or "+1.25E-3".
func ParseDecimal[T string | []byte](text T) (Number, error) {
	i, neg := sign(text, 0)
	var mant uint64
	digits, exp := 0, 0
	point := false // has been passed
	long := false  // mant has lost a digit that is not zero
	for ; i < len(text); i++ {
		d := text[i] - '0'
		if d > 9 {
			if text[i] != '.' || point {
				break
			}
			point = true
			continue
		}
		digits++
		if mant < 1e18 {
			mant = mant*10 + uint64(d)
		} else {
			exp++
			long = long || d != 0
		}
		if point {
			exp--
		}
	}
	written, ok := exponent(text, i)
	if digits == 0 || !ok {
		return Number{}, errors.New("not a decimal number")
	}
	exp += written
	if max(exp, -exp, written, -written) > maxExponent {
		return Number{}, errors.New("beyond the limit of 1100 on a number's exponent")
	}
	if !long {
		return compact(neg, mant, exp, exp), nil
	}
	r, ok := new(big.Rat).SetString(string(text))
	if !ok {
		return Number{}, errors.New("a number with too many digits")
	}
	return FromRat(r), nil
}

// decimal spells a number that has no rat.
func (n Number) decimal() string {
	places := max(0, -n.two, -n.five)
	digits := scaled(n.mant, n.two+places, n.five+places).String()
	if places > 0 {
		digits = strings.Repeat("0", max(0, int(places)+1-len(digits))) + digits
		point := len(digits) - int(places)
		digits = digits[:point] + "." + digits[point:]
	}
	if n.neg {
		return "-" + digits
	}
	return digits
}

func sign[T string | []byte](text T, i int) (next int, neg bool) {
	if i < len(text) && (text[i] == '-' || text[i] == '+') {
		return i + 1, text[i] == '-'
	}
	return i, false
}

// exponent reads all of text[i:], which is empty or like "e-3". A huge exponent saturates.
func exponent[T string | []byte](text T, i int) (exp int, ok bool) {
	if i == len(text) {
		return 0, true
	}
	if text[i] != 'e' && text[i] != 'E' {
		return 0, false
	}
	i, neg := sign(text, i+1)
	if i == len(text) {
		return 0, false
	}
	for ; i < len(text); i++ {
		d := text[i] - '0'
		if d > 9 {
			return 0, false
		}
		exp = min(exp*10+int(d), 1<<20)
	}
	if neg {
		exp = -exp
	}
	return exp, true
}
