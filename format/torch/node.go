package torch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/network"
)

// A binding is the value of a name. An operator that works in place yields a new name, and leaves
// every other name for the same memory out of date.
type binding struct {
	value   any
	memory  *memory
	version int
}

type memory struct {
	version int
	stored  bool // it is a parameter or a buffer
}

var errStateful = errors.New("the model changes its own state as it runs; call model.eval() before exporting it")

// operator returns a name such as "aten.relu.default".
func (n node) operator() string {
	return fmt.Sprintf("%.80s", strings.TrimPrefix(n.Target, "torch.ops."))
}

// outputs returns the names of the node's results, with an empty one for each that has none.
func (n node) outputs() []string {
	var names []string
	for _, output := range n.Outputs {
		names = append(names, output.names()...)
	}
	return names
}

func (n node) name() string { return append(n.outputs(), "")[0] }

// A meaning is what a node's operator does. Its op is nil if that is not supported.
type meaning struct {
	op      operator
	moves   bool // it only moves or repeats the entries of its first tensor
	aliases bool // a result may share memory with that tensor
	mutates bool // it changes that tensor
}

func (n node) lookUp() (m meaning) {
	m.op = sizeOperator(n.operator())
	if m.op != nil {
		return m
	}
	namespace, name, _ := strings.Cut(n.operator(), ".")
	name, overload, _ := strings.Cut(name, ".")
	if namespace == "quantized_decomposed" {
		m.op = quantizationNamed(name)
	}
	if namespace != "aten" {
		return m
	}
	inPlace := false
	if !strings.HasPrefix(name, "__") {
		name, inPlace = strings.CutSuffix(name, "_")
	}
	m = operatorNamed(name, overload)
	m.mutates = inPlace && name != "detach" && !strings.HasSuffix(name, "dropout")
	return m
}

// sizeOperator looks up the arithmetic on dynamic sizes, and the assertions that export adds.
func sizeOperator(name string) operator {
	switch name {
	case "aten._assert_tensor_metadata.default":
		return func(c *call) { clear(c.args) }
	case "aten.sym_size.int":
		return func(c *call) {
			_, _, size := c.along()
			c.results = []any{size}
		}
	case "_operator.add", "_operator.sub", "_operator.mul", "_operator.floordiv":
		return func(c *call) {
			a, b := c.integer("a", 0), c.integer("b", 0)
			if strings.HasSuffix(name, "div") && (a < 0 || b < 1) {
				c.invalid("b")
			}
			c.results = []any{map[string]int{"add": a + b, "sub": a - b, "mul": a * b,
				"floordiv": a / max(b, 1)}[name[len("_operator."):]]}
		}
	}
	return nil
}

// resolve replaces the references in an argument by their values.
func (p *program) resolve(value any) (_ any, err error) {
	switch v := value.(type) {
	case reference:
		b, ok := p.values[v.Name]
		switch {
		case !ok:
			return nil, fmt.Errorf("%.80q is not available: the indices of a pool and other such results are "+
				"not supported", v.Name)
		case b.version != b.memory.version:
			return nil, fmt.Errorf("%.80q was changed in place through a view; "+
				"write that step without changing a tensor in place", v.Name)
		}
		if build, ok := b.value.(deferred); ok {
			t, err := build()
			p.name(t, v.Name)
			b.value = t
			p.values[v.Name] = b
			return t, err
		}
		return b.value, nil
	case []any:
		for i := 0; i < len(v) && err == nil; i++ {
			v[i], err = p.resolve(v[i])
		}
	}
	return value, err
}

// arguments returns those of a node, and the name of its first tensor.
func (p *program) arguments(n node) (args map[string]any, first string, err error) {
	args = map[string]any{}
	for i, input := range n.Inputs {
		value, err := input.Arg.decode()
		if err != nil {
			return nil, "", err
		}
		r, named := value.(reference)
		if err := p.checkPositions(input.Name, value); err != nil {
			return nil, "", err
		}
		if value, err = p.resolve(value); err != nil {
			return nil, "", err
		}
		if i == 0 && named {
			first = r.Name
		}
		if i == 0 && input.Name == "input" {
			input.Name = "self"
		}
		if value != nil {
			args[input.Name] = value
		}
	}
	return args, first, nil
}

// checkPositions refuses a mask among the indices, which would pass for the positions 0 and 1.
func (p *program) checkPositions(name string, value any) error {
	list, _ := value.([]any)
	for _, element := range list {
		if r, ok := element.(reference); ok && name == "indices" && p.metas[r.Name].Dtype.typ().Width() < 4 {
			return errors.New("indexing with a mask is not supported; list the positions, or multiply by the mask")
		}
	}
	return nil
}

func (p *program) run(n node) error {
	m := n.lookUp()
	args, source, err := p.arguments(n)
	if err != nil {
		return err
	}
	mem := p.values[source].memory
	switch {
	case mem == nil || !m.aliases && !m.mutates:
		mem = &memory{}
	case m.mutates && mem.stored:
		return errStateful
	case m.mutates:
		mem.version++
	}
	names := n.outputs()
	c := p.newCall(n.operator(), n.name(), args)
	c.result = p.typeOf(n.name())
	if !m.moves && !c.result.IsFloat() && p.readsOtherFloats(n) {
		return errOtherType
	}
	m.op(c)
	maps.DeleteFunc(args, func(_ string, value any) bool { return value == nil })
	if len(args) > 0 {
		c.Fail("its argument %.40q is not supported", slices.Min(slices.Collect(maps.Keys(args))))
	}
	for i, result := range c.results[:min(len(c.results), len(names))] {
		if t, ok := result.(*tensor); ok && !c.Failed() {
			t = c.Cast(t, p.typeOf(names[i]))
			result = t
			c.Check(p.checkResult(t, p.metas[names[i]], m.moves && p.metas[names[i]].Dtype == p.metas[source].Dtype))
			p.name(t, names[i])
		}
		p.values[names[i]] = binding{result, mem, mem.version}
	}
	return c.Err
}

var errOtherType = errors.New("it computes in another element type than the model's input, which is not supported")

// readsOtherFloats reports whether an operand of a node is of a floating-point type other than the model's.
func (p *program) readsOtherFloats(n node) bool {
	for _, input := range n.Inputs {
		value, _ := input.Arg.decode() // it has been decoded once
		r, _ := value.(reference)
		t := p.metas[r.Name].Dtype
		if (input.Name == "self" || input.Name == "other") && isFloat(t.typ()) && t != p.dtype {
			return true
		}
	}
	return false
}

// checkResult compares a result with what PyTorch recorded for it.
func (p *program) checkResult(t *tensor, meta tensorMeta, moved bool) error {
	// There is one floating-point type. The entries of a constant of another may only be moved.
	whole := meta.Dtype.typ() != 0 && !isFloat(meta.Dtype.typ())
	if meta.Dtype != p.dtype && !whole && !(moved && t.IsConstant) {
		return errOtherType
	}
	matches := slices.EqualFunc(t.Shape, meta.Sizes,
		func(size int, recorded symInt) bool { return recorded.Dynamic != nil || size == recorded.Fixed })
	if !matches {
		return fmt.Errorf("its result has shape %v, but the file records %v", t.Shape,
			network.Shape(fixedSizes(meta.Sizes)))
	}
	return nil
}
