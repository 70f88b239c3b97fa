package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// columns tells which columns of a table are inputs and which are targets, counting from 0.
type columns struct{ inputs, targets []int }

// places numbers the targets from 1, after some columns that do not count.
func (c columns) places(offset int) (places []int) {
	for _, target := range c.targets {
		places = append(places, target+1-offset)
	}
	return places
}

// chooseColumns divides the columns, whose names are empty without a header. The target is the one
// that opts or the header names; else usual; else, if that is ignored, the last.
func chooseColumns(names []string, usual func() int, opts Options) (columns, error) {
	ignored, err := findColumns(names, opts.Ignore)
	if err != nil {
		return columns{}, fmt.Errorf("the option Ignore: %w", err)
	}
	targets, err := findColumns(names, opts.Target)
	if err != nil {
		return columns{}, fmt.Errorf("the option Target: %w", err)
	}
	if targets == nil {
		targets = opts.namedTargets(names)
	}
	taken := make([]bool, len(names))
	for _, c := range slices.Concat(ignored, targets) {
		taken[c] = true
	}
	var inputs []int
	for c := range names {
		if !taken[c] {
			inputs = append(inputs, c)
		}
	}
	if targets == nil && !opts.Unlabelled && inputs != nil {
		i := defaultTarget(names, inputs, usual)
		targets = []int{inputs[i]}
		inputs = slices.Delete(inputs, i, i+1)
	}
	if len(inputs) == 0 {
		return columns{}, errors.New("no column is left for the inputs; a table needs inputs and a target, " +
			"with commas, semicolons, tabs or spaces between them")
	}
	return columns{inputs, targets}, nil
}

// defaultTarget returns the position of the target among candidates.
func defaultTarget(names []string, candidates []int, usual func() int) int {
	find := func(name string) int {
		return slices.IndexFunc(candidates, func(c int) bool { return strings.EqualFold(names[c], name) })
	}
	for _, name := range []string{"label", "labels", "class", "target"} {
		if i := find(name); i >= 0 {
			return i
		}
	}
	// A y beside an x is as likely a coordinate as a target.
	if find("y") == 0 {
		return 0
	}
	if i := slices.Index(candidates, usual()); i >= 0 {
		return i
	}
	return len(candidates) - 1
}

// findColumns resolves a list of names, numbers from 1 and ranges of numbers.
func findColumns(names []string, list string) ([]int, error) {
	if list == "" {
		return nil, nil
	}
	named := func(name string) int {
		if c := slices.Index(names, name); c >= 0 {
			return c
		}
		return slices.IndexFunc(names, func(s string) bool { return strings.EqualFold(s, name) })
	}
	if c := named(list); c >= 0 { // a name may hold a comma
		return []int{c}, nil
	}
	var found []int
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		if c := named(item); c >= 0 && item != "" {
			found = append(found, c)
			continue
		}
		first, last, ok := parseRange(item, len(names))
		if !ok {
			return nil, fmt.Errorf("there is no column %q; give a name from the header, or numbers from 1 to %d",
				item, len(names))
		}
		for c := first; c <= last; c++ {
			found = append(found, c-1)
		}
	}
	return found, nil
}

// parseRange reads "3", "3-5" or "3-" as columns of a table with n.
func parseRange(item string, n int) (first, last int, ok bool) {
	from, to, isRange := strings.Cut(item, "-")
	first, _ = strconv.Atoi(from)
	last = first
	switch {
	case isRange && to == "":
		last = n
	case isRange:
		last, _ = strconv.Atoi(to)
	}
	return first, last, 1 <= first && first <= last && last <= n
}
