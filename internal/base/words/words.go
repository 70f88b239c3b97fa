// Package words spells counts, lists and names for messages.
package words

import (
	"fmt"
	"strconv"
	"strings"
)

// Count returns a number and its noun, such as "1,024 inputs". The noun's plural must end in s.
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Whole(n) + " " + noun
}

// Whole spells a count with its thousands grouped.
func Whole[N int | int64](n N) string {
	if n < 1000 {
		return strconv.FormatInt(int64(n), 10)
	}
	return fmt.Sprintf("%s,%03d", Whole(n/1000), n%1000)
}

// List joins items as a sentence does, such as "a, b or c" for the conjunction "or".
func List(items []string, conjunction string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
}

// Printable returns a name from a file as it is, or quoted if it is empty, would break its line or
// would send control characters to a terminal.
func Printable(name string) string {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) || r == '\uFFFD' }) {
		return strconv.Quote(name)
	}
	return name
}
