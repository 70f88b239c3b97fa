package condition

import (
	"errors"
	"math"
	"slices"
)

var errSizes = errors.New("does not fit its arguments")

// check refuses a node that would read outside its arguments.
func (t *translator) check(i int) error {
	n := &t.nodes[i]
	if n.Size < 1 || slices.ContainsFunc(n.Args, func(arg int) bool { return arg < 0 || arg >= i }) {
		return errors.New("is empty, or reads a node that is not before it")
	}
	var sizes []int
	total := 0
	for _, arg := range n.Args {
		sizes = append(sizes, t.nodes[arg].Size)
		total += t.nodes[arg].Size
	}
	repeatTo := func(size int) bool {
		return !slices.ContainsFunc(sizes, func(s int) bool { return s != 1 && s != size })
	}
	var fits bool
	switch n.Op {
	case "input", "output":
		_, fits = t.variable(entry{i, n.Size - 1})
	case "constant":
		fits = len(n.Data) == n.Size
	case "take":
		outside := func(k float64) bool { return k < 0 || k >= float64(total) || k != math.Trunc(k) }
		fits = len(n.Data) == n.Size && !slices.ContainsFunc(n.Data, outside)
	case "+", "-", "*", "/", "<", "<=", "==", "!=", ">=", ">":
		fits = len(sizes) == 2 && repeatTo(n.Size)
	case "sum", "max", "min", "argmax", "all", "any":
		fits = len(sizes) == 1 && total%n.Size == 0
	case "not":
		fits = len(sizes) == 1 && total == n.Size
	case "features":
		fits = len(sizes) == 1 && n.Size == 1
	case "box":
		fits = len(sizes) == 3 && n.Size == 1 && repeatTo(sizes[0])
	case "ball":
		fits = len(sizes) == 5 && n.Size == 1 && repeatTo(sizes[0])
	default:
		return errors.New("is of no known kind")
	}
	if !fits {
		return errSizes
	}
	return nil
}
