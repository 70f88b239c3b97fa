package shard

import (
	"fmt"

	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// A Source is a file that a run read.
type Source struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"` // of its bytes as stored
}

// changedSum stands for the hash of a file that changed before it was hashed. No contents have it.
const changedSum = "changed"

// SourcesOf hashes the files among some stamps, and leaves out folders and pipes.
func SourcesOf(stamps []fileio.Stamp) (sources []Source) {
	var hasher fileio.Hasher
	for _, stamp := range stamps {
		if !stamp.IsFile() {
			continue
		}
		sum, err := hasher.Sum(stamp)
		if err != nil {
			sum = changedSum
		}
		sources = append(sources, Source{stamp.Path(), sum})
	}
	return sources
}

// CheckSources refuses shards whose sources have other contents now, as far as this machine has them.
func (u *Union) CheckSources() error {
	var hasher fileio.Hasher
	for _, s := range u.shares {
		for _, source := range s.Sources {
			sum, err := hasher.Sum(fileio.StampOf(source.Path))
			if err == nil && sum != source.SHA256 {
				return fmt.Errorf("shard %d of %d has results for other contents than those of %s; "+
					"put that file back, or run the shards again with --overwrite", s.Index, s.Count, source.Path)
			}
		}
	}
	return nil
}
