package torch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// A program is an exported graph of ATen operators, being turned into a network.
type program struct {
	*graph
	metas  map[string]tensorMeta
	values map[string]binding
	dtype  scalarType // of the floating-point inputs, and so of all such tensors that are computed
}

// program reads what torch.export.save writes.
func (d *decoder) program(a *archive) (*network.Network, error) {
	if d.Layers != nil {
		return nil, errHasLayers
	}
	if !a.has("models/model.json") || !a.has("data/weights/model_weights_config.json") {
		return nil, errors.New("this .pt2 holds compiled code, or is in the layout of an old PyTorch; " +
			"with a current one, " + exportAdvice)
	}
	file, err := readJSON[programFile](a, "models/model.json")
	if file.Version.Major != schemaMajor && file.Version.Major != 0 {
		return nil, fmt.Errorf("its schema is %d.%d, but Lodestar reads %d.x; export the model to ONNX instead",
			file.Version.Major, file.Version.Minor, schemaMajor)
	}
	if err != nil {
		return nil, err
	}
	graph, signature := file.GraphModule.Graph, file.GraphModule.Signature
	outputs, err := outputNames(signature.Outputs, d.Outputs)
	if err != nil {
		return nil, err
	}
	if len(graph.Nodes) > maxLayers {
		return nil, fmt.Errorf("it exceeds the limit of %d operators", maxLayers)
	}
	if err := checkComputed(d.Outputs, graph.Nodes, outputs); err != nil {
		return nil, err
	}
	leavesUnread := joinSafeSoftmaxes(graph.Nodes)
	if len(d.Outputs) > 0 {
		outputs, d.Outputs = d.Outputs, nil
		leavesUnread = true
	}
	if leavesUnread {
		graph.Nodes = neededBy(outputs, graph.Nodes)
	}
	if err := checkOperators(graph.Nodes); err != nil {
		return nil, err
	}
	p := &program{metas: graph.Tensors, values: map[string]binding{}}
	if err := p.bindInputs(signature.Inputs, file.constraints, d); err != nil {
		return nil, err
	}
	if err := p.bindStored(signature.Inputs, a); err != nil {
		return nil, err
	}
	for _, n := range graph.Nodes {
		if err := p.run(n); err != nil {
			return nil, fmt.Errorf("node %q (%s): %w", n.name(), n.operator(), err)
		}
	}
	return p.finish(outputs)
}

func readJSON[T any](a *archive, name string) (value T, err error) {
	data, err := a.read(name)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, damaged(fmt.Errorf("%s: %w", name, err))
	}
	return value, nil
}

// checkOperators names all that are unsupported at once.
func checkOperators(nodes []node) error {
	var missing unsupported
	for _, n := range nodes {
		if n.lookUp().op == nil {
			missing.add(n.operator(), n.name())
		}
	}
	return missing.err(remedyFor(nodes))
}

func (p *program) bindInputs(specs []map[string]spec, limits constraints, d *decoder) error {
	var names []string
	for _, s := range specs {
		if input, ok := s["user_input"]; ok && input.Arg.Tensor != nil {
			names = append(names, input.Arg.Tensor.Name)
		}
	}
	switch {
	case names == nil:
		return errors.New("the program takes no tensor")
	case len(names) > 1 && d.InputShape != nil:
		return errors.New("the program has several inputs and records their shapes; leave out the option InputShape")
	}
	p.dtype = float32Type
	if i := slices.IndexFunc(names, func(name string) bool { return isFloat(p.metas[name].Dtype.typ()) }); i >= 0 {
		p.dtype = p.metas[names[i]].Dtype
	}
	p.graph = newGraph(p.dtype.typ(), d.budget)
	var inputs []sizedInput
	for _, name := range names {
		if t := p.metas[name].Dtype; t.typ() == 0 || isFloat(t.typ()) && t != p.dtype {
			return fmt.Errorf("input %q: inputs must be integers, booleans or of one floating-point type; "+
				"export with such examples", name)
		}
		shape, err := inputShape(p.metas[name].Sizes, d.Options)
		if err != nil {
			return err
		}
		x, err := p.Input(name, p.typeOf(name), shape)
		if err != nil {
			return err
		}
		p.values[name] = binding{value: x, memory: &memory{}}
		inputs = append(inputs, sizedInput{name, p.metas[name].Sizes, shape})
	}
	return limits.check(inputs)
}

// typeOf returns the type in which a named tensor is held.
func (p *program) typeOf(name string) build.Type {
	if t := p.metas[name].Dtype.typ(); t != 0 && !isFloat(t) {
		return t
	}
	return p.Type
}

// inputShape settles dynamic sizes: as given, or else 1 for the batch and the example's for the rest.
func inputShape(sizes []symInt, opts Options) (network.Shape, error) {
	given := opts.InputShape
	if len(given) != len(sizes) {
		given = opts.batchedShape()
	}
	shape := network.Shape(fixedSizes(sizes))
	for a, size := range sizes {
		switch {
		case size.Dynamic == nil:
		case len(given) == len(sizes):
			shape[a] = given[a]
		case a == 0:
			shape[a] = 1
		default:
			shape[a] = size.Dynamic.Hint.Value
		}
	}
	if given != nil && !slices.Equal(given, shape) {
		return nil, fmt.Errorf("it was exported for inputs of shape %v, not %v; "+
			"leave out the option InputShape, or export it again", shape, opts.InputShape)
	}
	return shape, nil
}

// bindStored reads the parameters, buffers and constants.
func (p *program) bindStored(specs []map[string]spec, a *archive) error {
	payloads := map[string]payload{}
	for _, kind := range []string{"weights", "constants"} {
		index, err := readJSON[payloadIndex](a, "data/"+kind+"/model_"+kind+"_config.json")
		if err != nil {
			return err
		}
		for name, stored := range index.Config {
			stored.Path = "data/" + kind + "/" + stored.Path
			payloads[name] = stored
		}
	}
	for _, union := range specs {
		for _, s := range union {
			name := cmp.Or(s.Parameter, s.Buffer, s.Constant)
			if name == "" {
				continue
			}
			t, err := payloads[name].read(a)
			if err != nil {
				return fmt.Errorf("tensor %.80q: %w", name, err)
			}
			p.values[s.Arg.Name] = binding{value: p.stored(t, payloads[name].Meta.Dtype.typ()), memory: &memory{stored: true}}
		}
	}
	return nil
}

func (s payload) read(a *archive) (network.Tensor, error) {
	if s.Path != "" && (s.Pickled || s.Meta.Layout != stridedLayout) {
		return network.Tensor{}, errors.New("it is sparse, quantised or of a subclass; store it as a plain tensor")
	}
	data, err := a.read(s.Path)
	if err != nil {
		return network.Tensor{}, err
	}
	return view{s.Meta.Dtype.typ(), data, s.Meta.Offset.Fixed, fixedSizes(s.Meta.Sizes),
		fixedSizes(s.Meta.Strides)}.read(a.budget)
}

func (p *program) finish(names []string) (*network.Network, error) {
	var outputs []*tensor
	for _, name := range names {
		value, err := p.resolve(reference{name})
		if err != nil {
			return nil, err
		}
		t, ok := value.(*tensor)
		if !ok {
			return nil, fmt.Errorf("the output %q is not a tensor", name)
		}
		outputs = append(outputs, t)
	}
	return p.network(outputs, names)
}
