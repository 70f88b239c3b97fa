package shard

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// Earlier returns the text of a results file that is to be resumed, or nil if the run starts afresh.
// It refuses an existing file that is neither to be resumed nor overwritten.
func Earlier(results string, resume, overwrite bool) ([]byte, error) {
	switch info, err := os.Stat(results); {
	case errors.Is(err, fs.ErrNotExist) || overwrite || fileio.IsStream(results):
		return nil, nil
	case err != nil || info.Size() == 0:
		return nil, err
	case !resume:
		return nil, fmt.Errorf("%s exists; continue it with --resume, replace it with --overwrite, or name another "+
			"with --results", results)
	}
	return fileio.ReadText(results)
}
