package fileio

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
)

func gzipped(text string) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	w.Write([]byte(text))
	w.Close()
	return b.Bytes()
}

func saved(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReadFile(t *testing.T) {
	for _, text := range []string{"", "\x1f", "ab", strings.Repeat("lodestar ", 1e5)} {
		// The trailer of the last form gives the size of its second member only.
		for _, data := range [][]byte{[]byte(text), gzipped(text), append(gzipped(text), gzipped("")...)} {
			if got, err := ReadFile(saved(t, data)); err != nil || string(got) != text {
				t.Errorf("got %d bytes and %v, want %d bytes", len(got), err, len(text))
			}
		}
	}
}

func TestDamagedGzipIsRefused(t *testing.T) {
	data := gzipped(strings.Repeat("lodestar ", 100))
	damaged := [][]byte{bytes.Clone(data)}
	damaged[0][len(data)-6] ^= 1 // the checksum
	for n := 2; n < len(data); n++ {
		damaged = append(damaged, data[:n])
	}
	for _, d := range damaged {
		path := saved(t, d)
		if _, err := ReadFile(path); err == nil || !strings.Contains(err.Error(), path+": the gzip data is truncated") {
			t.Errorf("%d bytes give %v", len(d), err)
		}
	}
}

func TestExpansionIsLimited(t *testing.T) {
	text := strings.Repeat("0", 1000)
	for _, data := range [][]byte{[]byte(text), gzipped(text)} {
		for limit, want := range map[int64]error{1000: nil, 999: errTooLarge} {
			f, err := open(t.Context(), saved(t, data), limit)
			if err == nil {
				_, err = io.ReadAll(f)
				f.Close()
			}
			if !errors.Is(err, want) {
				t.Errorf("with a limit of %d got %v, want %v", limit, err, want)
			}
		}
	}
}

func TestWriteFileKeepsLinksAndPermissions(t *testing.T) {
	path := saved(t, []byte("old"))
	link := path + ".link"
	if err := errors.Join(os.Symlink(path, link), WriteFile(link, []byte("new"))); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(path)
	info, _ := os.Stat(path)
	entries, _ := os.ReadDir(filepath.Dir(path))
	if string(data) != "new" || info.Mode().Perm() != 0o600 || len(entries) != 2 {
		t.Errorf("got %q with mode %v among %v", data, info.Mode(), entries)
	}
}

func TestWriteFileNamesItsTarget(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing", "file")
	if err := WriteFile(path, nil); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}

// This is what /dev/stdout leads to when a shell appends the output to a log.
func TestOwnOutputIsNotReplaced(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	log.WriteString("earlier\n")
	stdout := os.Stdout
	os.Stdout = log
	err = WriteFile(log.Name(), []byte("result\n"))
	os.Stdout = stdout
	if got, _ := os.ReadFile(log.Name()); err != nil || string(got) != "earlier\nresult\n" {
		t.Errorf("the log holds %q (%v)", got, err)
	}
}

func TestANamedDraftLeavesOnlyItsTarget(t *testing.T) {
	for want, commit := range map[string]bool{"old": false, "new": true} {
		path := saved(t, []byte("old"))
		d, err := newNamedDraft(path)
		if err != nil {
			t.Fatal(err)
		}
		if _, err = d.WriteString("new"); err == nil && commit {
			err = d.commit()
		}
		d.discard()
		data, _ := os.ReadFile(path)
		if entries, _ := os.ReadDir(filepath.Dir(path)); err != nil || string(data) != want || len(entries) != 1 {
			t.Errorf("got %q and %v among %v, want %q", data, err, entries, want)
		}
	}
}

func TestCheckOutput(t *testing.T) {
	input := saved(t, nil)
	folder := filepath.Dir(input)
	for path, want := range map[string]string{
		input: "would destroy", folder: "is a folder", filepath.Join(folder, "no", "file"): "does not exist",
		filepath.Join(folder, strings.Repeat("n", 300)): "cannot be written",
	} {
		if err := CheckOutput(path, input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", path, err, want)
		}
	}
	err := errors.Join(CheckOutput(input+".new", input), CheckOutput(os.DevNull, input))
	if entries, _ := os.ReadDir(folder); err != nil || len(entries) != 1 {
		t.Errorf("good paths give %v, and leave %v", err, entries)
	}
}
