package fileio

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// A Source is a file that was read.
type Source struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"` // of its bytes as stored, as sha256sum gives it
}

// watch is what the process has read since [Watch].
var watch struct {
	on      atomic.Bool
	mu      sync.Mutex
	sources map[Source]bool
	stamps  map[string]Stamp // of each path when it was last hashed
}

// Watch has the process hash, from now on, each file that it reads to its end. The bytes are hashed as they pass, so
// the hash is of what was used, even from a pipe.
func Watch() {
	watch.mu.Lock()
	defer watch.mu.Unlock()
	watch.sources, watch.stamps = map[Source]bool{}, map[string]Stamp{}
	watch.on.Store(true)
}

// Sources returns the files that were read since [Watch], by path. One that changed between two readings comes twice.
func Sources() []Source {
	watch.mu.Lock()
	defer watch.mu.Unlock()
	sources := slices.AppendSeq([]Source{}, maps.Keys(watch.sources))
	slices.SortFunc(sources, func(a, b Source) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.SHA256, b.SHA256))
	})
	return sources
}

type asideKey struct{}

// Aside returns a context under which files do not join the [Sources], since no result rests on them.
func Aside(ctx context.Context) context.Context { return context.WithValue(ctx, asideKey{}, true) }

// Note adds to the [Sources] a file that is read by other means than this package's.
func Note(path string) {
	if stamp, due := needsHash(path); due && stamp.IsFile() {
		if sum, err := sumOf(path); err == nil {
			noteSource(stamp, sum)
		}
	}
}

// needsHash reports whether the process is watched, and has not hashed the file as it is now.
func needsHash(path string) (Stamp, bool) {
	if !watch.on.Load() {
		return Stamp{}, false
	}
	watch.mu.Lock()
	known := watch.stamps[path]
	watch.mu.Unlock()
	return StampOf(path), !known.Current()
}

func noteSource(s Stamp, sum string) {
	if !watch.on.Load() {
		return
	}
	watch.mu.Lock()
	defer watch.mu.Unlock()
	watch.sources[Source{s.path, sum}] = true
	watch.stamps[s.path] = s
}

// watched returns a reader of the file at path that hashes what r gives, if that is wanted.
func watched(ctx context.Context, path string, r io.Reader) io.Reader {
	if stamp, due := needsHash(path); due && ctx.Value(asideKey{}) == nil {
		return &hashingReader{r, stamp, sha256.New()}
	}
	return r
}

type hashingReader struct {
	r     io.Reader
	stamp Stamp
	hash  hash.Hash
}

func (h *hashingReader) Read(p []byte) (int, error) {
	n, err := h.r.Read(p)
	h.hash.Write(p[:n])
	if err == io.EOF {
		noteSource(h.stamp, hex.EncodeToString(h.hash.Sum(nil)))
	}
	return n, err
}
