// Package format reads a model from a file of any supported kind.
package format

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/format/nnet"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/format/torch"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/network/arch"
)

// ModelOptions supply what a model's file leaves out. The zero value suits most files.
type ModelOptions struct {
	// InputShapes gives the shape of each input in order, where the file does not fix it.
	InputShapes []network.Shape
	// Outputs names the tensors that the network is to yield, which may be inner ones. What only other tensors
	// need may be unsupported. By default they are the model's outputs, or a scikit-learn classifier's scores.
	Outputs []string
	// Layers is the architecture onto which a PyTorch state dict is loaded.
	Layers *arch.Architecture
	// CheckpointKey picks one of several models in a PyTorch checkpoint.
	CheckpointKey string
	// Physical applies the normalisation in the header of a .nnet file.
	Physical bool
	// IgnoreLimits drops the model's [network.Limits], so that any region may be asked about.
	IgnoreLimits bool
	// Features takes the place of any that the model carries in its [network.Names]. IgnoreFeatures drops those.
	Features       *feature.Table
	IgnoreFeatures bool
}

// ReadModel reads a plain or gzipped model: ONNX, one of PyTorch's files, or .nnet, whatever its name.
// An option that the file has no use for is an error, unless the file agrees with it.
func ReadModel(path string, opts ModelOptions) (*network.Network, error) {
	net, _, err := ReadModelContext(context.Background(), path, opts)
	return net, err
}

// ReadModelContext is [ReadModel], but stops when ctx ends. It also returns the other files that it read
// weights from, named from the model's folder.
func ReadModelContext(
	ctx context.Context, path string, opts ModelOptions,
) (net *network.Network, external []string, err error) {
	data, err := fileio.ReadFileContext(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	net, external, err = DecodeModel(ctx, path, data, opts)
	for _, name := range external {
		fileio.Note(filepath.Join(filepath.Dir(path), name))
	}
	return net, external, err
}

// DecodeModel is [ReadModelContext] for a file whose contents have been read, and gunzipped. The path is empty for a
// model that is in no file, which then cannot have external data. The network's weights may point into data.
func DecodeModel(
	ctx context.Context, path string, data []byte, opts ModelOptions,
) (net *network.Network, external []string, err error) {
	err = foreign(data)
	switch isTorch, isNNet := torch.Recognize(data), nnet.Recognize(data); {
	case err != nil:
	case opts.Physical && !isNNet:
		err = errors.New("it is not a .nnet file; leave out the option Physical")
	case isTorch:
		net, err = torch.DecodeContext(ctx, data, opts.forTorch())
	case opts.Layers != nil || opts.CheckpointKey != "":
		err = errors.New("it holds its own layers; leave out the option Layers and the option CheckpointKey, which are for PyTorch's state dicts")
	case isNNet:
		net, err = nnet.DecodeContext(ctx, data, nnet.Options{Physical: opts.Physical})
		if err == nil {
			err = build.ChooseOutputs(net, opts.Outputs)
		}
	default:
		if net, external, err = opts.forONNX().Decode(ctx, path, data); err != nil {
			return nil, nil, err
		}
	}
	if err == nil {
		err = cmp.Or(opts.checkShapes(net), opts.annotate(net))
	}
	if err != nil && path != "" {
		err = fmt.Errorf("%s: %w", path, err)
	}
	if err != nil {
		return nil, nil, err
	}
	return net, external, nil
}

// annotate sets the limits and the features of a network that was just read.
func (o ModelOptions) annotate(net *network.Network) error {
	if o.IgnoreLimits {
		net.Limits = nil
	}
	if o.IgnoreFeatures {
		net.Names.Features = nil
	}
	if o.Features == nil {
		return nil
	}
	return net.SetFeatures(o.Features)
}

func (o ModelOptions) forONNX() onnx.Options {
	return onnx.Options{InputShapes: o.InputShapes, Outputs: o.Outputs}
}

func (o ModelOptions) forTorch() torch.Options {
	opts := torch.Options{Layers: o.Layers, CheckpointKey: o.CheckpointKey, Outputs: o.Outputs}
	if len(o.InputShapes) > 0 {
		opts.InputShape = o.InputShapes[0]
	}
	return opts
}

// checkShapes refuses a given shape that the model did not take, with or without a batch of 1.
func (o ModelOptions) checkShapes(net *network.Network) error {
	if len(o.InputShapes) > len(net.In) {
		return fmt.Errorf("%d input shapes are given, but the model has only %d; leave out the rest", len(o.InputShapes), len(net.In))
	}
	for i, given := range o.InputShapes {
		if own := net.Layers[net.In[i]].Shape; !slices.Equal(own, given) && !slices.Equal(own, append(network.Shape{1}, given...)) {
			return fmt.Errorf("its input has shape %v, which cannot become %v; leave out the option InputShapes, or give every dimension", own, given)
		}
	}
	return nil
}
