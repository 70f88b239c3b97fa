// Package onnx reads and writes ONNX models.
//
// The reader fixes all shapes and folds everything that does not depend on the inputs, in the
// constants' own types, as runtimes do. What it does not know, it refuses.
package onnx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// The range of opset versions that can be read.
const (
	MinOpset = 7
	MaxOpset = 27
)

// maxWork limits the entries that reading may allocate or use, besides those of the file itself:
// tensors, folded constants, external data and each use of a weight.
const maxWork = 1 << 29

var errTooLarge = fmt.Errorf("the model's tensors exceed the limit of %d entries in all", maxWork)

// cost is what a layer takes of [maxWork].
func cost(l *network.Layer) int {
	if _, free := l.Op.(network.Reshape); free {
		return 0
	}
	return l.Shape.Size() + l.Parameters()
}

// ReadFile reads a plain or gzipped model, with any external data from inside its folder.
//
// Dynamic dimensions count as 1, unless inputShapes gives that input a shape that agrees with its
// fixed dimensions. If the model is valid but beyond Lodestar, the error wraps an [*UnsupportedError].
func ReadFile(path string, inputShapes ...network.Shape) (*network.Network, error) {
	data, err := fileio.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return DecodeFile(path, data, inputShapes...)
}

// DecodeFile is like [ReadFile] for a file whose contents have been read.
func DecodeFile(path string, data []byte, inputShapes ...network.Shape) (*network.Network, error) {
	net, _, err := DecodeFileContext(context.Background(), path, data, inputShapes...)
	return net, err
}

// DecodeFileContext is [DecodeFile], but stops when ctx ends. It also returns the files of external data
// that it read, named from the model's folder.
func DecodeFileContext(
	ctx context.Context, path string, data []byte, inputShapes ...network.Shape,
) (net *network.Network, external []string, err error) {
	return Options{InputShapes: inputShapes}.Decode(ctx, path, data)
}

// Options choose the inputs and outputs of a model.
type Options struct {
	// InputShapes gives sizes to dynamic dimensions, for each input in order.
	InputShapes []network.Shape
	// Declared takes its place, with the input tensors of a VNN-LIB 2.0 query. If they are as many as the graph
	// lists, an input that has an initializer is an input all the same; or, if it is declared initialized, one that
	// has the initializer for its default.
	Declared []property.Tensor
	// Outputs names the tensors to yield, which may be inner ones. Only the nodes that they need are read. By
	// default they are the model's outputs, or only the scores of a classifier from scikit-learn.
	Outputs []string
}

// Decode is [DecodeFileContext] with options. The path is empty for a model that is in no file.
func (o Options) Decode(
	ctx context.Context, path string, data []byte,
) (net *network.Network, external []string, err error) {
	r := newReader(ctx, maxWork, o)
	if path != "" {
		r.folder = filepath.Dir(path)
	}
	net, err = r.read(data)
	switch {
	case err == nil:
		net.Defaults = r.defaults
		return net, slices.Sorted(maps.Keys(r.files)), nil
	case path == "":
		return nil, nil, cmp.Or(context.Cause(ctx), err)
	}
	return nil, nil, fmt.Errorf("%s: %w", path, cmp.Or(context.Cause(ctx), err))
}

// Decode is like [ReadFile] for a model in memory, which cannot have external data. The network's
// weights point into data, which must not change afterwards.
func Decode(data []byte, inputShapes ...network.Shape) (*network.Network, error) {
	return newReader(context.Background(), maxWork, Options{InputShapes: inputShapes}).read(data)
}

// A reader translates one model.
type reader struct {
	Options
	*scope // of the graph being read

	files  map[string]bool // of the external data read so far
	folder string
	budget build.Budget

	defaults   map[network.Value][]float64
	classes    map[network.Value][]string // of a classifier's scores
	texts      map[*value]bool
	columns    map[network.Value][]column // of the layers of text that were asked about
	categories map[column][]string
	sequences  map[*value][]*value

	decoder      decoder
	opset        int
	operators    []operator // the table, which the operators in it cannot name without a cycle
	inlined      int        // nodes of subgraphs, counted against maxParts
	graph        *build.Graph
	refusals     map[*value]build.Unsupported // why a tensor may not be used at all
	thresholds   map[*value]*threshold        // the comparisons that may be part of a softplus
	postponed    map[*value]*postponed
	nanTests     map[*value]*value // the argument of each IsNaN
	features     []Feature
	featureIndex map[string]int
}

