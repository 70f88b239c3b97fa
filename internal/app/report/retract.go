package report

import (
	"bytes"
	"os"

	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// maxPageSize is well above the size of any page.
const maxPageSize = 64 << 20

// Retract replaces an earlier run's page with one that says that there is no result. It leaves alone any
// file that is not a page of Lodestar's.
func Retract(path string) error {
	info, err := os.Stat(path)
	if err != nil || info.Size() > maxPageSize || fileio.IsStream(path) || kind.Page.Check(path) != nil {
		return nil
	}
	text, err := fileio.ReadText(path)
	if err != nil || !bytes.Contains(text, []byte(footer)) {
		return nil
	}
	h := heading{
		subject: "Lodestar", title: "No result", tone: "error",
		meaning: "The last run that was to write this page failed, was killed, or is still going. Its own " +
			"output says which.",
	}
	return fileio.Void(path, build(h, func(*page) {}))
}
