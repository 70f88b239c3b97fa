package problem

import (
	"cmp"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/property"
)

// A discrete is what a query says of its inputs in the form of a lattice.
type discrete struct {
	lattice *inputset.Lattice
	whole   []bool
	// stated has the conjuncts of Flat that the lattice stands for, so that no case needs them.
	stated map[property.Formula]bool
	// pins has, by an option's ID, the bounds that state it. The ID is zero if it needs none.
	pins   [][]property.Formula
	lo, hi []float64 // enclose the lattice; either may be infinite
}

// A recognition collects the integers and the finite choices among the conjuncts of Flat.
type recognition struct {
	*Model
	found   discrete
	choices []inputset.Choice
	chosen  []bool // the input belongs to one of them
}

// integers returns the lattice of the inputs that are whole by declaration or by type.
func (m *Model) integers() *discrete {
	n := m.Base.Inputs()
	d := &discrete{
		whole: make([]bool, n), stated: map[property.Formula]bool{}, pins: make([][]property.Formula, 1),
		lo: slices.Repeat([]float64{math.Inf(-1)}, n), hi: slices.Repeat([]float64{math.Inf(1)}, n),
	}
	for _, v := range m.Flat.Integers() {
		d.whole[v.Index] = true
	}
	d.lattice = inputset.NewLattice(d.whole, nil)
	return d
}

// recognise returns the lattice of the query, or nil if all of its inputs are real.
func (m *Model) recognise() *discrete {
	conjuncts := m.Flat.Conjuncts(nil, m.Flat.Root())
	isClause := func(f property.Formula) bool { return f.Kind() == property.Or }
	if len(m.Flat.Integers()) == 0 && !slices.ContainsFunc(conjuncts, isClause) {
		return nil
	}
	r := recognition{Model: m, found: *m.integers(), chosen: make([]bool, m.Base.Inputs())}
	for _, f := range conjuncts {
		if isClause(f) {
			r.clause(f)
		}
	}
	if len(r.found.stated)+len(m.Flat.Integers()) == 0 {
		return nil
	}
	r.sums(conjuncts)
	r.found.lattice = inputset.NewLattice(r.found.whole, r.choices)
	r.found.lattice.Narrow(inputset.Whole(r.found.lo, r.found.hi, nil))
	return &r.found
}

// clause takes in a disjunction, if each of its alternatives pins the same inputs and says nothing else.
func (r *recognition) clause(f property.Formula) {
	var alternatives [][]property.Formula
	if !r.collect(&alternatives, f) || len(alternatives) == 0 {
		return
	}
	var c inputset.Choice
	for pair := range slices.Chunk(alternatives[0], 2) {
		c.Inputs = append(c.Inputs, r.Flat.Bound(pair[0]).Var.Index)
	}
	sameInput := func(f, g property.Formula) bool { return r.Flat.Bound(f).Var == r.Flat.Bound(g).Var }
	differs := func(pins []property.Formula) bool { return !slices.EqualFunc(pins, alternatives[0], sameInput) }
	if slices.ContainsFunc(alternatives, differs) || slices.ContainsFunc(c.Inputs, r.isChosen) {
		return
	}
	r.found.stated[f] = true
	if len(c.Inputs) == 1 && r.consecutive(c.Inputs[0], alternatives) {
		return
	}
	c.OneHot = true
	for _, pins := range alternatives {
		o := r.option(pins)
		c.Options = append(c.Options, o)
		isOne := len(o.Entries) == 1 && o.Entries[0].Lo == 1 && o.Entries[0].Hi == 1
		c.OneHot = c.OneHot && (isOne || len(o.Entries) == 0)
	}
	r.add(c)
}

func (r *recognition) isChosen(input int32) bool { return r.chosen[input] }

func (r *recognition) add(c inputset.Choice) {
	for _, input := range c.Inputs {
		r.chosen[input] = true
		r.found.whole[input] = r.found.whole[input] || c.OneHot
	}
	r.choices = append(r.choices, c)
}

// collect appends the alternatives of f, each as the lower and the upper bound of its inputs in turn. It reports
// false if one of them does anything but pin inputs.
func (r *recognition) collect(alternatives *[][]property.Formula, f property.Formula) bool {
	q := r.Flat
	if f.Kind() == property.Or {
		return !slices.ContainsFunc(q.Parts(f), func(part property.Formula) bool { return !r.collect(alternatives, part) })
	}
	pins := q.Conjuncts(nil, f)
	isOther := func(f property.Formula) bool { return f.Kind() != property.Bounding || !q.OnInputs(f) }
	if len(pins) == 0 || len(pins)%2 != 0 || slices.ContainsFunc(pins, isOther) {
		return false
	}
	slices.SortFunc(pins, func(f, g property.Formula) int { return cmp.Compare(slotOf(q.Bound(f)), slotOf(q.Bound(g))) })
	for pair := range slices.Chunk(pins, 2) {
		lower, upper := q.Bound(pair[0]), q.Bound(pair[1])
		paired := lower.Var == upper.Var && !lower.Upper && upper.Upper
		if !paired || lower.Strict || upper.Strict || lower.Value.Cmp(upper.Value) != 0 {
			return false
		}
	}
	*alternatives = append(*alternatives, pins)
	return true
}

