package serve

import (
	"bytes"
	"fmt"
	"io"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/format/torch"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// checkOutput refuses, before the work, a file that cannot be written or that holds something of another kind.
func checkOutput(path string, k kind.Kind) error {
	if path == "" {
		return nil
	}
	if err := fileio.CheckOutput(path); err != nil {
		return err
	}
	return k.Check(path)
}

var propertyKind = kind.Kind{Name: "a VNN-LIB file", Whole: true, Is: func(text []byte) bool {
	_, err := vnnlib.Read(bytes.NewReader(text))
	return err == nil
}}

type saveQueryArgs struct {
	Question question
	Path     string
}

func saveQuery(c *call, a *saveQueryArgs) (object, error) {
	j, err := a.Question.job(c)
	if err != nil {
		return nil, err
	}
	if err := checkOutput(a.Path, propertyKind); err != nil {
		return nil, err
	}
	return nil, fileio.Stream(a.Path, func(w io.Writer) error { return vnnlib.Write(w, j.Loaded.Query) })
}

type readArgs struct{ Path string }

// readFile returns what a plain or gzipped file holds, for a question that must not change when the file does.
func readFile(c *call, a *readArgs) (object, error) {
	data, err := fileio.ReadFileContext(c.ctx, a.Path)
	return object{"data": c.attachBytes(data)}, err
}

func readFeatures(_ *call, a *readArgs) (object, error) {
	table, err := dataset.ReadFeatures(a.Path)
	return object{"features": table}, err
}

var outputKinds = map[string]kind.Kind{"page": kind.Page, "model": modelKind}

var modelKind = kind.Kind{Name: "a model", Whole: true, Is: func(data []byte) bool {
	return onnx.Recognize(data) || torch.Recognize(data)
}}

type writeArgs struct {
	Path, Kind string
	Data       part
}

// writeFile replaces a file atomically, and only one of the same kind.
func writeFile(c *call, a *writeArgs) (object, error) {
	k, known := outputKinds[a.Kind]
	if !known {
		return nil, fmt.Errorf("there is no kind of file %q", a.Kind)
	}
	if err := checkOutput(a.Path, k); err != nil {
		return nil, err
	}
	return nil, fileio.WriteFile(a.Path, c.bytes(a.Data))
}
