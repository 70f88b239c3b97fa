package vnnlib

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/property"
	"golang.org/x/text/encoding/unicode"
)

const (
	declared = "(declare-const X_0 Real) (declare-const X_1 Real) (declare-const Y_0 Real)\n"
	tensors  = `(vnnlib-version <2.0>)
(declare-network a (declare-input P real [1,2]) (declare-hidden H Real [2, 3] "relu 1") (declare-output Q real []))
(declare-network b-2 (equal-to a) (declare-input R real [1,2] initialized) (declare-output S real []))
`
)

func mustRead(t testing.TB, text string) *property.Query {
	t.Helper()
	q, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return q
}

func written(t testing.TB, q *property.Query) string {
	t.Helper()
	var text strings.Builder
	if err := Write(&text, q); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestConditions(t *testing.T) {
	for condition, want := range map[string]string{
		"(<= X_0 +.5E0)":                               "(<= X_0 0.5)",
		"(<= 2 X_0)":                                   "(>= X_0 2.0)",
		"(> (- X_0) (- (- 1.)))":                       "(< X_0 -1.0)",
		"(<= (* 3 X_0) 1)":                             "(<= X_0 (/ 1 3))",
		"(<= (- 5 X_0 X_1) (/ Y_0 4))":                 "(>= (+ X_0 X_1 (* 0.25 Y_0)) 5.0)",
		"(<= (+ (* 2 (* X_0 3)) 2 X_0) (* 2 4 2))":     "(<= X_0 2.0)",
		"(>= (* (- X_1 1) 0.1) (- Y_0 (+ X_0 (- 2))))": "(<= Y_0 (+ X_0 (* 0.1 X_1) -2.1))",
		"(< (- X_0 X_0) 0)":                            "false",
		"(= X_0 1)":                                    "(>= X_0 1.0)) (assert (<= X_0 1.0)",
		"(< 0 X_0 X_1)":                                "(> X_0 0.0)) (assert (< X_0 X_1)",
		"(!= Y_0 0)":                                   "(or (and (< Y_0 0.0)) (and (> Y_0 0.0)) )",
		"(not (or (< Y_0 0) (not (<= X_0 X_1))))":      "(>= Y_0 0.0)) (assert (<= X_0 X_1)",
		"(not (<= 0 X_0 1))":                           "(or (and (< X_0 0.0)) (and (> X_0 1.0)) )",
		"(or (and (Y_0 < X_0)))":                       "(< Y_0 X_0)",
		"(not true)":                                   "false",
	} {
		_, got, _ := strings.Cut(written(t, mustRead(t, declared+"(assert "+condition+")")), "(assert ")
		got = strings.Join(strings.Fields(got), " ")
		if got != want+")" {
			t.Errorf("%s was read as %s, want %s)", condition, got, want)
		}
	}
}

func TestSpellingsOfOneFile(t *testing.T) {
	clean := declared + "; (assert (<= X_0 -5))\n(assert (<= X_0 0.5))\n(assert (>= Y_0 X_1))\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := written(t, mustRead(t, clean))
	for name, text := range map[string]string{
		"CRLF":         strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":           strings.ReplaceAll(clean, "\n", "\r"),
		"tabs":         strings.ReplaceAll(clean, " ", "\t"),
		"BOM":          "\ufeff" + clean,
		"UTF-16":       utf16,
		"comments":     "; größer ≤ \xe9 \"[\n" + clean + ";" + strings.Repeat("(", 100000),
		"long indents": strings.ReplaceAll(clean, " ", strings.Repeat(" ", 8191)),
		"numbers":      strings.ReplaceAll(clean, "0.5", "+0050.000000000000000000000000E-2"),
		"SMT-LIB": "(set-logic QF_LRA)" +
			strings.NewReplacer("const", "fun", "Real", "() Real").Replace(clean) + "(check-sat)",
	} {
		for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			if q, err := Read(r); err != nil || written(t, q) != want {
				t.Errorf("%s: another property, or the error %v", name, err)
			}
		}
	}
}

func TestTensors(t *testing.T) {
	q := mustRead(t, tensors+"(assert (and (<= P[0,1] R[0, 0]) (> H[1,0] 0.0) (< S (- Q 0.1))))")
	b, h := q.Networks[1], q.Tensors[1]
	if b.Name != "b-2" || b.EqualTo != "a" || h.Node != "relu 1" || h.Role != property.Hidden {
		t.Errorf("read as %+v", q.Declarations)
	}
	at := property.Point{{9, 1}, {0, 0, 0, 2, 0, 0}, {1e-7}, {1, -9}, {-0.5}}
	if !q.Holds(q.Root(), at) {
		t.Errorf("the query fails at %v", at)
	}
	var text bytes.Buffer
	WriteResult(&text, "sat", q, at)
	const want = "sat|P real [1,2]|9.0|1.0|H real [2,3]|0.0|0.0|0.0|2.0|0.0|0.0|Q real []|0.0000001|" +
		"R real [1,2]|1.0|-9.0|S real []|-0.5|"
	if got := strings.ReplaceAll(text.String(), "\n", "|"); got != want {
		t.Errorf("the result file is %s", got)
	}
}

func TestFlatResult(t *testing.T) {
	var text bytes.Buffer
	WriteResult(&text, "sat", mustRead(t, declared), property.Point{{0.25, float64(float32(0.1))}, {3}})
	if got := text.String(); got != "sat\n((X_0 0.25)\n (X_1 0.10000000149011612)\n (Y_0 3.0))\n" {
		t.Errorf("the result file is %q", got)
	}
}