func newReader(ctx context.Context, budget int, opts Options) *reader {
	for _, t := range opts.Declared {
		opts.InputShapes = append(slices.Clip(opts.InputShapes), t.Shape)
	}
	return &reader{
		budget:       build.Budget{Context: ctx, Left: budget, Exceeded: errTooLarge},
		Options:      opts,
		classes:      map[network.Value][]string{},
		texts:        map[*value]bool{},
		columns:      map[network.Value][]column{},
		categories:   map[column][]string{},
		sequences:    map[*value][]*value{},
		operators:    operators[:],
		files:        map[string]bool{},
		refusals:     map[*value]build.Unsupported{},
		thresholds:   map[*value]*threshold{},
		postponed:    map[*value]*postponed{},
		nanTests:     map[*value]*value{},
		featureIndex: map[string]int{},
	}
}

func (r *reader) read(data []byte) (*network.Network, error) {
	g, opset := r.decoder.model(data)
	if r.decoder.err != nil {
		return nil, r.decoder.err
	}
	net, err := r.translate(g, opset)
	if err == nil {
		err = r.decoder.annotate(net, len(r.Outputs) == 0)
	}
	if err == nil {
		r.nameEntries(net)
	}
	return net, err
}

func (r *reader) translate(g graphProto, opset int) (net *network.Network, err error) {
	if opset < MinOpset || opset > MaxOpset {
		const remedy = "export it with one of those, or use onnx.version_converter"
		return nil, fmt.Errorf("the model has opset %d, but only %d to %d can be read; %s", opset, MinOpset, MaxOpset,
			remedy)
	}
	r.opset = opset
	r.scope = newScope(g)
	err = r.chooseOutputs(&g)
	if err == nil {
		err = r.store(g)
	}
	if err == nil {
		err = r.addInputs(g.inputs)
	}
	if err == nil {
		err = r.addNodes(g.nodes)
	}
	if err == nil {
		net, err = r.finish(g.outputs)
	}
	if len(r.features) > 0 { // any other error may be a mere consequence
		return nil, &UnsupportedError{r.features}
	}
	return net, err
}

// store defines a graph's initializers.
func (r *reader) store(g graphProto) error {
	if g.sparse {
		r.refuse("sparse initializers")
	}
	for _, t := range g.initializers {
		if r.defines(t.name) {
			return errDefinedTwice(t.name)
		}
		r.stored[t.name] = t
	}
	return nil
}

func errDefinedTwice(name string) error {
	return fmt.Errorf("tensor %q is defined twice: %w", name, errMalformed)
}

func (r *reader) addInputs(inputs []valueInfo) error {
	inputs = r.suppliedInputs(inputs)
	if len(inputs) == 0 {
		return errors.New("the model has no input")
	}
	r.graph = build.NewGraph(widestFloat(inputs), &r.budget, build.Dialect{
		StackedWeights: true, MaxVariable: network.MaxNeurons, MaxConstant: network.MaxNeurons, Cost: cost,
	})
	for i, in := range inputs {
		if r.stored[in.name] != nil {
			if err := r.addDefaulted(in.name); err != nil {
				return err
			}
			continue
		}
		if r.values[in.name] != nil {
			return errDefinedTwice(in.name)
		}
		r.values[in.name] = build.Unknown(false)
		isText := in.typ == build.String && r.decoder.usesML
		if isText {
			in.typ = build.Int64
		}
		if !in.typ.IsComputable() {
			r.refuse(fmt.Sprintf("the element type %v of input %q", in.typ, in.name))
			continue
		}
		shape, ok := r.inputShape(i, in)
		if !ok {
			return fmt.Errorf("input %q has no shape; export the model with one", in.name)
		}
		x, err := r.graph.Input(in.name, in.typ, shape)
		if err != nil {
			return err
		}
		r.values[in.name], r.texts[x] = x, isText
	}
	return nil
}

