// Package cli holds the flags and the printing that lodestar and lodestar-cluster share.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// Version is that of both programs.
const Version = "0.1.0"

// Exit statuses besides 0. The Go runtime keeps 2 for a crash.
const (
	statusError      = 1
	statusUnexpected = 3
)

// An Unexpected error tells of a result other than the one asked for, which has an exit status of its own.
type Unexpected struct{ Err error }

// Error implements the error interface.
func (u Unexpected) Error() string { return u.Err.Error() }

// Main runs a program, and exits if it fails. It calls tidy before it prints the error.
func Main(root *cobra.Command, tidy func()) {
	collectLate()
	// The first Ctrl-C cancels the command's context, and a second one ends the process.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	configure(root)
	err := root.ExecuteContext(ctx)
	tidy()
	if err == nil {
		return
	}
	if ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) {
		err = errors.New("interrupted")
	}
	fmt.Fprintln(os.Stderr, root.Name()+":", words.WithFlags(err))
	if _, ok := errors.AsType[Unexpected](err); ok {
		os.Exit(statusUnexpected)
	}
	os.Exit(statusError)
}

// A misuse is an error in the command line.
type misuse struct{ error }

// pointToHelp ends an error with where to find help, unless it says that already.
func pointToHelp(cmd *cobra.Command, err error) error {
	if _, done := err.(misuse); done {
		return err
	}
	return misuse{fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())}
}

// configure gives a program the manners that both share.
func configure(root *cobra.Command) {
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.Version = Version
	root.SetVersionTemplate(Version + "\n")
	root.SetFlagErrorFunc(pointToHelp)
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		applyLimits(cmd)
		beginProvenance(cmd)
		if cmd.Name() == cobra.ShellCompRequestCmd { // only a shell's request pays for it
			completeValues(root)
		}
	}
	for _, cmd := range root.Commands() {
		cmd.Flags().SortFlags = false // a command's own come first
	}
}