// option encloses the values that some bounds pin.
func (r *recognition) option(pins []property.Formula) inputset.Option {
	o := inputset.Option{ID: len(r.found.pins)}
	r.found.pins = append(r.found.pins, pins)
	for member := range len(pins) / 2 {
		lower, upper := r.Flat.Bound(pins[2*member]), r.Flat.Bound(pins[2*member+1])
		if lower.Value.Sign() != 0 {
			e := inputset.Entry{Member: int32(member), Lo: -r.Arithmetic.outerEnd(lower), Hi: r.Arithmetic.outerEnd(upper)}
			o.Entries = append(o.Entries, e)
		}
	}
	return o
}

// exactInFloat32 is the magnitude up to which every integer is a float32.
const exactInFloat32 = 1 << 24

// consecutive makes an input whole, if the values that it may take are all the integers of a range.
func (r *recognition) consecutive(input int32, alternatives [][]property.Formula) bool {
	var values []float64
	for _, pins := range alternatives {
		value := r.Flat.Bound(pins[0]).Value
		if !value.IsInteger() || math.Abs(roughly(value)) > exactInFloat32 {
			return false
		}
		values = append(values, roughly(value))
	}
	slices.Sort(values)
	values = slices.Compact(values)
	first, last := values[0], values[len(values)-1]
	if last-first != float64(len(values)-1) {
		return false
	}
	r.found.whole[input] = true
	r.found.lo[input], r.found.hi[input] = max(r.found.lo[input], first), min(r.found.hi[input], last)
	return true
}

// sums takes in the one-hot groups that are written as a sum, of exactly or at most 1, of natural numbers.
func (r *recognition) sums(conjuncts []property.Formula) {
	natural := make([]bool, len(r.chosen))
	for i, lo := range r.found.lo {
		natural[i] = lo >= 0
	}
	atLeast := map[property.Var][]property.Formula{} // the sums of at least 1, by their first input
	for _, f := range conjuncts {
		if f.Kind() == property.Bounding && r.Flat.OnInputs(f) {
			b := r.Flat.Bound(f)
			natural[b.Var.Index] = natural[b.Var.Index] || !b.Upper && b.Value.Sign() >= 0
		} else if r.isUnitSum(f, -1) {
			first := r.Flat.Atom(f).Terms[0].Var
			atLeast[first] = append(atLeast[first], f)
		}
	}
	unfit := func(input int32) bool { return r.chosen[input] || !natural[input] || !r.found.whole[input] }
	for _, f := range conjuncts {
		if !r.isUnitSum(f, 1) || slices.ContainsFunc(r.inputsOf(f), unfit) {
			continue
		}
		c := inputset.Choice{Inputs: r.inputsOf(f), OneHot: true}
		for member := range c.Inputs {
			c.Options = append(c.Options, inputset.Option{Entries: []inputset.Entry{{Member: int32(member), Lo: 1, Hi: 1}}})
		}
		others := atLeast[property.X(int(c.Inputs[0]))]
		other := slices.IndexFunc(others, func(g property.Formula) bool { return slices.Equal(r.inputsOf(g), c.Inputs) })
		if other >= 0 {
			r.found.stated[others[other]] = true
		} else {
			c.Options = append(c.Options, inputset.Option{})
		}
		r.found.stated[f] = true
		r.add(c)
	}
}

// isUnitSum reports whether f says sign·Σx ≤ sign, of some inputs.
func (r *recognition) isUnitSum(f property.Formula, sign int64) bool {
	if f.Kind() != property.Linear || !r.Flat.OnInputs(f) {
		return false
	}
	a, unit := r.Flat.Atom(f), property.Int(sign)
	scaled := func(t property.Term) bool { return t.Coefficient.Cmp(unit) != 0 }
	return !a.Strict && a.Limit.Cmp(unit) == 0 && !slices.ContainsFunc(a.Terms, scaled)
}

func (r *recognition) inputsOf(f property.Formula) (inputs []int32) {
	for v := range r.Flat.Vars(f) {
		inputs = append(inputs, v.Index)
	}
	return inputs
}
