package run

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/network"
)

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
// It replaces only tensors, and none of the inputs.
func (o *Outcome) WriteTensors(folder string, inputs []string) error {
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
		path := filepath.Join(folder, name)
		if err := cmp.Or(fileio.CheckOutput(path, inputs...), kind.Tensor.Check(path)); err != nil {
			return err
		}
		if err := fileio.WriteFile(path, data); err != nil {
			return err
		}
	}
	return nil
}
