package fileio

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// openUnnamed creates a file that [link] can name later, within the folder's file system.
func openUnnamed(folder string) (*os.File, error) {
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		return nil, err
	}
	return os.OpenFile(folder, os.O_WRONLY|unix.O_TMPFILE, 0o666)
}

func link(f *os.File, name string) error {
	open := fmt.Sprint("/proc/self/fd/", f.Fd())
	if err := unix.Linkat(unix.AT_FDCWD, open, unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW); err != nil {
		return &os.PathError{Op: "link", Path: name, Err: err}
	}
	return nil
}
