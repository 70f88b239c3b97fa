package feature

import (
	"encoding/json"
	"fmt"
	"slices"
)

// A Change is how two points differ in one input or one group.
type Change struct{ From, To Value }

// Changes returns how a point differs from another. The table may be nil.
func (t *Table) Changes(from, to []float64) (changes []Change) {
	before, after := t.Values(from), t.Values(to)
	if !slices.EqualFunc(before, after, func(a, b Value) bool { return a.Name == b.Name }) {
		loose := Table{Inputs: slices.Clone(t.Inputs)} // a group is one-hot at only one of them
		for i := range loose.Inputs {
			loose.Inputs[i].Group = ""
		}
		return loose.Changes(from, to)
	}
	for i := range before {
		if before[i] != after[i] {
			changes = append(changes, Change{before[i], after[i]})
		}
	}
	return changes
}

// String returns the change as in "speed 20 → 21.5 m/s".
func (c Change) String() string {
	c.From.Unit = ""
	return fmt.Sprintf("%s %s → %s", c.From.Name, c.From.Text(), c.To.Text())
}

// MarshalJSON writes the name, and a number or a category under "from" and "to".
func (c Change) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Name string `json:"name"`
		From any    `json:"from"`
		To   any    `json:"to"`
		Unit string `json:"unit,omitempty"`
	}{c.From.Name, c.From.plain(), c.To.plain(), c.To.Unit})
}
