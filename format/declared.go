package format

import (
	"context"
	"os"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/nnet"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/format/torch"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// ReadAsDeclared reads an ONNX model again, with the inputs that q declares for its network k: see
// [onnx.Options]. The plain network is what [ReadModel] gave for the same options, or nil if that
// failed. The result is nil, with no error, wherever that outcome stands: if the plain network has those
// inputs already, or the options or the kind of file leave nothing to choose.
func ReadAsDeclared(
	ctx context.Context, path string, opts ModelOptions, plain *network.Network, q *property.Query, k int,
) (net *network.Network, external []string, err error) {
	inputs := slices.DeleteFunc(slices.Clone(q.Tensors), func(t property.Tensor) bool {
		return t.Network != k || t.Role != property.Input
	})
	if q.Flat || opts.choosesInputs() || plain != nil && hasInputs(plain, inputs) {
		return nil, nil, nil
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // a pipe cannot be read again
		return nil, nil, nil
	}
	data, err := fileio.ReadFileContext(ctx, path)
	if err != nil || torch.Recognize(data) || nnet.Recognize(data) {
		return nil, nil, err
	}
	net, external, err = onnx.Options{Declared: inputs, Outputs: opts.Outputs}.Decode(ctx, path, data)
	if err == nil {
		err = opts.annotate(net)
	}
	return net, external, err
}

// choosesInputs reports whether the options give shapes of their own, or are for another format than ONNX.
func (o ModelOptions) choosesInputs() bool {
	return len(o.InputShapes) > 0 || o.Layers != nil || o.CheckpointKey != "" || o.Physical
}

func hasInputs(net *network.Network, inputs []property.Tensor) bool {
	return slices.EqualFunc(net.In, inputs, func(v network.Value, t property.Tensor) bool {
		return net.Size(v) == t.Size() && !t.Initialized
	})
}
