// Package cli holds the flags and the printing that lodestar and lodestar-cluster share.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
)

// Exit statuses besides 0. The Go runtime keeps 2 for a crash.
const (
	statusError      = 1
	statusUnexpected = 3
)

// An Unexpected error tells of a verdict other than --expect's, which has an exit status of its own.
type Unexpected struct{ Err error }

// Error implements the error interface.
func (u Unexpected) Error() string { return u.Err.Error() }

// Main runs a program, and exits if it fails. It calls tidy before it prints the error.
func Main(root *cobra.Command, tidy func()) {
	collectLate()
	// The first Ctrl-C cancels the command's context, and a second one ends the process.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	err := root.ExecuteContext(ctx)
	if tidy(); err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, root.Name()+":", err)
	if _, ok := errors.AsType[Unexpected](err); ok {
		os.Exit(statusUnexpected)
	}
	os.Exit(statusError)
}

// Arguments accepts from least to most arguments, and otherwise shows the command's usage line.
func Arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s; see %s --help", cmd.UseLine(), cmd.CommandPath())
		}
		return nil
	}
}

// AddLimitFlags registers --threads and --memory.
func AddLimitFlags(cmd *cobra.Command, o *lodestar.Options) {
	o.Memory = lodestar.DefaultMemory
	cmd.Flags().IntVar(&o.Threads, "threads", 0, "cores to use (default: all)")
	cmd.Flags().Var((*size)(&o.Memory), "memory", "memory to stay within, such as 512M or 8G")
}

// CheckThreads refuses a value of --threads that is out of range.
func CheckThreads(threads int) error {
	if threads < 0 || threads > 4096 {
		return errors.New("--threads must be from 1 to 4096, or 0 for all cores")
	}
	return nil
}

// ApplyLimits checks those flags, and holds the process to them.
func ApplyLimits(o lodestar.Options) error {
	if err := CheckThreads(o.Threads); err != nil {
		return err
	}
	if 0 < o.Threads && o.Threads < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(o.Threads)
	}
	debug.SetMemoryLimit(o.Memory)
	return nil
}

// AddArithmeticFlag registers --arithmetic.
func AddArithmeticFlag(cmd *cobra.Command, o *lodestar.Options) {
	cmd.Flags().StringVar((*string)(&o.Arithmetic), "arithmetic", "", "what unsat covers: real, or float32 execution as well (default: real, unless the query declares float32)")
}
