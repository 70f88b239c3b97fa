package fileio

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
)

// Lock claims the file at path until unlock is called or the process ends, and fails if another has it.
// The lock is on PATH.lock, since the file itself is replaced when it is written. A stream takes no lock,
// and nor does a file system that has none.
func Lock(path string) (unlock func(), err error) {
	if IsStream(path) {
		return func() {}, nil
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		target = path
	}
	for {
		lock := flock.New(target+".lock", flock.SetPermissions(0o666))
		switch locked, err := lock.TryLock(); {
		case errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK):
			return func() { release(lock) }, nil
		case err != nil:
			return nil, fmt.Errorf("%s cannot be locked: %w; name another file", path, err)
		case !locked:
			return nil, fmt.Errorf("another run is writing %s; wait for it to end, or name another file", path)
		}
		held, err := lock.Stat()
		if err != nil {
			return nil, errors.Join(err, lock.Unlock())
		}
		if named, err := os.Stat(lock.Path()); err == nil && os.SameFile(held, named) {
			return func() { release(lock) }, nil
		}
		lock.Unlock() // its last holder has just removed it
	}
}

// release removes the lock's file while it is still held or, where an open file cannot be removed, after.
// One with contents is somebody else's, and stays.
func release(lock *flock.Flock) {
	info, err := os.Stat(lock.Path())
	pending := err == nil && info.Size() == 0 && os.Remove(lock.Path()) != nil
	lock.Unlock()
	if pending {
		os.Remove(lock.Path())
	}
}
