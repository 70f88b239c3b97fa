package run

import (
	"fmt"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// ReadTree reads a search tree from a plain or gzipped file.
func ReadTree(path string) (*lodestar.Tree, error) {
	data, err := fileio.ReadFile(path)
	if err != nil {
		return nil, err
	}
	tree := new(lodestar.Tree)
	if err := tree.UnmarshalBinary(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return tree, nil
}

// WriteTree replaces path with the search tree. If the run ended before it had one, the file stays as it is.
func (o *Outcome) WriteTree(path string) error {
	if o.Tree == nil {
		return fmt.Errorf("%s was not written: the run ended before the search could report; allow more time", path)
	}
	data, err := o.Tree.MarshalBinary()
	if err != nil {
		return err
	}
	return fileio.WriteFile(path, data)
}
