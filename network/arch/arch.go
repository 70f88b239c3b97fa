// Package arch describes a chain of layers in one short string, such as "256,relu,10" or
// "conv:16:3,bn,relu,maxpool:2,10", and builds the network from fresh or stored parameters.
package arch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/network"
)

// maxLayers limits the length of an architecture.
const maxLayers = 4096

// Syntax describes the string for a command's help.
const Syntax = `layers between commas, such as 256,relu,10 or conv:16:3,bn,relu,maxpool:2,10:
N (dense), conv:CHANNELS:KERNEL[:STRIDE[:PAD]], maxpool:K, avgpool:K, globalpool,
bn[:EPS], dropout[:P], flatten, relu, leakyrelu[:SLOPE], sigmoid, tanh, softmax`

// An Architecture is a chain of layers without their parameters.
type Architecture struct{ layers []layer }

// A layer is one item of the string.
type layer struct {
	text   string
	module string // the name of its stored parameters, if the string gives one
	add    step
}

// A step adds a layer to a chain.
type step func(*chain) error

// A Source supplies the parameters of a chain's layers in order: [Fresh] or [Stored].
type Source interface {
	elementType() network.Type
	// weights returns those of a dense or convolutional layer. The module's name may be empty.
	weights(module string, shape network.Shape, bias bool) (weights, error)
	statistics(module string, channels int) (statistics, error)
	// finish reports parameters that no layer took.
	finish() error
}

type weights struct {
	module       string
	weight, bias network.Tensor
}

type statistics struct {
	module string
	network.BatchNorm
}

// Parse reads an architecture string.
func Parse(text string) (*Architecture, error) {
	if strings.Count(text, ",") >= maxLayers {
		return nil, fmt.Errorf("the architecture exceeds the limit of %d layers", maxLayers)
	}
	var a Architecture
	for i, item := range strings.Split(text, ",") {
		l := layer{text: strings.TrimSpace(item)}
		spec, module, _ := strings.Cut(l.text, "@")
		add, err := parseLayer(strings.ToLower(spec))
		if err != nil {
			return nil, l.describe(i, err)
		}
		l.add, l.module = add, module
		a.layers = append(a.layers, l)
	}
	return &a, nil
}

// String returns the text that [Parse] read, without spaces around its items.
func (a *Architecture) String() string {
	items := make([]string, len(a.layers))
	for i, l := range a.layers {
		items[i] = l.text
	}
	return strings.Join(items, ",")
}

func (l layer) describe(i int, err error) error {
	return fmt.Errorf("layer %d (%q) of the architecture: %w", i+1, l.text, err)
}

// Build returns the network for inputs of the given shape, which starts with the batch dimension.
// A dense layer flattens its input. A source serves one call.
func (a *Architecture) Build(input network.Shape, source Source) (*network.Network, error) {
	if len(input) < 2 || slices.Min(input) < 1 {
		return nil, fmt.Errorf("the input shape %v needs a batch dimension and positive sizes, as in 1,784", input)
	}
	c := chain{builder: network.NewBuilder(source.elementType()), source: source}
	c.last = c.builder.Input("input", input)
	if err := c.builder.Err(); err != nil {
		return nil, err
	}
	for i, l := range a.layers {
		c.module = l.module
		if err := l.add(&c); err != nil {
			return nil, l.describe(i, err)
		}
	}
	if err := source.finish(); err != nil {
		return nil, err
	}
	c.builder.Name(c.last, "output", c.builder.Layer(c.last).Node)
	return c.builder.Network(c.last)
}

// A chain is a network under construction.
type chain struct {
	builder *network.Builder
	source  Source
	last    network.Value
	module  string // of the layer being added
}

func (c *chain) shape() network.Shape { return c.builder.Shape(c.last) }

func (c *chain) add(op network.Op, node string) (err error) {
	c.last, err = c.builder.Try(op, c.last)
	if err == nil {
		c.builder.Name(c.last, node, node)
	}
	return err
}

func (c *chain) flatten() error {
	in := c.shape()
	if len(in) == 2 {
		return nil
	}
	return c.add(network.Reshape{Shape: network.Shape{in[0], in[1:].Size()}}, "")
}
