package main

import (
	"fmt"
	"os"

	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/property"
)

// checkNew refuses to replace a file of a kind that people write too, such as a property. The path may be empty.
func checkNew(path string) error {
	if path == "" {
		return nil
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		return fmt.Errorf("%s exists, and was left as it is; name a new file, or delete it", path)
	}
	return fileio.CheckOutput(path)
}

// saveProperty writes a query as VNN-LIB, if there is a path.
func saveProperty(path string, query func() (*property.Query, error)) error {
	if path == "" {
		return nil
	}
	q, err := query()
	if err != nil {
		return err
	}
	return vnnlib.WriteFile(path, q)
}
