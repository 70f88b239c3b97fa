package fileio

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// WriteFile replaces the file at path with data, so that readers see all of the old contents or
// all of the new. It follows symbolic links and keeps the file's permissions. A device or a pipe
// is written directly.
func WriteFile(path string, data []byte) error {
	old, err := os.Stat(path)
	target := path
	if err == nil {
		if !old.Mode().IsRegular() {
			return os.WriteFile(path, data, 0o666)
		}
		if target, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	if err := replace(target, data, old); err != nil {
		// The cause names the temporary file, which means nothing to the user.
		if cause := errors.Unwrap(err); cause != nil {
			err = cause
		}
		return &fs.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}

func replace(path string, data []byte, old fs.FileInfo) error {
	temp := filepath.Join(filepath.Dir(path), fmt.Sprintf(".lodestar-%x.tmp", rand.Uint64()))
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if old != nil {
		err = f.Chmod(old.Mode().Perm())
	}
	if err == nil {
		_, err = f.Write(data)
	}
	if closed := f.Close(); err == nil {
		err = closed
	}
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		os.Remove(temp)
	}
	return err
}
