// Package format reads a model from a file of any supported kind.
package format

import (
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/network"
)

// ModelOptions supply what a model's file leaves out. The zero value suits most files.
type ModelOptions struct {
	// InputShapes gives the shape of each input in order, where the file does not fix it.
	InputShapes []network.Shape
}

// ReadModel reads a plain or gzipped model.
func ReadModel(path string, opts ModelOptions) (*network.Network, error) {
	return onnx.ReadFile(path, opts.InputShapes...)
}
