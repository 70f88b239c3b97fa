package vnnlib

import (
	"errors"
	"slices"
	"strings"
)

// The shorthands are let, define-fun, =>, xor, ite, and = between conditions. The parser streams, and knows none of
// them. When it meets one, it goes back to the start of the innermost condition, reads that as a tree, writes it out
// without shorthands, and parses that text in its place.

// errShorthand unwinds the parser to that condition.
var errShorthand = errors.New("a shorthand")

// Written out, all shorthands together may take so many bytes, and so many more for each byte of the file.
const (
	expansionBytes   = 1 << 24
	expansionPerByte = 16
)

// shorthands is what the parser keeps for them.
type shorthands struct {
	definitions map[string]*definition
	resume      lexer // at the start of the condition, while the parser unwinds
	writtenOut  bool  // the text that is being read has none left
	equating    bool  // the operands of = or != are being read
	spent       int   // of the limit on expansion
}

// A definition is that of a define-fun. It can use only those before it.
type definition struct {
	parameters []string
	body       *tree
	number     int
}

// A tree is a word, or a list in brackets. Trees are immutable, and share their parts.
type tree struct {
	word  string
	items []*tree
	line  int

	// These are set once its names are resolved.
	depth     int
	condition bool // by its form; a variable that is declared Bool is a number too
	chooses   bool // it has an ite in it
}

// head returns the word that a list starts with, or "".
func (t *tree) head() string {
	if len(t.items) == 0 {
		return ""
	}
	return t.items[0].word
}

var (
	connectives = []string{"and", "or", "not", "=>", "xor"}
	comparisons = []string{"<=", ">=", "<", ">", "=", "==", "!=", "distinct"}
)

// startsCondition reports whether a word is a truth value, or the operator of a condition.
func startsCondition(word string) bool {
	return word == "true" || word == "false" || slices.Contains(connectives, word) || slices.Contains(comparisons, word)
}

// unquoted returns a symbol without the bars that may quote it.
func unquoted(word string) string { return strings.Trim(word, "|") }

// isDefined reports whether the current token is the name of a definition.
func (p *parser) isDefined() bool {
	return p.definitions != nil && !p.writtenOut && p.kind == word && p.definitions[unquoted(string(p.text))] != nil
}

// meetsShorthand reports whether the current token starts one, and if so starts to unwind.
func (p *parser) meetsShorthand() bool {
	if p.writtenOut || p.kind != word {
		return false
	}
	known := p.is("let") || p.is("ite") || p.is("=>") || p.is("xor") || p.isDefined()
	if !known && !(p.equating && startsCondition(string(p.text))) {
		return false
	}
	p.resume = p.lexer
	p.stop(errShorthand)
	return true
}

// writeOut reads the condition at the lexer's mark again, and returns it without shorthands.
func (p *parser) writeOut() []byte {
	p.lexer = p.resume
	p.rewind()
	e := expander{parser: p, line: p.line}
	read := p.tree()
	if p.err != nil {
		return nil
	}
	e.condition(e.resolve(read, scope{visible: len(p.definitions)}, 0))
	return e.text
}

// tree reads a word, with any indices after it, or a list.
func (p *parser) tree() *tree {
	t := &tree{line: p.line}
	switch p.kind {
	case word:
		t.word = string(p.text)
		for p.next(); p.kind == '['; p.next() {
			t.word += "[" + strings.ReplaceAll(string(p.text), "\n", " ") + "]"
		}
	case '(':
		p.enter()
		if p.is("assert") {
			p.unclosed()
		}
		for p.more() {
			t.items = append(t.items, p.tree())
		}
		p.leave()
	case end:
		p.unclosed()
	default:
		p.fail("expected a word or an opening bracket, found %s", p.found())
	}
	return t
}

// defineFun reads the operands of (define-fun NAME ((PARAMETER TYPE) ...) TYPE BODY).
func (p *parser) defineFun() {
	flat, isFlat := p.flatVar()
	_, isTensor := p.names[string(p.text)]
	if isTensor || isFlat && p.flat[flat.Tensor].has(int(flat.Index)) || p.isDefined() {
		p.fail("%s is declared or defined already; give the function another name", p.found())
	}
	name := p.tree()
	parameters := p.tree()
	sort := p.tree()
	d := &definition{body: p.tree(), number: len(p.definitions)}
	if p.err != nil {
		return
	}
	wellFormed := isSymbol(name) && parameters.word == "" && sort.word != ""
	for _, pair := range parameters.items {
		wellFormed = wellFormed && isBinding(pair) && pair.items[1].word != ""
		d.parameters = append(d.parameters, unquoted(pair.head()))
	}
	if !wellFormed || hasRepeats(d.parameters) {
		p.failAt(name.line, "this define-fun is malformed; write it as (define-fun f ((a Real) (b Real)) Real (+ a b)), "+
			"with names that differ and are no operators")
		return
	}
	if len(d.parameters) == 0 { // so that all its uses share one tree
		e := expander{parser: p, line: name.line}
		d.body = e.resolve(d.body, scope{visible: d.number}, 0)
	}
	if p.definitions == nil {
		p.definitions = map[string]*definition{}
	}
	p.definitions[unquoted(name.word)] = d
}

// isSymbol reports whether t is a word that can be given a meaning.
func isSymbol(t *tree) bool {
	reserved := []string{"let", "ite", "abs", "*", "/", "is_int"}
	return t.word != "" && !startsNumber(t.word[0]) && !startsCondition(t.word) && !slices.Contains(reserved, t.word)
}

// isBinding reports whether t is a symbol and one thing more, in brackets.
func isBinding(t *tree) bool { return len(t.items) == 2 && isSymbol(t.items[0]) }

func hasRepeats(names []string) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names)
}
