package fileio

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// CheckOutput refuses a path that is one of the inputs, or that [WriteFile] could not write. Call it
// before the work whose result would be lost.
func CheckOutput(path string, inputs ...string) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		target = path
	}
	if old, err := os.Stat(path); err == nil {
		if old.IsDir() {
			return fmt.Errorf("%s is a folder; name a file", path)
		}
		for _, input := range inputs {
			if info, err := os.Stat(input); err == nil && old.Mode().IsRegular() && os.SameFile(old, info) {
				return fmt.Errorf("writing %s would destroy the input %s; name another file", path, input)
			}
		}
		if !old.Mode().IsRegular() || ownStream(old) != nil {
			return nil
		}
	} else if folder, failed := os.Stat(filepath.Dir(path)); failed != nil || !folder.IsDir() {
		return fmt.Errorf("the folder of %s does not exist; create it first", path)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s cannot be written: %w; name another file", path, errors.Unwrap(err))
	}
	d, err := newDraft(target)
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w; name a file in another folder", path, errors.Unwrap(err))
	}
	d.discard()
	return nil
}

// Same reports whether two paths lead to one file, or would once it is written.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil || errB == nil {
		return errA == nil && errB == nil && os.SameFile(infoA, infoB)
	}
	infoA, errA = os.Stat(filepath.Dir(a))
	infoB, errB = os.Stat(filepath.Dir(b))
	return errA == nil && errB == nil && os.SameFile(infoA, infoB) && filepath.Base(a) == filepath.Base(b)
}
