package torch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/format/torch/internal/pickle"
	"github.com/lodestar-verifier/lodestar/network"
)

// A module is a stock layer of a saved model.
type module struct {
	name, class string
	attributes  *pickle.Object
}

func (m module) String() string { return fmt.Sprintf("module %q (%s)", m.name, m.class) }

// attribute returns a plain attribute, a parameter or a buffer, or nil.
func (m module) attribute(name string) any {
	for _, table := range []string{"_parameters", "_buffers"} {
		for _, item := range items(m.attributes.Get(table)) {
			if key, _ := item.Key.(string); key == name {
				return item.Value
			}
		}
	}
	return m.attributes.Get(name)
}

// A chain collects the layers of nested nn.Sequential modules in order.
type chain struct {
	modules []module
	visits  int
}

// maxAttributes is far more than any stock module has.
const maxAttributes = 256

func (c *chain) add(name string, o *pickle.Object, depth int) error {
	c.visits++
	if c.visits > maxLayers || depth > maxNesting {
		return fmt.Errorf("it exceeds the limit of %d modules, nested %d deep", maxLayers, maxNesting)
	}
	if !isModule(o) {
		return damaged(fmt.Errorf("%q is not a module", name))
	}
	path := string(o.Class)
	m := module{name, path[strings.LastIndexByte(path, '.')+1:], object(o.State)}
	stock := strings.HasPrefix(path, "torch.nn.modules.") || path == "torch.nn.parallel.data_parallel.DataParallel"
	if !stock || m.isAltered() {
		return fmt.Errorf("the forward method of %s (%s) is Python code, which the file does not hold; %s",
			cmp.Or(name, "the model"), path, exportAdvice)
	}
	if m.class != "Sequential" && m.class != "DataParallel" {
		c.modules = append(c.modules, m)
		return nil
	}
	for _, child := range items(m.attributes.Get("_modules")) {
		key, _ := child.Key.(string)
		if err := c.add(strings.TrimPrefix(fmt.Sprintf("%s.%.64s", name, key), "."), object(child.Value),
			depth+1); err != nil {
			return err
		}
	}
	return nil
}

// isAltered reports whether hooks or replaced methods change what a stock module computes.
func (m module) isAltered() bool {
	size := func(table string) int { return len(items(m.attributes.Get(table))) }
	return len(m.attributes.Items) > maxAttributes || size("_parameters")+size("_buffers") > maxAttributes ||
		size("_forward_hooks")+size("_forward_pre_hooks") > 0 ||
		slices.ContainsFunc([]string{"forward", "_conv_forward", "_call_impl"},
			func(method string) bool { return m.attributes.Get(method) != nil })
}

// model reads a whole model, which must be a chain of stock layers.
func (d *decoder) model(root *pickle.Object) (*network.Network, error) {
	var c chain
	if err := c.add("", root, 0); err != nil {
		return nil, err
	}
	if d.Layers != nil {
		return nil, errHasLayers
	}
	var missing unsupported
	elementType := build.Float32
	for _, m := range c.modules {
		if _, ok := stockModule(m.class); !ok {
			missing.add("nn."+m.class, m.name)
		}
		if viewOf(m.attribute("weight")).dtype == build.Float64 {
			elementType = build.Float64
		}
	}
	if err := missing.err("replace them with supported layers"); err != nil {
		return nil, err
	}
	shape := d.batchedShape()
	if shape == nil {
		shape = c.impliedShape()
		if shape == nil {
			return nil, errNeedsShape
		}
	}
	g := newGraph(elementType, d.budget)
	x, err := g.Input("input", g.Type, shape)
	if err != nil {
		return nil, err
	}
	for i, m := range c.modules {
		in := x.Shape
		if m.isAcrossBatch(len(in)) && in[0] == 1 && !slices.Equal(shape, d.InputShape) {
			return nil, fmt.Errorf("%v works along the first axis, so the model may take no batch; %s", m, exportAdvice)
		}
		if x, err = m.apply(g, x); err != nil {
			return nil, fmt.Errorf("%v, whose input has shape %v: %w%s", m, in, err, d.shapeHint())
		}
		if i < len(c.modules)-1 {
			g.name(x, m.name)
		}
	}
	return g.network([]*tensor{x}, []string{"output"})
}

func (d *decoder) shapeHint() string {
	if d.InputShape == nil {
		return ""
	}
	return " (the option InputShape starts with the batch, as in 1,1,28,28)"
}

// impliedShape returns the input shape if the first dense layer settles it, and otherwise nil.
func (c *chain) impliedShape() network.Shape {
	alongAxis := false // some layer so far would compute something else on another shape of the same size
	for _, m := range c.modules {
		if weight := viewOf(m.attribute("weight")).shape; m.class == "Linear" && len(weight) == 2 {
			return network.Shape{1, weight[1]}
		}
		if s, _ := stockModule(m.class); s.spatial || alongAxis && m.class == "Flatten" {
			break
		}
		alongAxis = alongAxis || m.isSoftmax()
	}
	return nil
}

func (m module) isSoftmax() bool { return m.class == "Softmax" || m.class == "LogSoftmax" }

// isAcrossBatch reports whether m is a softmax along the first axis of an input of the given rank.
func (m module) isAcrossBatch(rank int) bool {
	dim, named := m.attribute("dim").(int)
	return m.isSoftmax() && rank > 1 && (named && (dim == 0 || dim == -rank) || !named && rank == 3)
}

// apply runs the module as the ATen operator that its forward method calls.
func (m module) apply(g *graph, x *tensor) (*tensor, error) {
	s, _ := stockModule(m.class)
	c := g.newCall(m.class, m.name, map[string]any{"self": x})
	for attribute := range strings.FieldsSeq(s.attributes) {
		arg, source, renamed := strings.Cut(attribute, "=")
		if !renamed {
			source = arg
		}
		value := m.attribute(source)
		switch {
		case isTensor(value):
			t, err := viewOf(value).read(g.Budget)
			if err != nil {
				return nil, fmt.Errorf("its %s: %w", source, err)
			}
			value = g.constant(t)
		case elements(value) != nil:
			value = elements(value)
		}
		c.args[arg] = value
	}
	s.op(c)
	if c.Err != nil {
		return nil, c.Err
	}
	return c.results[0].(*tensor), nil
}
