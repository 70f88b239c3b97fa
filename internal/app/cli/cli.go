// Package cli holds the flags and the printing that lodestar and lodestar-cluster share.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// Version is that of both programs.
const Version = "0.2.0"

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
	ctx, stop := signal.NotifyContext(cmp.Or(root.Context(), context.Background()), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	ctx, _ = memory.Watch(ctx)
	var ending sync.Mutex // is never unlocked, so that only one error is told
	end := func(err error) {
		ending.Lock()
		tidy()
		if shortage, short := errors.AsType[memory.Shortage](context.Cause(ctx)); short && err == nil {
			fmt.Fprintln(os.Stderr, root.Name()+": stopped early:", shortage)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, root.Name()+":", words.WithFlags(explain(ctx, err)))
			os.Exit(statusOf(err))
		}
	}
	configure(root, end)
	defer memory.Catch(end)
	end(root.ExecuteContext(ctx))
}

// explain returns the error of a command, with why its context ended if it did.
func explain(ctx context.Context, err error) error {
	shortage, short := errors.AsType[memory.Shortage](context.Cause(ctx))
	switch {
	case ctx.Err() == nil, short && errors.Is(err, shortage):
		return err
	case short && errors.Is(err, ctx.Err()):
		return shortage
	case short:
		return errors.Join(shortage, err)
	case errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)):
		return errors.New("interrupted")
	}
	return err
}

func statusOf(err error) int {
	if _, ok := errors.AsType[Unexpected](err); ok {
		return statusUnexpected
	}
	return statusError
}

// Abandonable marks a command that has nothing to save when it is interrupted. It then ends at once, even in the
// middle of a step.
func Abandonable(cmd *cobra.Command) *cobra.Command {
	work := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return run.Within(cmd.Context(), func() error { return work(cmd, args) })
	}
	return cmd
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

// configure gives a program the manners that both share. abort ends it with an error.
func configure(root *cobra.Command, abort func(error)) {
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.Version = Version
	root.SetVersionTemplate(Version + "\n")
	root.SetFlagErrorFunc(pointToHelp)
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		holdThreads(cmd)
		holdMemory(cmd, abort)
		beginProvenance(cmd)
		if cmd.Name() == cobra.ShellCompRequestCmd { // only a shell's request pays for it
			completeValues(root)
		}
	}
	for _, cmd := range root.Commands() {
		cmd.Flags().SortFlags = false // a command's own come first
	}
	inSections(root)
}
