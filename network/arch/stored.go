package arch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/lodestar-verifier/lodestar/network"
)

// A Parameter is a tensor with its name in PyTorch's style, such as "features.0.weight".
type Parameter struct {
	Name  string
	Value network.Tensor
}

// A State is a list of parameters, such as a state dict.
type State struct {
	Parameters []Parameter
	// Ordered reports that the list follows the model's definition. If not, only the numbers in the
	// names can tell two layers of one shape apart.
	Ordered bool
}

// A module holds the tensors whose names differ only after the last dot.
type module struct {
	name    string
	tensors map[string]network.Tensor
	used    bool
}

func (m *module) isBatchNorm() bool { return m.tensors["running_mean"].Len() > 0 }

func (m *module) shape() network.Shape {
	if m.isBatchNorm() {
		return m.tensors["running_mean"].Shape
	}
	return m.tensors["weight"].Shape
}

func (s State) modules() []*module {
	var modules []*module
	byName := map[string]*module{}
	for _, p := range s.Parameters {
		dot := strings.LastIndexByte(p.Name, '.')
		name, field := p.Name[:max(dot, 0)], p.Name[dot+1:]
		if field == "num_batches_tracked" {
			continue
		}
		if byName[name] == nil {
			byName[name] = &module{name: name, tensors: map[string]network.Tensor{}}
			modules = append(modules, byName[name])
		}
		byName[name].tensors[field] = p.Value
	}
	if !s.Ordered {
		slices.SortStableFunc(modules, func(a, b *module) int {
			return cmp.Or(slices.CompareFunc(numbersIn(a.name), numbersIn(b.name), compareNumbers), cmp.Compare(a.name, b.name))
		})
	}
	return modules
}

func numbersIn(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsDigit(r) })
}

func lettersIn(name string) []string { return strings.FieldsFunc(name, unicode.IsDigit) }

func compareNumbers(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// String lists the first modules with their shapes, from which a user can write the architecture.
func (s State) String() string { return listModules(s.modules()) }

func listModules(modules []*module) string {
	const most = 16
	var items []string
	for _, m := range modules[:min(len(modules), most)] {
		switch name := cmp.Or(m.name, "(top level)"); {
		case m.isBatchNorm():
			items = append(items, fmt.Sprintf("%s (batch norm) %v", name, m.shape()))
		case m.shape() != nil:
			items = append(items, fmt.Sprintf("%s %v", name, m.shape()))
		default:
			items = append(items, name)
		}
	}
	if len(modules) > most {
		items = append(items, fmt.Sprintf("and %d more", len(modules)-most))
	}
	return strings.Join(items, ", ")
}

// Stored returns the parameters of a state. Each layer takes the module that it names, as in
// "10@head", or else the first one left that has its shape. Every parameter must find a layer.
func Stored(s State) Source { return &stored{s, s.modules()} }

type stored struct {
	State
	modules []*module
}

func (s *stored) elementType() network.Type {
	if slices.ContainsFunc(s.Parameters, func(p Parameter) bool { return p.Value.F64 != nil }) {
		return network.Float64
	}
	return network.Float32
}

func (s *stored) unused() []*module {
	return slices.DeleteFunc(slices.Clone(s.modules), func(m *module) bool { return m.used })
}

// take finds a module with the given shape and no tensors but the given ones.
func (s *stored) take(name string, shape network.Shape, batchNorm bool, fields ...string) (*module, error) {
	left := s.unused()
	if name != "" {
		left = s.modules // a named module may serve twice
	}
	fit := slices.DeleteFunc(slices.Clone(left), func(m *module) bool {
		return name != "" && m.name != name || m.isBatchNorm() != batchNorm || !slices.Equal(m.shape(), shape)
	})
	if len(fit) == 0 {
		return nil, fmt.Errorf("it needs parameters of shape %v, but the file has these left: %s; "+
			"check the layers and the input shape",
			shape, cmp.Or(listModules(left), "none"))
	}
	m := fit[0]
	namedOtherwise := func(o *module) bool { return !slices.Equal(lettersIn(o.name), lettersIn(m.name)) }
	if !s.Ordered && slices.ContainsFunc(fit, namedOtherwise) {
		return nil, fmt.Errorf("the file keeps no order, and several modules fit: %s; "+
			"end the layer with @ and the name of its own", listModules(fit))
	}
	var extra []string
	for field := range m.tensors {
		if !slices.Contains(fields, field) {
			extra = append(extra, field)
		}
	}
	if extra != nil {
		return nil, fmt.Errorf("%s also has the tensor %q, for which this layer has no place",
			m.name, slices.Min(extra))
	}
	m.used = true
	return m, nil
}

func (s *stored) weights(name string, shape network.Shape, bias bool) (weights, error) {
	fields := []string{"weight"}
	if bias {
		fields = append(fields, "bias")
	}
	m, err := s.take(name, shape, false, fields...)
	if err != nil {
		return weights{}, err
	}
	return weights{m.name, m.tensors["weight"], m.tensors["bias"]}, nil
}

func (s *stored) statistics(name string, channels int) (statistics, error) {
	m, err := s.take(name, network.Shape{channels}, true, "weight", "bias", "running_mean", "running_var")
	if err != nil {
		return statistics{}, err
	}
	norm := identity(channels)
	norm.Mean, norm.Variance = m.tensors["running_mean"], m.tensors["running_var"]
	if scale, ok := m.tensors["weight"]; ok {
		norm.Scale = scale
	}
	if bias, ok := m.tensors["bias"]; ok {
		norm.Bias = bias
	}
	return statistics{m.name, norm}, nil
}

func (s *stored) finish() error {
	if left := s.unused(); len(left) > 0 {
		return fmt.Errorf("the architecture has no place for these parameters: %s; list every layer", listModules(left))
	}
	return nil
}

// InputShape returns the input shape that a state of dense layers implies, or nil if it has a
// convolution, which takes images of any size.
func (a *Architecture) InputShape(s State) network.Shape {
	var first network.Shape
	tried := map[int]bool{}
	for _, m := range s.modules() {
		weight := m.shape()
		if len(weight) > 2 {
			return nil
		}
		if len(weight) < 2 || tried[weight[1]] || len(tried) == maxGuesses {
			continue
		}
		tried[weight[1]] = true
		shape := network.Shape{1, weight[1]}
		if _, err := a.Build(shape, Stored(s)); err == nil {
			return shape
		}
		if first == nil {
			first = shape
		}
	}
	return first // with which Build gives the most useful error
}

// maxGuesses bounds the work of [Architecture.InputShape].
const maxGuesses = 8
