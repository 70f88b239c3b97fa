package job

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/fileio"
	"github.com/lodestar-verifier/lodestar/network"
)

// CheckOutput refuses a path that cannot name a new file, or that is one of the inputs.
func CheckOutput(path string, inputs ...string) error {
	old, err := os.Stat(path)
	if err != nil {
		if folder, err := os.Stat(filepath.Dir(path)); err != nil || !folder.IsDir() {
			return fmt.Errorf("the folder of %s does not exist; create it first", path)
		}
		return nil
	}
	if old.IsDir() {
		return fmt.Errorf("%s is a folder; name a file", path)
	}
	for _, input := range inputs {
		if old.Mode().IsRegular() && sameFile(path, input) {
			return fmt.Errorf("writing %s would destroy the input %s; name another file", path, input)
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// WriteResult replaces path with VNN-COMP's result file. After an error that says "error", so that
// an earlier run's verdict cannot be taken for this one's.
func (o *Outcome) WriteResult(path string) error {
	var text bytes.Buffer
	if err := vnnlib.WriteResult(&text, o.Word(), o.Query, o.Values()); err != nil {
		return err
	}
	return fileio.WriteFile(path, text.Bytes())
}

// WriteTensors saves each tensor of the counterexample in folder, as an ONNX TensorProto in NAME.pb.
func (o *Outcome) WriteTensors(folder string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	for i, t := range o.Query.Tensors {
		name := t.Name + ".pb"
		if !filepath.IsLocal(name) || filepath.Base(name) != name {
			return fmt.Errorf("the tensor name %q cannot be a file's name; rename the tensor", t.Name)
		}
		elem, values := o.Networks[t.Network].Type, o.Values()[i]
		if slices.ContainsFunc(values, func(x float64) bool { return elem.Round(x) != x }) {
			elem = network.Float64 // the model casts to a wider type on the way
		}
		data := onnx.EncodeTensor(t.Name, elem, network.NewTensor(elem, t.Shape, values))
		if err := fileio.WriteFile(filepath.Join(folder, name), data); err != nil {
			return err
		}
	}
	return nil
}
