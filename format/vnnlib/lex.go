package vnnlib

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Limits on what Read accepts. The largest property in the VNN-COMP benchmarks has 101 MB.
const (
	maxBytes      = 1 << 30
	maxToken      = 4096
	maxDepth      = 10000
	maxNumberBits = 1 << 14
	maxScaling    = 16 // multiplications of a term by a number, for each byte of text
)

// A kind of token is its first byte, or one of these.
const (
	word = 'w'
	end  = 0
)

// A lexer holds the current token of a stream. After the first error every token is the end, so
// that the parser's loops stop without a check at each step.
type lexer struct {
	kind byte   // word, end, or one of ( ) [ "
	text []byte // a word, or what brackets or quotes enclose; valid until the next token
	line int
	err  error

	source io.Reader // nil once it is used up
	buf    []byte
	pos    int
	total  int // bytes read

	// While marked, buf keeps the text from the token at mark, which is on markedLine.
	marked           bool
	mark, markedLine int
}

// setMark lets rewind come back to the current token, which is a word or a bracket.
func (l *lexer) setMark() {
	l.marked, l.markedLine = true, l.line
	l.mark = l.pos - 1
	if l.kind == word {
		l.mark = l.pos - len(l.text)
	}
}

func (l *lexer) rewind() {
	l.pos, l.line = l.mark, l.markedLine
	l.marked = false
	l.next()
}

func newLexer(r io.Reader) lexer { return lexer{source: r, buf: make([]byte, 0, 32<<10), line: 1} }

// failAt records the first error.
func (l *lexer) failAt(line int, format string, args ...any) {
	l.stop(fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...)))
}

func (l *lexer) fail(format string, args ...any) { l.failAt(l.line, format, args...) }

func (l *lexer) stop(err error) {
	if l.err == nil {
		l.err = err
	}
	l.kind, l.text = end, nil
	l.source = nil
	l.buf, l.pos = nil, 0
	l.marked = false
}

// fill reads until more than maxToken bytes lie ahead, or all of the text.
func (l *lexer) fill() {
	done := l.pos
	if l.marked {
		done, l.mark = l.mark, 0
	}
	if done > 0 {
		l.buf = l.buf[:copy(l.buf, l.buf[done:])]
		l.pos -= done
	}
	l.buf = slices.Grow(l.buf, 2*maxToken+1)
	for l.source != nil && len(l.buf)-l.pos <= 2*maxToken {
		n, err := l.source.Read(l.buf[len(l.buf):cap(l.buf)])
		l.buf = l.buf[:len(l.buf)+n]
		l.total += n
		switch {
		case l.total > maxBytes:
			l.fail("the property is longer than the limit of 1 GiB; split it into several")
		case err == io.EOF:
			l.source = nil
		case err != nil:
			l.stop(err)
		}
	}
}

// endsWord marks the bytes that cannot be part of a word.
var endsWord = [256]bool{' ': true, '\t': true, '\n': true, '\r': true, '\f': true, '\v': true,
	'(': true, ')': true, '[': true, '"': true, ';': true}

// next moves to the next token.
func (l *lexer) next() {
	for {
		if len(l.buf)-l.pos <= maxToken {
			if l.source != nil {
				l.fill()
			}
			if l.pos == len(l.buf) {
				l.kind, l.text = end, nil
				return
			}
		}
		rest := l.buf[l.pos:]
		c := rest[0]
		if c == '|' {
			l.quoted()
			return
		}
		if !endsWord[c] {
			n := 1
			for n < len(rest) && !endsWord[rest[n]] {
				n++
			}
			if n >= maxToken {
				l.fail("a word is longer than the limit of %d bytes; is this a VNN-LIB file?", maxToken)
				return
			}
			l.kind, l.text = word, rest[:n]
			l.pos += n
			return
		}
		l.pos++
		switch c {
		case '(', ')':
			l.kind = c
			return
		case '\n':
			l.line++
		case '\r':
			if len(rest) == 1 || rest[1] != '\n' {
				l.line++
			}
		case ';':
			l.skipComment()
		case '[':
			l.enclosed(c, ']')
			return
		case '"':
			l.enclosed(c, '"')
			return
		}
	}
}

func (l *lexer) skipComment() {
	for {
		for i, c := range l.buf[l.pos:] {
			if c == '\n' || c == '\r' {
				l.pos += i
				return
			}
		}
		l.pos = len(l.buf)
		if l.source == nil {
			return
		}
		l.fill()
	}
}

func (l *lexer) enclosed(open, shut byte) {
	rest := l.buf[l.pos:min(len(l.buf), l.pos+maxToken)]
	n := bytes.IndexByte(rest, shut)
	if open == '"' {
		n = closingQuote(rest)
	}
	if n < 0 {
		l.fail("this %c is not closed; add the missing %c", open, shut)
		return
	}
	l.kind, l.text = open, rest[:n]
	l.pos += n + 1
	l.line += bytes.Count(l.text, []byte{'\n'})
}

// quoted reads a symbol between bars as a word, with its bars.
func (l *lexer) quoted() {
	start := l.pos
	l.pos++
	l.enclosed('|', '|')
	if l.err == nil {
		l.kind, l.text = word, l.buf[start:l.pos]
	}
}

// closingQuote returns the position of the first quote that no backslash escapes, or -1.
func closingQuote(text []byte) int {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i
		case '\\':
			i++
		}
	}
	return -1
}

// unescape returns what the text between a string's quotes stands for.
func unescape(text string) string {
	return strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n", `\t`, "\t").Replace(text)
}

// shorten ends the current word after n bytes. The rest of it is the next token.
func (l *lexer) shorten(n int) {
	l.pos -= len(l.text) - n
	l.text = l.text[:n]
}

// is reports whether the current token is the given word.
func (l *lexer) is(s string) bool { return l.kind == word && string(l.text) == s }

// found describes the current token for a message.
func (l *lexer) found() string {
	switch l.kind {
	case end:
		return "the end of the file"
	case word:
		return fmt.Sprintf("%.60q", l.text)
	case '[':
		return fmt.Sprintf("%.60q", "["+string(l.text)+"]")
	case '"':
		return fmt.Sprintf("the string %.60q", l.text)
	}
	return "the bracket " + string(l.kind)
}

// take consumes a token of the given kind, which what describes, and returns its text.
func (l *lexer) take(kind byte, what string) string {
	if l.kind != kind {
		l.fail("expected %s, found %s", what, l.found())
	}
	text := string(l.text)
	l.next()
	return text
}
