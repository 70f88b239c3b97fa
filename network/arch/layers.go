package arch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/network"
)

// parseLayer reads one item, such as "conv:16:3:pad=1".
func parseLayer(spec string) (step, error) {
	fields := strings.Split(spec, ":")
	for i := range fields {
		fields[i] = strings.TrimSpace(fields[i])
	}
	if name := fields[0]; name != "" && name[0] >= '0' && name[0] <= '9' {
		fields = slices.Insert(fields, 0, "dense")
	}
	args := &arguments{fields: fields[1:]}
	add := layerNamed(fields[0], args)
	if add == nil {
		return nil, errors.New("unknown layer; the architecture lists " + strings.ReplaceAll(Syntax, "\n", " "))
	}
	return add, args.finish()
}

func layerNamed(name string, args *arguments) step {
	switch name {
	case "dense", "linear":
		return dense(args)
	case "conv":
		return conv(args)
	case "bn", "batchnorm":
		return batchNorm(args)
	case "maxpool":
		return pool(args,
			func(w network.Window, ceil bool) network.Op { return network.MaxPool{Window: w, Ceil: ceil} })
	case "avgpool":
		return pool(args, func(w network.Window, ceil bool) network.Op {
			return network.AveragePool{Window: w, Ceil: ceil, CountPads: true}
		})
	case "globalpool":
		return globalPool
	case "flatten":
		return (*chain).flatten
	case "dropout":
		return fixed(network.Dropout{Ratio: args.number("p", 0.5, 0, 1)})
	case "leakyrelu":
		return fixed(network.LeakyReLU{Alpha: args.number("slope", 0.01, 0, 1)})
	case "relu":
		return fixed(network.ReLU)
	case "sigmoid":
		return fixed(network.Sigmoid)
	case "tanh":
		return fixed(network.Tanh)
	case "softmax":
		return fixed(network.Softmax{Axis: 1})
	}
	return nil
}

func fixed(op network.Op) step { return func(c *chain) error { return c.add(op, "") } }

func dense(args *arguments) step {
	bias := !args.flag("nobias")
	units := args.count("units", required)
	return func(c *chain) error {
		if err := c.flatten(); err != nil {
			return err
		}
		w, err := c.weights(network.Shape{units, c.shape()[1]}, bias)
		if err != nil {
			return err
		}
		return c.add(network.Dense{Weight: w.weight, Bias: w.bias}, w.module)
	}
}

func (c *chain) weights(shape network.Shape, bias bool) (weights, error) {
	if err := shape.Check(); err != nil {
		return weights{}, err
	}
	return c.source.weights(c.module, shape, bias)
}

func conv(args *arguments) step {
	bias := !args.flag("nobias")
	channels := args.count("channels", required)
	window := parseWindow(args, false)
	window.dilation = args.sizes("dilation", 1, []int{1})
	groups := args.count("groups", 1)
	return func(c *chain) error {
		in := c.shape()
		w, err := window.over(in)
		if err != nil {
			return err
		}
		if in[1]%groups != 0 {
			return fmt.Errorf("%d input channels do not divide into %d groups", in[1], groups)
		}
		p, err := c.weights(append(network.Shape{channels, in[1] / groups}, w.Kernel...), bias)
		if err != nil {
			return err
		}
		return c.add(network.Conv{Weight: p.weight, Bias: p.bias, Window: w, Groups: groups}, p.module)
	}
}

func batchNorm(args *arguments) step {
	epsilon := args.number("eps", 1e-5, 0, 1)
	return func(c *chain) error {
		s, err := c.source.statistics(c.module, c.shape()[1])
		if err != nil {
			return err
		}
		s.Epsilon = epsilon
		return c.add(s.BatchNorm, s.module)
	}
}

func pool(args *arguments, op func(w network.Window, ceil bool) network.Op) step {
	ceil := args.flag("ceil")
	window := parseWindow(args, true)
	return func(c *chain) error {
		w, err := window.over(c.shape())
		if err != nil {
			return err
		}
		return c.add(op(w, ceil), "")
	}
}

func globalPool(c *chain) error {
	return c.add(network.AveragePool{Window: network.Window{Kernel: c.shape()[2:]}}, "")
}

// A window has one size for all spatial axes, or one for each.
type window struct {
	kernel, stride, pad, dilation []int
	same                          bool // pad so that a stride of 1 keeps the size
}

func parseWindow(args *arguments, tiled bool) window {
	w := window{same: args.flag("pad=same") || args.flag("same"), dilation: []int{1}, pad: []int{0}, stride: []int{1}}
	w.kernel = args.sizes("kernel", 1, nil)
	if tiled {
		w.stride = w.kernel
	}
	w.stride = args.sizes("stride", 1, w.stride)
	if !w.same {
		w.pad = args.sizes("pad", 0, w.pad)
	}
	return w
}

func (w window) over(in network.Shape) (network.Window, error) {
	axes := len(in) - 2
	if axes == 0 {
		return network.Window{}, fmt.Errorf("it needs channels and positions, as in 1,3,32,32, "+
			"but its input has shape %v", in)
	}
	for _, list := range []*[]int{&w.kernel, &w.stride, &w.pad, &w.dilation} {
		if len(*list) == 1 {
			*list = slices.Repeat(*list, axes)
		}
		if len(*list) != axes {
			return network.Window{}, fmt.Errorf("it gives %d sizes, "+
				"but its input of shape %v has %d axes after the batch and channels", len(*list), in, axes)
		}
	}
	out := network.Window{Kernel: w.kernel, Strides: w.stride, Dilations: w.dilation, Pads: slices.Concat(w.pad, w.pad)}
	if w.same {
		out.Pads = SamePads(w.kernel, w.dilation)
	}
	return out, nil
}

// SamePads returns the pads with which a window of stride 1 keeps its input's size. As in
// PyTorch, an odd one goes at the end.
func SamePads(kernel, dilations []int) []int {
	pads := make([]int, 2*len(kernel))
	for a, k := range kernel {
		total := (k - 1) * dilations[a]
		pads[a], pads[a+len(kernel)] = total/2, total-total/2
	}
	return pads
}
