package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A namer numbers classes as their names are met.
type namer struct {
	index  map[string]int
	names  []string
	labels []int
}

func (n *namer) add(name string) {
	label, ok := n.index[name]
	if !ok {
		if n.index == nil {
			n.index = map[string]int{}
		}
		label = len(n.names)
		n.index[name] = label
		n.names = append(n.names, name)
	}
	n.labels = append(n.labels, label)
}

// label gives set the classes, in alphabetical order.
func (n *namer) label(set *Set) error {
	if len(n.names) > MaxClasses {
		return fmt.Errorf("the labels name %d classes, and the limit is %d; are they the right ones?",
			len(n.names), MaxClasses)
	}
	spellings := map[string]string{}
	for _, name := range n.names {
		name = norm.NFC.String(name)
		key := name
		if utf8.RuneCountInString(name) > 1 { // the letters a and A may well be two classes
			key = strings.ToLower(strings.TrimRight(norm.NFKC.String(name), "."))
		}
		if other, ok := spellings[key]; ok && other != name {
			return fmt.Errorf("the classes %.40q and %.40q look like one; spell them alike, or less alike",
				other, name)
		}
		spellings[key] = name
	}
	set.Labels, set.Classes = n.labels, n.names
	return set.renumber(slices.Sorted(maps.Values(spellings)))
}
