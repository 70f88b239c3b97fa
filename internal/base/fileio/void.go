package fileio

import "os"

// Void replaces a file whose contents must not survive with a notice. If that fails it empties the file, which
// needs no room on the disk, and no right to the folder.
func Void(path string, notice []byte) error {
	err := WriteFile(path, notice)
	if err != nil && os.Truncate(path, 0) == nil {
		return nil
	}
	return err
}
