package dataset

import (
	"errors"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

var (
	errNotNumber = errors.New("is not a number")
	errAmbiguous = errors.New("may have a decimal mark or a thousands separator; give . or , in the option Decimal")
)

// isNumber reports whether cell is a number with either decimal mark.
func isNumber(cell string) bool {
	_, point := parseNumber(cell, '.')
	if !point {
		_, comma := parseNumber(cell, ',')
		return comma
	}
	return true
}

// isMissing reports whether cell is one of the usual ways to write that there is no value.
func isMissing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "na", "n/a", "#n/a", "nan", "null", "?", "-":
		return true
	}
	return false
}

// parseNumber reads a number in float32's range, which may have thousands separators, or a truth value.
func parseNumber(cell string, mark byte) (float64, bool) {
	if v, ok := parseDigits(cell); ok {
		return v, true
	}
	isUnusual := func(r rune) bool { return !(r >= '-' && r <= '9' || r == 'e' || r == 'E' || r == '+') }
	if mark != '.' || strings.ContainsFunc(cell, isUnusual) {
		cell = plainNumber(cell, mark)
	}
	v, err := strconv.ParseFloat(cell, 64)
	return v, err == nil && roundoff.Finite(float32(v))
}

// parseDigits is the quick way for pixels and labels.
func parseDigits(cell string) (float64, bool) {
	n := 0
	for _, b := range []byte(cell) {
		if b < '0' || b > '9' || len(cell) > 7 {
			return 0, false
		}
		n = 10*n + int(b-'0')
	}
	return float64(n), cell != ""
}

// plainNumber respells a number as strconv reads it, or returns "".
func plainNumber(cell string, mark byte) string {
	switch {
	case strings.EqualFold(cell, "true"):
		return "1"
	case strings.EqualFold(cell, "false"):
		return "0"
	case strings.ContainsAny(cell, "_xX"):
		return ""
	}
	whole, fraction, marked := strings.Cut(strings.Replace(cell, "−", "-", 2), string(rune(mark)))
	whole = strings.Map(func(r rune) rune {
		if strings.ContainsRune(".,'’ \u00a0\u202f", r) {
			return ' '
		}
		return r
	}, whole)
	if strings.Contains(whole, " ") {
		for i, group := range strings.Split(strings.TrimLeft(whole, "+-"), " ") {
			_, digits := parseDigits(group)
			if !digits || len(group) > 3 || i > 0 && len(group) < 3 || i == 0 && group[0] == '0' {
				return ""
			}
		}
		whole = strings.ReplaceAll(whole, " ", "")
	}
	if marked {
		return whole + "." + fraction
	}
	return whole
}

// A numberReader reads the numbers of one table, which has one decimal mark.
type numberReader struct {
	mark byte        // 0 until a number needs it
	find func() byte // looks through the table for the mark, and returns 0 if nothing shows it
}

func (n *numberReader) read(cell string) (float64, error) {
	if v, ok := parseDigits(cell); ok {
		return v, nil
	}
	if n.mark == 0 && strings.ContainsAny(cell, ".,") && isNumber(cell) {
		n.mark = n.find()
		if n.mark == 0 {
			return 0, errAmbiguous
		}
	}
	mark := n.mark
	if mark == 0 {
		mark = '.'
	}
	v, ok := parseNumber(cell, mark)
	switch {
	case ok:
		return v, nil
	case isNumber(cell):
		return 0, errors.New("does not have the decimal mark of the other numbers; write them all alike")
	}
	return 0, errNotNumber
}

// decimalMark returns the mark of the first number, in the given columns from the given line, that
// can be read in one way only. Failing that it is a point, unless the delimiter or a comma casts doubt.
func (s sheet) decimalMark(line int, cols []int) byte {
	doubt := s.delimiter == ';'
	for r := range s.rows() {
		for _, c := range cols {
			cell := r.cell(c)
			if r.line < line || !strings.ContainsAny(cell, ".,") {
				continue
			}
			_, point := parseNumber(cell, '.')
			_, comma := parseNumber(cell, ',')
			switch {
			case point && !comma:
				return '.'
			case comma && !point:
				return ','
			}
			doubt = doubt || strings.Contains(cell, ",")
		}
	}
	if doubt {
		return 0
	}
	return '.'
}
