// Package torch reads the files that PyTorch saves, without Python and without running any code in
// them: exported programs (.pt2), whole nn.Sequential models, state dicts, checkpoints and safetensors.
package torch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/network/arch"
)

// Limits on what a file may ask for.
const (
	maxLayers  = 1 << 16 // operators of a program, or modules of a model
	maxNesting = 32      // of modules, and of a checkpoint's dicts
	maxEntries = 1 << 24 // of a tensor that a layer computes
	// A file's tensors may together have maxExpansion entries for each of its bytes, and spareEntries more.
	maxExpansion = 16
	spareEntries = 1 << 22
)

// Options supply what a file does not record.
type Options struct {
	// InputShape is the shape of the input. A batch dimension of 1 is added if it does not start with one.
	// It may be nil for an exported program, and for a model that starts with a dense layer.
	// In a program with dynamic sizes it must meet the constraints that export recorded.
	InputShape network.Shape
	// Layers is the architecture onto which a state dict is loaded.
	Layers *arch.Architecture
	// CheckpointKey picks one of several models in a checkpoint.
	CheckpointKey string
	// Outputs names the tensors to yield in place of the model's own. Only the operators that they need are read.
	Outputs []string
}

// exportAdvice is the remedy for every file that lacks a graph.
const exportAdvice = `export it in Python, where x is an example input: ` +
	`torch.export.save(torch.export.export(model.eval(), (x,)), "model.pt2")`

// Recognize reports whether data starts as one of PyTorch's files does.
func Recognize(data []byte) bool { return isZip(data) || isPickle(data) || isSafetensors(data) }

func isZip(data []byte) bool { return bytes.HasPrefix(data, []byte("PK\x03\x04")) }

func isPickle(data []byte) bool {
	return len(data) > 2 && data[0] == 0x80 && data[1] >= 2 && data[1] <= 5
}

// Decode returns the network in data, in inference mode. It computes in float64 if the weights are
// float64, and otherwise in float32.
func Decode(data []byte, opts Options) (*network.Network, error) {
	return DecodeContext(context.Background(), data, opts)
}

// DecodeContext is [Decode], but stops when ctx ends.
func DecodeContext(ctx context.Context, data []byte, opts Options) (*network.Network, error) {
	if opts.InputShape != nil {
		if err := opts.InputShape.Check(); err != nil || len(opts.InputShape) == 0 || slices.Min(opts.InputShape) < 1 {
			return nil, fmt.Errorf("the input shape %v is empty or too large", opts.InputShape)
		}
	}
	d := &decoder{Options: opts, budget: newBudget(ctx, maxExpansion*len(data)+spareEntries)}
	net, err := d.decode(data)
	if err != nil {
		return nil, err
	}
	return net, build.ChooseOutputs(net, d.Outputs)
}

func (d *decoder) decode(data []byte) (*network.Network, error) {
	switch {
	case isSafetensors(data) && d.CheckpointKey != "":
		return nil, errHasNoKeys
	case isSafetensors(data):
		return d.safetensors(data)
	case isZip(data):
		a, err := openArchive(data, d.budget)
		if err != nil {
			return nil, err
		}
		return d.archive(a)
	case isPickle(data):
		return d.legacy(data)
	}
	return nil, errors.New("it is not a file of torch.save, torch.export.save or safetensors")
}

// A decoder reads one file.
type decoder struct {
	Options
	budget *build.Budget
}

var errTooLarge = fmt.Errorf("its tensors unfold beyond the limit of %d entries for each byte of the file",
	maxExpansion)

func newBudget(ctx context.Context, entries int) *build.Budget {
	return &build.Budget{Context: ctx, Left: entries, Exceeded: errTooLarge}
}

func (d *decoder) archive(a *archive) (*network.Network, error) {
	switch {
	case a.has("archive_format") && d.CheckpointKey != "":
		return nil, errHasNoKeys
	case a.has("archive_format"):
		return d.program(a)
	case a.has("constants.pkl"):
		return nil, errors.New("TorchScript holds Python code, which Lodestar does not run; " +
			"take the model from before torch.jit, and " + exportAdvice)
	case a.has("serialized_exported_program.json"):
		return nil, errors.New("this .pt2 is in the layout of an old PyTorch; with a current one, " + exportAdvice)
	case a.has("data.pkl"):
		return d.zipped(a)
	}
	return nil, errors.New("this zip archive is not one of PyTorch's; unpack it, or export the model to ONNX")
}

// batchedShape returns the given input shape with its batch dimension, or nil.
func (o Options) batchedShape() network.Shape {
	if s := o.InputShape; len(s) == 1 || len(s) > 1 && s[0] != 1 {
		return append(network.Shape{1}, s...)
	}
	return o.InputShape
}

var (
	errNeedsShape = errors.New("the file does not record the shape of the input; " +
		"give it in the option InputShape, with the batch first, as in 1,3,32,32")
	errHasNoKeys = errors.New("the file is not a checkpoint; leave out the option CheckpointKey")
	errHasLayers = errors.New("the file holds its own layers; leave out the option Layers, which is for state dicts")
)

// damaged marks an error that no sound file causes.
func damaged(err error) error {
	return fmt.Errorf("the file is damaged (%w); save or copy it again", err)
}
