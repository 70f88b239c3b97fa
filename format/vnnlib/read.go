// Package vnnlib reads properties in VNN-LIB 1.0 and 2.0, and writes properties and results.
package vnnlib

import (
	"bytes"
	"context"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lodestar-verifier/lodestar/property"
)

// ReadFile reads a property from a file, plain or gzipped.
func ReadFile(path string) (*property.Query, error) {
	return ReadFileContext(context.Background(), path)
}

// ReadFileContext is [ReadFile], but stops when ctx ends.
func ReadFileContext(ctx context.Context, path string) (*property.Query, error) {
	return Reader{}.ReadFile(ctx, path)
}

// Read reads a property as a stream. A property in VNN-LIB 1.0 gives a flat query. One that declares
// float32 comes with its reading in that type: see [property.Query.InFloat32].
func Read(r io.Reader) (*property.Query, error) { return Reader{}.Read(r) }

func newParser(r io.Reader) *parser {
	return &parser{lexer: newLexer(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))}
}

// query reads all of the text.
func (p *parser) query() (*property.Query, error) {
	for p.next(); p.kind != end; {
		p.command()
	}
	if p.err != nil {
		return nil, p.err
	}
	if len(p.declared.Networks) == 0 {
		if p.flat[0].size+p.flat[1].size == 0 {
			return nil, errors.New("the property file declares no variables; " +
				"it needs declare-const (VNN-LIB 1.0) or declare-network (2.0)")
		}
		if err := p.declareFlat(); err != nil {
			return nil, err
		}
	}
	q, err := p.build.Build(p.declared, p.formulas...)
	if err != nil || p.rounded == nil {
		return q, err
	}
	return p.rounded.addTo(q)
}

type parser struct {
	lexer
	build   property.Builder
	rounded *float32Reading // nil unless the query declares float32

	declared property.Declarations
	names    map[string]int // 2.0: a tensor's index, or -1 for a network
	flat     [2]indexSet    // 1.0: the declared X_i and Y_j
	features featureNames
	booleans map[property.Var]bool // 1.0: those of them that are declared Bool

	shorthands

	opening  string // the command that is being read, and its line
	openedAt int
	depth    int
	formulas []property.Formula // the asserts so far, then the operands of each open and or or
	terms    []property.Term    // those of the open expressions
	scaled   int64              // multiplications of a term so far
}

// command reads one top-level form.
func (p *parser) command() {
	if p.kind == ')' {
		p.fail("this bracket ) closes nothing; remove it, or look for a missing ( before it")
	} else if p.kind != '(' {
		p.fail("expected a command in brackets such as (assert ...), found %s; comments start with a semicolon",
			p.found())
	}
	p.openedAt = p.line
	p.next()
	switch {
	case p.begins("assert"):
		f := p.formula(false)
		p.formulas = append(p.formulas, f)
	case p.begins("declare-const"), p.begins("declare-fun"):
		p.declareConst()
	case p.begins("define-fun"):
		p.defineFun()
	case p.begins("declare-network"):
		p.declareNetwork()
	case p.beginsVersion():
		p.version()
	case p.begins("set-logic"), p.begins("set-info"), p.begins("set-option"),
		p.begins("check-sat"), p.begins("get-model"), p.begins("exit"):
		for p.kind == word || p.kind == '"' { // SMT-LIB's commands to a solver say nothing of the property
			p.next()
		}
	default:
		p.fail("%s is not a supported command; use declare-const, declare-network, define-fun or assert", p.found())
	}
	p.close()
}

// begins consumes the name of a command, if it is next.
func (p *parser) begins(command string) bool {
	if !p.is(command) {
		return false
	}
	p.opening = command
	p.next()
	return true
}

// beginsVersion is like begins. The version in its angle brackets may follow with no space.
func (p *parser) beginsVersion() bool {
	const command = "vnnlib-version"
	if p.kind == word && bytes.HasPrefix(p.text, []byte(command+"<")) {
		p.shorten(len(command))
	}
	return p.begins(command)
}

// close consumes a closing bracket.
func (p *parser) close() {
	switch p.kind {
	case ')':
		p.next()
	case end, '(':
		p.unclosed()
	default:
		p.fail("expected a closing bracket in the %s that starts on line %d, found %s",
			p.opening, p.openedAt, p.found())
	}
}

func (p *parser) unclosed() {
	p.failAt(p.openedAt, "unclosed bracket: the %s that starts on this line is still open on line %d; "+
		"add the missing )", p.opening, p.line)
}

// more reports whether the current list has another item.
func (p *parser) more() bool { return p.kind != ')' && p.kind != end }

// enter consumes an opening bracket within an assert, and leave its partner.
func (p *parser) enter() {
	p.depth++
	if p.depth > maxDepth {
		p.fail("brackets nest deeper than the limit of %d; and, or and + take any number of operands", maxDepth)
	}
	p.next()
}

func (p *parser) leave() {
	p.depth--
	p.close()
}
