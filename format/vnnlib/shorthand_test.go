package vnnlib

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/lodestar-verifier/lodestar/property"
)

const (
	flatXY   = "(declare-const X_0 Real)(declare-const X_1 Real)(declare-const Y_0 Real)\n"
	tensorXY = "(vnnlib-version <2.0>)(declare-network f (declare-input X float32 [2]) (declare-output Y float32 [1]))\n"
)

func choose(test bool, then, otherwise float64) float64 {
	if test {
		return then
	}
	return otherwise
}

// meanings has commands about a = X_0, b = X_1 and y = Y_0, and where they hold.
var meanings = map[string]func(a, b, y float64) bool{
	"(assert (=> (> X_0 0) (<= X_1 -1)))":                func(a, b, _ float64) bool { return a <= 0 || b <= -1 },
	"(assert (not (=> (> X_0 0) (> X_1 0) (> Y_0 0))))":  func(a, b, y float64) bool { return a > 0 && b > 0 && y <= 0 },
	"(assert (xor (> X_0 0) (> X_1 0) (> Y_0 0)))":       func(a, b, y float64) bool { return a > 0 != (b > 0) != (y > 0) },
	"(assert (= (> X_0 0) (> X_1 0) true))":              func(a, b, _ float64) bool { return a > 0 && b > 0 },
	"(assert (distinct (> X_0 0) (X_1 > 0)))":            func(a, b, _ float64) bool { return a > 0 != (b > 0) },
	"(assert (ite (> X_0 0) (> Y_0 1) (< Y_0 X_1)))":     func(a, b, y float64) bool { return a > 0 && y > 1 || a <= 0 && y < b },
	"(assert (<= (abs (- X_0 (abs X_1))) (abs -1) Y_0))": func(a, b, y float64) bool { return math.Abs(a-math.Abs(b)) <= 1 && y >= 1 },
	"(assert (<= (ite (< X_0 0) (- X_0) X_0) Y_0))":      func(a, _, y float64) bool { return math.Abs(a) <= y },
	"(assert (<= (ite (< X_0 0) X_0 (- X_0)) Y_0))":      func(a, _, y float64) bool { return -math.Abs(a) <= y },
	"(assert (and (< Y_0 2) (not (<= -1 Y_0 (* X_0 (ite (> (ite (< X_1 0) X_0 1) 0) X_1 2))))))": func(a, b, y float64) bool {
		return y < 2 && !(-1 <= y && y <= a*choose(choose(b < 0, a, 1) > 0, b, 2))
	},
	"(assert (let ((e X_1) (d X_0)) (let ((d e) (e d)) (< (+ e (let ((d (* 2 d))) d)) d))))": func(a, b, _ float64) bool {
		return a+2*b < b
	},
	"(define-fun |a b| () Real (+ X_0 X_1)) (define-fun big ((v Real)) Bool (> v |a b|))" +
		"(define-fun both () Bool (and (big Y_0) (big 1))) (assert both) (assert (let ((big 0)) (>= |a b| big)))": func(a, b, y float64) bool {
		return y > a+b && 1 > a+b && a+b >= 0
	},
}

func TestShorthandsMeanWhatSMTLIBSays(t *testing.T) {
	indexed := strings.NewReplacer("X_0", "X[0]", "X_1", "X[1]", "Y_0", "Y[0]")
	for commands, want := range meanings {
		flat, err := Read(iotest.OneByteReader(strings.NewReader(flatXY + commands)))
		if err != nil {
			t.Fatalf("%s: %v", commands, err)
		}
		var saved bytes.Buffer
		if err := Write(&saved, flat); err != nil {
			t.Fatal(err)
		}
		again, err := Read(&saved)
		if err != nil {
			t.Fatalf("%s, once saved: %v", commands, err)
		}
		typed, err := Read(strings.NewReader(tensorXY + indexed.Replace(commands)))
		if err != nil {
			t.Fatalf("%s, in float32: %v", commands, err)
		}
		for k := range 125 {
			a, b, y := float64(k%5-2), float64(k/5%5-2), float64(k/25-2)
			for reading, q := range []*property.Query{flat, again, typed, typed.InFloat32()} {
				if q.Holds(q.Root(), property.Point{{a, b}, {y}}) != want(a, b, y) {
					t.Fatalf("%s: reading %d is wrong at %v, %v, %v", commands, reading, a, b, y)
				}
			}
		}
	}
}

func TestShorthandAtTheEndOfALongSum(t *testing.T) {
	text := flatXY + "(assert (<= (+ " + strings.Repeat("X_0 ; note\n", 20000) + "(ite (< X_1 0) 1 2)) 1))\n"
	q, err := Read(strings.NewReader(text))
	if err != nil || !q.Holds(q.Root(), property.Point{{0, -1}, {0}}) || q.Holds(q.Root(), property.Point{{1e-4, -1}, {0}}) {
		t.Errorf("it is misread: %v", err)
	}
	if _, err := Read(strings.NewReader(text + "(assert X_7)")); err == nil || !strings.HasPrefix(err.Error(), "line 20003:") {
		t.Errorf("a later error is %v", err)
	}
}

func TestBadShorthandsAreRefused(t *testing.T) {
	doubling, calls := "(define-fun f0 () Real X_0)", "(define-fun g0 ((v Real)) Real v)"
	for i := range 60 {
		doubling += fmt.Sprintf("(define-fun f%d () Real (+ f%d f%[2]d))", i+1, i)
		calls += fmt.Sprintf("(define-fun g%d ((v Real)) Real (g%d (g%[2]d v)))", i+1, i)
	}
	for commands, want := range map[string]string{
		doubling + "(assert (< f60 0))":                                        "pass the limit of 16 MiB",
		calls + "(assert (< (g60 1) 0))":                                       "pass the limit of 16 MiB",
		"(assert (< (+ " + strings.Repeat("(ite (< X_0 1) 1 2)", 60) + ") 0))": "pass the limit of 16 MiB",
		"(assert " + strings.Repeat("(let ((a 1)) ", 20000):                    "nest deeper",
		"(define-fun f ((v Real)) Real (f v)) (assert (< (f 1) 0))":            "without recursion",
		"(define-fun f ((v Real)) Real v) (assert (< (f 1 2) 0))":              `"f" takes 1 argument, but is given 2`,
		"(define-fun f () Real 1) (define-fun f () Real 2)":                    "defined already",
		"(define-fun X_0 () Real 1)":                                           "declared or defined already",
		"(define-fun f (v) Real v)":                                            "define-fun is malformed",
		"(assert (let ((a 1) (a 2)) (< a 0)))":                                 "let is malformed",
		"(assert (let (a 1) (< a 0)))":                                         "let is malformed",
		"(assert (and (let ((a 1)) (< a 0))\n(< a 0)))":                        `line 3: undeclared symbol "a"`,
		"(assert (ite true false))":                                            "two alternatives",
		"(assert (=> true))":                                                   "too few operands",
		"(assert (xor X_0 true))":                                              "expected a condition",
		"(assert (< (abs X_0 X_1) 1))":                                         "abs takes one operand",
		"(assert (=> (< X_0 0) (< X_1 0))\n(assert true)":                      "unclosed bracket",
		"(assert (=> (< X_0 0) (is_int X_1)))":                                 "an assert of its own",
	} {
		if _, err := Read(strings.NewReader(flatXY + commands)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %s", commands, err, want)
		}
	}
}
