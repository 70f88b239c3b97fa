package fileio

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteFile replaces the file at path with data, so that readers see all of the old contents or
// all of the new. It follows symbolic links and keeps the file's permissions. A device, a pipe
// or the process's own standard output or error is written directly.
func WriteFile(path string, data []byte) error {
	return Stream(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Stream is like [WriteFile], with the contents that write produces. If that fails, the old file stays.
func Stream(path string, write func(io.Writer) error) error {
	old, err := os.Stat(path)
	target := path
	if err == nil {
		if own := ownStream(old); own != nil { // to replace it would lose what else goes there
			return write(own)
		}
		if !old.Mode().IsRegular() {
			return writeDirectly(path, write)
		}
		if target, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	switch err := replace(target, write, old); err.(type) {
	case *fs.PathError, *os.LinkError: // it names the temporary file, which means nothing to the user
		return &fs.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}
	default:
		return err
	}
}

func writeDirectly(path string, write func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	return cmp.Or(write(f), f.Close())
}

// IsStream reports whether [WriteFile] would write to path directly, so that it cannot be read back.
func IsStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (!info.Mode().IsRegular() || ownStream(info) != nil)
}

// ownStream returns the process's standard output or error, if that is the given file.
func ownStream(file fs.FileInfo) *os.File {
	for _, own := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := own.Stat(); err == nil && os.SameFile(info, file) {
			return own
		}
	}
	return nil
}

func replace(path string, write func(io.Writer) error, old fs.FileInfo) error {
	d, err := newDraft(path)
	if err != nil {
		return err
	}
	defer d.discard()
	if old != nil {
		if err := d.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := write(d.File); err != nil {
		return err
	}
	return d.commit()
}