// widestFloat returns the type that holds the values of all floating-point inputs, or zero if there are none.
func widestFloat(inputs []valueInfo) (widest build.Type) {
	for _, in := range inputs {
		if in.typ.IsFloat() && in.typ.Width() > widest.Width() {
			widest = in.typ
		}
	}
	return widest
}

func (r *reader) inputShape(i int, in valueInfo) (network.Shape, bool) {
	shape := network.Shape(ints(in.dims))
	agrees := func(declared, given int) bool { return declared <= 0 || declared == given }
	if i < len(r.InputShapes) && (!in.hasShape || slices.EqualFunc(shape, r.InputShapes[i], agrees)) {
		return r.InputShapes[i], true
	}
	for a, d := range shape {
		shape[a] = max(d, 1)
	}
	return shape, in.hasShape
}

// lookup returns the named tensor, or nil if nothing has defined it yet.
func (r *reader) lookup(name string) (*value, error) {
	v, err := r.peek(name)
	if r.postponed[v] != nil {
		return r.tabulate(v)
	}
	return v, err
}

// peek is lookup, but leaves a postponed tensor unknown.
func (r *reader) peek(name string) (*value, error) {
	s := r.owner(name)
	if s == nil {
		return nil, nil
	}
	v := s.values[name]
	if t := s.stored[name]; v == nil && t != nil {
		var err error
		if v, err = r.decode(t); err != nil {
			return build.Unknown(true), err
		}
		s.values[name] = v
	}
	if refusal, refused := r.refusals[v]; refused {
		return v, refusal
	}
	return v, nil
}

func (r *reader) defined(name string) bool { return r.owner(name) != nil }

// addNodes translates the nodes in the file's order, except that one waits for its inputs.
func (r *reader) addNodes(nodes []nodeProto) error {
	waiting, found := map[string][]int{}, make([]int, len(nodes)) // found counts the inputs known to exist
	var ready []int
	for first := range nodes {
		for ready = append(ready, first); len(ready) > 0; {
			i := ready[len(ready)-1]
			n := &nodes[i]
			for ready = ready[:len(ready)-1]; found[i] < len(n.inputs); found[i]++ {
				if name := n.inputs[found[i]]; name != "" && !r.defined(name) {
					waiting[name] = append(waiting[name], i)
					break
				}
			}
			if found[i] < len(n.inputs) {
				continue
			}
			if err := cmp.Or(r.addNode(r.bind(n)), context.Cause(r.budget.Context)); err != nil {
				return err
			}
			for _, name := range n.outputs {
				ready = append(ready, waiting[name]...)
				delete(waiting, name)
			}
		}
	}
	for i, n := range nodes {
		if found[i] < len(n.inputs) {
			return fmt.Errorf("node %q reads tensor %q, which is undefined or part of a cycle: %w", n.label(),
				n.inputs[found[i]], errMalformed)
		}
	}
	return nil
}

func (r *reader) finish(outputs []valueInfo) (*network.Network, error) {
	values := make([]network.Value, len(outputs))
	for i, out := range outputs {
		v, err := r.lookup(out.name)
		if what, ok := err.(build.Unsupported); ok {
			r.refuse(string(what))
			continue
		}
		switch {
		case err != nil:
			return nil, err
		case v == nil:
			return nil, fmt.Errorf("nothing computes output %q: %w", out.name, errMalformed)
		case v.IsUnknown:
			continue
		case v.Type == sequenceType:
			r.refuse(fmt.Sprintf("the sequence %q as an output", out.name))
			continue
		}
		values[i], err = r.graph.LayerOf(v)
		if what, ok := err.(build.Unsupported); ok {
			r.refuse(string(what))
		} else if err != nil {
			return nil, fmt.Errorf("output %q: %w", out.name, err)
		}
		if v.IsConstant {
			r.graph.Layers.Name(values[i], out.name, "")
		}
	}
	if len(r.features) > 0 {
		return nil, nil
	}
	return r.graph.Layers.Network(values...)
}
