package feature

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A RowError is a fault in one row of a table. Rows count from 0, through the inputs and then the outputs.
type RowError struct {
	Row  int
	Name string
	Err  error
}

func (e *RowError) Error() string { return fmt.Sprintf("feature %.40q: %v", e.Name, e.Err) }

func (e *RowError) Unwrap() error { return e.Err }

// Check refuses a table that is empty, ambiguous or at odds with itself. A fault in a row is a [*RowError].
func (t *Table) Check() error {
	if len(t.Inputs) == 0 {
		return errors.New("the features list no inputs; give a row for each input of the model")
	}
	names := nameSet{}
	for i, in := range t.Inputs {
		err := names.add(in.Name, fmt.Sprint("X_", i))
		if err == nil {
			err = in.check()
		}
		if err != nil {
			return &RowError{i, in.Name, err}
		}
	}
	for j, out := range t.Outputs {
		if err := names.add(out.Name, fmt.Sprint("Y_", j)); err != nil {
			return &RowError{len(t.Inputs) + j, out.Name, err}
		}
	}
	spellings := map[string]string{}
	for _, g := range t.Groups() {
		err := t.checkGroup(g, names)
		key := strings.ToLower(strings.TrimRight(norm.NFKC.String(g.Name), "."))
		if other, taken := spellings[key]; taken {
			err = fmt.Errorf("the groups %.40q and %.40q look like one; spell them alike, or less alike", other, g.Name)
		}
		spellings[key] = g.Name
		if err != nil {
			return &RowError{g.Inputs[0], t.Inputs[g.Inputs[0]].Name, err}
		}
	}
	return nil
}

func (in *Input) check() error {
	switch {
	case !(in.Min <= in.Max) || math.IsInf(in.Min, 1) || math.IsInf(in.Max, -1):
		return fmt.Errorf("no number lies from its min %v to its max %v", in.Min, in.Max)
	case in.Group != "" && !(isBit(in.Min) && isBit(in.Max)):
		return fmt.Errorf("its kind %.40q is not real, integer or output, so it names a one-hot group, "+
			"whose inputs run from 0 to 1; mend the kind or the range", in.Group)
	case in.Integer && math.Ceil(in.Min) > in.Max:
		return fmt.Errorf("no whole number lies from its min %v to its max %v", in.Min, in.Max)
	case in.Epsilon != nil && !(*in.Epsilon >= 0 && *in.Epsilon <= math.MaxFloat64):
		return fmt.Errorf("its epsilon is %v, but must be finite and not negative", *in.Epsilon)
	case !isPrintable(in.Unit):
		return errors.New("its unit is not plain text; save the file as UTF-8")
	}
	return nil
}

func (t *Table) checkGroup(g Group, names nameSet) error {
	var least, most float64
	for _, i := range g.Inputs {
		least += t.Inputs[i].Min
		most += t.Inputs[i].Max
	}
	switch {
	case len(g.Inputs) == 1:
		return fmt.Errorf("its kind %.40q names a one-hot group that has no other input; "+
			"for a single 0 or 1 give the kind integer", g.Name)
	case least > 1 || most < 1:
		return fmt.Errorf("the ranges in its group %.40q do not let exactly one input be 1", g.Name)
	}
	if err := names.add(g.Name, ""); err != nil {
		return fmt.Errorf("its group %.40q: %w", g.Name, err)
	}
	return nil
}

func isBit(x float64) bool { return x == 0 || x == 1 }

func isPrintable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == utf8.RuneError })
}

// A nameSet holds the names that are taken.
type nameSet map[string]bool

var flatName = regexp.MustCompile(`^[XY]_[0-9]+$`)

// add takes a name for the variable that VNN-LIB calls flat.
func (s nameSet) add(name, flat string) error {
	key := norm.NFC.String(name)
	switch {
	case name == "":
		return errors.New("it has no name; give it one")
	case !isPrintable(name):
		return errors.New("the name is not plain text on one line; save the file as UTF-8")
	case strings.Contains(name, "|"):
		return errors.New("a name cannot hold |, which quotes names in properties")
	case s[key]:
		return errors.New("the name is taken; every input, output and group needs its own")
	case name != flat && flatName.MatchString(name):
		return errors.New("in properties the name means another variable; choose a new one")
	}
	s[key] = true
	return nil
}
