package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/base/progress"
)

// A statusLine keeps the state of a long command on a terminal's last line, below all that is printed.
// Until it is started, as in a pipe, it shows nothing.
type statusLine struct {
	mu        sync.Mutex
	terminal  io.Writer
	task      string // how far the whole has come
	step      step   // the last that was reported
	detail    string // what the solver has come to
	searching bool   // it is past its steps
	shown     int    // characters on the screen
	busy      bool   // other output has left a line unfinished
}

// A step is a long one of reading, lowering or bounding, and how far it has come.
type step struct {
	name        string
	done, total int
}

func (s step) String() string {
	if s.total == 0 {
		return s.name
	}
	return fmt.Sprintf("%s %d%%", s.name, int64(min(s.done, s.total))*100/int64(s.total))
}

// status is the process's one line, since it has one terminal.
var status statusLine

// start shows the line for a run that lasts, if standard error is a terminal, until stop is called.
func (s *statusLine) start(root *cobra.Command) (stop func()) {
	fd := int(os.Stderr.Fd())
	if !term.IsTerminal(fd) || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	s.terminal = os.Stderr
	root.SetContext(progress.Watched(context.Background(), s.note))
	root.SetOut(above{s, os.Stdout})
	root.SetErr(above{s, os.Stderr})
	go func(start time.Time) {
		for time.Sleep(400 * time.Millisecond); ; time.Sleep(100 * time.Millisecond) {
			width, _, _ := term.GetSize(fd)
			s.draw(time.Since(start), width)
		}
	}(time.Now())
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.erase()
		s.terminal = nil
	}
}

func (s *statusLine) draw(elapsed time.Duration, width int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.terminal == nil || s.busy {
		return
	}
	if width <= 1 {
		width = 80
	}
	text := fmt.Sprintf("%.1f s  %s", elapsed.Seconds(), cmp.Or(s.state(), "working; Ctrl-C stops"))
	// Spaces cover the old text, since not every console knows escape codes. A full line would wrap.
	text = fmt.Sprintf("%-*.*s", min(s.shown, width-1), width-1, text)
	fmt.Fprint(s.terminal, "\r", text)
	s.shown = utf8.RuneCountInString(text)
}

func (s *statusLine) state() string {
	doing := s.detail
	if s.step.name != "" && !s.searching {
		doing = s.step.String() + strings.TrimPrefix(s.detail, tightening)
	}
	return strings.TrimSpace(s.task + "  " + doing)
}

const tightening = "tightening bounds"

// note is a [progress.Watcher]. It never makes the work wait.
func (s *statusLine) note(name string, done, total int) {
	if s.mu.TryLock() {
		defer s.mu.Unlock()
		s.step = step{name, done, total}
	}
}

func (s *statusLine) erase() {
	if s.shown > 0 {
		fmt.Fprintf(s.terminal, "\r%*s\r", s.shown, "")
		s.shown = 0
	}
}

// above is a writer whose output pushes a status line down.
type above struct {
	line *statusLine
	w    io.Writer
}

func (a above) Write(data []byte) (int, error) {
	a.line.mu.Lock()
	defer a.line.mu.Unlock()
	a.line.erase()
	if len(data) > 0 {
		a.line.busy = data[len(data)-1] != '\n'
	}
	return a.w.Write(data)
}

// say sets what the line tells of the whole task, and forgets the last step's detail.
func (s *statusLine) say(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.terminal != nil {
		s.task, s.detail = fmt.Sprintf(format, args...), ""
		s.step, s.searching = step{}, false
	}
}

// count shows a bar for done of total things.
func (s *statusLine) count(things string, done, total int) {
	const width = 12
	full := width * min(done, total) / max(total, 1)
	s.say("[%-*s] %d of %d %s", width, strings.Repeat("=", full), done, total, things)
}

// solver returns the callback for Options.Progress, or nil if nothing is shown.
func (s *statusLine) solver() func(lodestar.Progress) {
	if s.terminal == nil {
		return nil
	}
	return func(p lodestar.Progress) {
		text := tightening
		if p.Searching {
			text = fmt.Sprintf("%.2f%% proved", math.Floor(1e4*p.Proved)/100)
		}
		if p.Searching && p.Trees == 0 {
			text = "checking stars"
		}
		if !math.IsInf(p.Margin, 0) {
			text += fmt.Sprintf(", bound %.4g", p.Margin)
		}
		if p.Nodes > 0 {
			text += fmt.Sprintf(", %d nodes, %.0f a second", p.Nodes, float64(p.Nodes)/p.Elapsed.Seconds())
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.detail, s.searching = text, p.Searching
	}
}
