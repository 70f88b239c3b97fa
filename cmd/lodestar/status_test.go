package main

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
)

// onScreen returns what a terminal shows after some output.
func onScreen(output string) string {
	var lines []string
	for line := range strings.SplitSeq(output, "\n") {
		shown := ""
		for part := range strings.SplitSeq(line, "\r") {
			shown = part + shown[min(len(part), len(shown)):]
		}
		lines = append(lines, strings.TrimRight(shown, " "))
	}
	return strings.Join(lines, "\n")
}

func TestStatusLineStaysBelowTheOutput(t *testing.T) {
	var terminal strings.Builder
	s := &statusLine{terminal: &terminal}
	check := func(width int, want string) {
		t.Helper()
		if s.draw(2*time.Second, width); onScreen(terminal.String()) != want {
			t.Errorf("the screen is %q, want %q", onScreen(terminal.String()), want)
		}
	}
	s.solver()(lodestar.Progress{Elapsed: 2 * time.Second, Nodes: 900, Proved: 0.999999, Margin: -0.25, Trees: 1, Searching: true})
	check(80, "2.0 s  99.99% proved, bound -0.25, 900 nodes, 450 a second")
	fmt.Fprint(above{s, &terminal}, "un")
	check(80, "un")
	fmt.Fprintln(above{s, &terminal}, "sat")
	s.count("instances", 1, 4)
	check(29, "unsat\n2.0 s  [===         ] 1 of 4")
	if new(statusLine).solver() != nil {
		t.Error("a pipe gets progress")
	}
}

func TestStatusShowsTheStepUntilTheSearchBegins(t *testing.T) {
	s := statusLine{terminal: io.Discard}
	s.note("bounding layers", 3, 12)
	s.solver()(lodestar.Progress{Margin: -2})
	if got := s.state(); got != "bounding layers 25%, bound -2" {
		t.Errorf("at the root the line says %q", got)
	}
	s.solver()(lodestar.Progress{Margin: -1, Searching: true, Trees: 1, Proved: 0.5})
	if got := s.state(); got != "50.00% proved, bound -1" {
		t.Errorf("in the search the line says %q", got)
	}
}
