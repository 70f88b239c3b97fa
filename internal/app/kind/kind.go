// Package kind tells what an existing file is from its contents, so that an output replaces only its own
// kind. That also spares files which no argument names, such as a model's external weights.
package kind

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// A Kind is a format that Lodestar writes.
type Kind struct {
	Name  string // with its article
	Is    func(contents []byte) bool
	Whole bool // Is needs all of the contents, and not only their start
}

// The kinds that need no more than this package to be told.
var (
	Result         = Kind{Name: "a result file", Is: isResult}
	Counterexample = Kind{Name: "a counterexample", Is: isCounterexample}
	Certificate    = Kind{Name: "a certificate", Is: JSON(`"lodestar-certificate"`)}
	Tree           = Kind{Name: "a search tree", Is: isTree}
	Stars          = Kind{Name: "a set of stars", Is: JSON(`"lodestar-stars"`)}
	Page           = Kind{Name: "a web page", Is: isPage}
	Model          = Kind{Name: "an ONNX model", Is: onnx.Recognize, Whole: true}
	Tensor         = Kind{Name: "an ONNX tensor", Is: onnx.RecognizeTensor, Whole: true}
)

// headSize is how much of a file is its start.
const headSize = 16 << 10

// Check refuses a path that holds something else than k. It accepts a new or blank file, and a stream.
func (k Kind) Check(path string) error {
	if info, err := os.Stat(path); err != nil || info.Size() == 0 || fileio.IsStream(path) {
		return nil
	}
	contents, err := k.read(path)
	if err != nil {
		return fmt.Errorf("cannot tell whether %s is %s: %w; name another file, or delete it", path, k.Name, err)
	}
	if blank := len(contents) <= 2 && len(bytes.Trim(contents, "\r\n")) == 0; !blank && !k.Is(contents) {
		return fmt.Errorf("%s is not %s, and was left as it is; name another file, or delete it", path, k.Name)
	}
	return nil
}

func (k Kind) read(path string) ([]byte, error) {
	ctx := fileio.Aside(context.Background())
	if k.Whole {
		return fileio.ReadFileContext(ctx, path)
	}
	f, err := fileio.OpenContext(ctx, path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	head, err := io.ReadAll(io.LimitReader(f, headSize))
	text, undecoded := fileio.DecodeText(head)
	return text, cmp.Or(err, undecoded)
}

// JSON returns a test for a JSON object that has a certain token near its start.
func JSON(token string) func([]byte) bool {
	return func(text []byte) bool {
		return bytes.HasPrefix(text, []byte("{")) && bytes.Contains(text, []byte(token))
	}
}

func firstLine(text []byte) string {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	return string(bytes.TrimSpace(line))
}

// isResult also knows the words of other verifiers, and of earlier years of VNN-COMP.
func isResult(text []byte) bool {
	words := []string{"sat", "unsat", "unknown", "timeout", "timed-out", "error", "holds", "violated"}
	return slices.Contains(words, strings.ToLower(firstLine(text)))
}

// isCounterexample knows "((X_0 0.5)" of VNN-LIB 1.0 and "A real [1,2]" of 2.0, alone or after a verdict.
func isCounterexample(text []byte) bool {
	line := firstLine(text)
	words := strings.Fields(line)
	return isResult(text) || strings.HasPrefix(line, "((") || len(words) > 2 && strings.HasPrefix(words[2], "[")
}

func isTree(contents []byte) bool { return bytes.HasPrefix(contents, []byte("LODETREE")) }

func isPage(text []byte) bool {
	line := strings.ToLower(firstLine(bytes.TrimSpace(text)))
	return strings.HasPrefix(line, "<!doctype html") || strings.HasPrefix(line, "<html")
}
