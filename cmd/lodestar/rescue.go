package main

import (
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/train"
)

// openCheckpoint opens --checkpoint, or else a file beside --out that lasts until the model is written.
// That is named after the command line, so the same command resumes and any other starts afresh.
func (f *trainingFlags) openCheckpoint(cmd *cobra.Command) (err error) {
	if f.checkpoint == "" {
		if info, err := os.Lstat(f.out); err == nil && !info.Mode().IsRegular() && filepath.Ext(f.out) == "" {
			// It is a stream, such as /dev/stdout.
			return nil
		}
		f.checkpoint, f.temporary = f.beside("%s.ckpt", commandHash()), true
	}
	if f.opts.Checkpoint, err = train.OpenCheckpoint(f.checkpoint); err == nil && f.opts.Checkpoint.Epochs() > 0 {
		cmd.PrintErrf("Resuming from %s, which holds %s.\n", f.checkpoint,
			words.Count(f.opts.Checkpoint.Epochs(), "epoch"))
	}
	return err
}

// commandHash is part of a file's name that only the same command line gives again.
func commandHash() string {
	hash := fnv.New32a()
	fmt.Fprintf(hash, "%q", os.Args[1:])
	return fmt.Sprintf("%08x", hash.Sum32())
}

// beside returns the path of --out with another ending.
func (f *trainingFlags) beside(format string, args ...any) string {
	return strings.TrimSuffix(f.out, filepath.Ext(f.out)) + "." + fmt.Sprintf(format, args...)
}

// conclude writes the model of a run that ended with the given error, and leaves a way to go on from one
// that was cut short. The model may be nil if there is an error.
func (f *trainingFlags) conclude(cmd *cobra.Command, net *network.Network, data *dataset.Set, err error) error {
	interrupted := err != nil && cmd.Context().Err() != nil
	if err != nil && !interrupted {
		return err
	}
	if interrupted {
		err = f.rescue(net, data)
	} else if err = writeModel(f.out, net, data); err == nil && f.temporary {
		os.Remove(f.checkpoint) // a short run has none
		return nil
	}
	if f.opts.Checkpoint == nil {
		return err
	}
	if unsaved := f.opts.Checkpoint.Save(); unsaved != nil || err == nil || f.opts.Checkpoint.Epochs() == 0 {
		return errors.Join(err, unsaved)
	}
	return fmt.Errorf("%w; repeat the command to resume from %s", err, f.checkpoint)
}

// rescue returns the error for an interruption. If the user asked for no checkpoint, it saves the model so
// far, under a new name since an old --out may be better.
func (f *trainingFlags) rescue(net *network.Network, data *dataset.Set) error {
	err := fmt.Errorf("interrupted, and %s was not written", f.out)
	if net == nil || !f.temporary {
		return err
	}
	for n := 1; ; n++ {
		path := f.beside("interrupted-%d.onnx", n)
		if _, missing := os.Lstat(path); missing == nil {
			continue
		}
		if unsaved := writeModel(path, net, data); unsaved != nil {
			return fmt.Errorf("%w: %w", err, unsaved)
		}
		return fmt.Errorf("%w; %s has the best weights so far", err, path)
	}
}