var refusals = map[string]string{
	"; nothing":                                    "declares no variables",
	"X_0 <= 1":                                     "line 1: expected a command",
	"(declare-const input Real)":                   `cannot declare "input"`,
	"(declare-const X_99999999999 Real)":           "up to 67108864",
	"(declare-const X_0 String)":                   "the type Real, Int or Bool",
	"(declare-const X_1 Real)":                     "X_0 is not",
	"(vnnlib-version <3.0>)":                       "not supported",
	declared + "(assert (<= X_0 1)))":              "line 2: this bracket ) closes nothing",
	declared + "(assert (<= X_0 1)\n(assert true)": "line 2: unclosed bracket: the assert",
	declared + "(assert (or true\r\n(assert true)": "line 2: unclosed bracket: " +
		"the assert that starts on this line is still open on line 3",
	declared + "(assert (<= X_0 1\n(assert true)":                      "line 2: unclosed bracket",
	declared + "(assert true false)":                                   "expected a closing bracket",
	declared + "(assert (or))":                                         "no operands",
	declared + "(assert (<= X_2 1))":                                   `undeclared symbol "X_2"`,
	declared + "(assert (<= X_0 inf))":                                 `undeclared symbol "inf"`,
	declared + "(assert (<= X_0 1,5))":                                 `"1,5" is not a decimal number`,
	declared + "(assert (<= X_0 1e9999))":                              "limit of 1100",
	declared + "(assert (>=\nY_0))":                                    "line 2: >= has only one operand",
	declared + "(assert (!= X_0 X_1 Y_0))":                             "takes two operands",
	declared + "(assert (nor true false))":                             `"nor" is not a supported operator`,
	declared + "(assert (<= (sin X_0) 1))":                             `"sin" is not a supported operator`,
	declared + "(assert (<= (*" + strings.Repeat(" X_0", 65) + ") 1))": "degree above the limit of 64",
	declared + "(assert (<= (/ 1 X_0) 1))":                             "division by X_0",
	declared + "(assert (<= (/ X_0 0) 1))":                             "division by zero",
	declared + "(declare-network a)":                                   "use one of them",
	tensors + "(assert (<= P[0,2] 1))":                                 "line 4: P[0,2] is not an entry of P",
	tensors + "(assert (<= P 1))":                                      "one index for each dimension",
	tensors + "(assert (<= P[0 1] 1))":                                 "commas between them",
	tensors + "(assert (<= P[0,1 1))":                                  "not closed",
	tensors + "(assert (<= (/ 1 (* Q P[0,1])) 1))":                     "division by a product",
	tensors + "(declare-network P)":                                    "declared twice",
	tensors + "(declare-network c)":                                    "needs a declare-input",
	tensors + "(declare-network c (equal-to d))":                       "not a network declared before",
	tensors + "(declare-network c (equal-to b-2))":                     "refers to another itself",

	"(declare-network a (declare-input P real [65536,65536,65536,65536]))": "from 1 to 67108864 entries",
}

func TestRefusals(t *testing.T) {
	check := func(text, want string) {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s: error %v, want %q", text, err, want)
		}
	}
	for text, want := range refusals {
		check(text, want)
	}
	check(declared+"(assert "+strings.Repeat("(and ", 1e6), "limit of 10000")
	check(declared+"(assert (<= X_0 "+strings.Repeat("1", 1e6), "limit of 4096")
	check(declared+"(assert (<= X_0 (*"+strings.Repeat(" 7e900", 1e5), "limit of 16384 bits")
	check(declared+"(assert (<= 0 (* (+"+strings.Repeat(" X_0", 1e4)+")"+strings.Repeat(" 1", 1e4),
		"multiply the factors out")
}

// A file that breaks off between two commands must not pass for a shorter property.
func TestReadErrorsAreKept(t *testing.T) {
	broken := errors.New("broken")
	if _, err := Read(io.MultiReader(strings.NewReader(declared), iotest.ErrReader(broken))); !errors.Is(err, broken) {
		t.Errorf("error %v", err)
	}
}

func TestStandardFiles(t *testing.T) {
	paths, _ := filepath.Glob(fixture.Shared(t, "vnnlib2", "standard", "*.vnnlib"))
	if len(paths) == 0 {
		t.Fatal("no files")
	}
	for _, path := range paths {
		if q, err := ReadFile(path); err != nil || q.Flat {
			t.Errorf("%s was not read as VNN-LIB 2.0: %v", path, err)
		}
	}
}

// FuzzRead checks that whatever is read means the same once written and read again.
func FuzzRead(f *testing.F) {
	for text := range refusals {
		f.Add(text)
	}
	f.Add(declared + "(assert (or (and (<= -1 X_0 1e0) (= X_1 (/ Y_0 3))) (not (> (* 2 (- X_0 .5)) (+ X_1 1)))))")
	f.Add(tensors + "(assert (and (== P[0,1] R[0,0]) (H[1,0] != 0.0)))")
	f.Fuzz(func(t *testing.T, text string) {
		q, err := Read(strings.NewReader(text))
		if err != nil || !q.Flat {
			return
		}
		again, err := Read(strings.NewReader(written(t, q)))
		if err != nil && strings.Contains(err.Error(), "limit") {
			return // numbers are written in full
		} else if err != nil {
			t.Fatal(err)
		}
		at := property.Point{make([]float64, q.Tensors[0].Size()), make([]float64, q.Tensors[1].Size())}
		for trial := range 20 {
			for i := range at[trial%2] {
				at[trial%2][i] = float64((trial*7+i*3)%9-4) / 2
			}
			if q.Holds(q.Root(), at) != again.Holds(again.Root(), at) {
				t.Fatalf("the written property differs at %v", at)
			}
		}
	})
}
