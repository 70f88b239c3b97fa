package vnnlib

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/property"
)

// WriteResult writes a VNN-COMP result file: the verdict's word, then the counterexample if there
// is one, in the form that goes with the version of q.
func WriteResult(w io.Writer, verdict string, q *property.Query, counterexample property.Point) error {
	if _, err := io.WriteString(w, verdict+"\n"); err != nil || counterexample == nil {
		return err
	}
	return WriteAssignment(w, q, counterexample)
}

// WriteAssignment writes the value of every variable of q: "((X_0 0.25) ... (Y_0 3.0))" for a flat
// query, else each tensor's declaration followed by its values. Each value reads back exactly.
func WriteAssignment(w io.Writer, q *property.Query, p property.Point) error {
	var text []byte
	separator := "("
	for i, t := range q.Tensors {
		if !q.Flat {
			text = fmt.Appendf(text, "%s %s %s\n", t.Name, t.Type, property.Brackets(t.Shape))
		}
		for j, x := range p[i] {
			if !q.Flat {
				text = append(appendValue(text, x), '\n')
				continue
			}
			text = append(text, separator+"("+t.Name+"_"...)
			text = append(strconv.AppendInt(text, int64(j), 10), ' ')
			text = append(appendValue(text, x), ')')
			separator = "\n "
		}
	}
	if q.Flat {
		text = append(text, ")\n"...)
	}
	_, err := w.Write(text)
	return err
}

func appendValue(text []byte, x float64) []byte {
	text = strconv.AppendFloat(text, x, 'f', -1, 64)
	if x == math.Trunc(x) {
		text = append(text, ".0"...)
	}
	return text
}

// Write writes a flat query in VNN-LIB 1.0, and any other in 2.0, with its numbers exact.
// The names of features become comments. It refuses one that has a
// reading in float32, which depends on how its sums were written.
func Write(w io.Writer, q *property.Query) error {
	if q.InFloat32() != nil || len(q.Operations()) > 0 {
		return errors.New("a query in float32 cannot be written; declare its tensors as real")
	}
	out := bufio.NewWriter(w)
	if q.Flat {
		writeConstants(out, q)
	} else {
		writeNetworks(out, &q.Declarations)
	}
	q = q.WithEntries(func(int) []string { return nil })
	for _, v := range q.Integers() {
		if !q.Flat {
			fmt.Fprintf(out, "(assert (is_int %s))\n", q.Name(v))
		}
	}
	for _, f := range q.Conjuncts(nil, q.Root()) {
		out.WriteString("(assert ")
		writeFormula(out, q, f)
		out.WriteString(")\n")
	}
	return out.Flush()
}

// WriteFile is [Write] to a file, which it replaces whole or not at all.
func WriteFile(path string, q *property.Query) error {
	return fileio.Stream(path, func(w io.Writer) error { return Write(w, q) })
}

func writeFormula(out *bufio.Writer, q *property.Query, f property.Formula) {
	switch {
	case f == property.True || f == property.False:
		fmt.Fprint(out, f == property.True)
	case f.IsAtom():
		left, relation, right := q.Sides(f)
		fmt.Fprintf(out, "(%s %s %s)", relation, q.Spell(left), q.Spell(right))
	case f.Kind() == property.And:
		out.WriteString("(and")
		for _, part := range q.Parts(f) {
			out.WriteByte(' ')
			writeFormula(out, q, part)
		}
		out.WriteByte(')')
	default: // other tools expect each alternative on a line of its own, in an and
		out.WriteString("(or")
		for _, part := range q.Parts(f) {
			before, after := "\n  ", ""
			if part.IsAtom() {
				before, after = "\n  (and ", ")"
			}
			out.WriteString(before)
			writeFormula(out, q, part)
			out.WriteString(after)
		}
		out.WriteString("\n)")
	}
}
