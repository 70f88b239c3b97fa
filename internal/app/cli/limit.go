package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

// An OutputLimit is the flag --max-size, for a command whose output can grow exponentially.
type OutputLimit struct {
	bytes   size
	spelled string
}

// Register adds the flag, with its default.
func (l *OutputLimit) Register(cmd *cobra.Command) {
	*l = OutputLimit{1 << 30, "1G"}
	cmd.Flags().Var(l, "max-size", "fail rather than write more than this, such as 512M or 8G")
}

// Type implements [pflag.Value].
func (l *OutputLimit) Type() string { return l.bytes.Type() }

// String implements [pflag.Value].
func (l *OutputLimit) String() string { return l.spelled }

// Set implements [pflag.Value].
func (l *OutputLimit) Set(text string) error {
	l.spelled = text
	return l.bytes.parse(text, 1, "1")
}

// Writer returns w, but for the write that would pass the limit: that one fails, and tells of the remedy.
func (l *OutputLimit) Writer(w io.Writer, remedy string) io.Writer {
	return &limitedWriter{
		w, int64(l.bytes), fmt.Errorf("the output would pass --max-size %s; raise that, %s", l, remedy),
	}
}

type limitedWriter struct {
	w    io.Writer
	left int64
	err  error
}

func (w *limitedWriter) Write(p []byte) (int, error) {
	w.left -= int64(len(p))
	if w.left < 0 {
		return 0, w.err
	}
	return w.w.Write(p)
}
