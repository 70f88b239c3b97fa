package fileio

import (
	"io"
	"os"
	"path/filepath"
	"testing"
)

// What the folder holds in the middle of a write is what a kill would leave.
func TestAnUnfinishedWriteLeavesNothing(t *testing.T) {
	path := saved(t, []byte("old"))
	if f, err := openUnnamed(filepath.Dir(path)); err != nil {
		t.Skip("this file system has no unnamed files")
	} else {
		f.Close()
	}
	err := Stream(path, func(w io.Writer) error {
		_, err := w.Write([]byte("new"))
		if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
			t.Errorf("the folder has %v", entries)
		}
		return err
	})
	if data, _ := os.ReadFile(path); err != nil || string(data) != "new" {
		t.Errorf("got %q, %v", data, err)
	}
}
