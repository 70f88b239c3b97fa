// Package network describes a neural network as plain, immutable data: a list of layers over
// tensors of fixed shape, with a reference evaluation. A [Builder] makes one and checks it.
//
// Tensors are row-major, and layers mean what the ONNX operators of the same names mean.
package network

// A Network is a list of layers, each reading only earlier ones.
type Network struct {
	Type    Type // the floating-point type of the inputs; each also has its own, as a layer
	Layers  []Layer
	In, Out []Value // the input and output tensors, in order
	Names   Names
	Limits  Limits
	// Defaults has the values of the inputs that are fixed: the layers hold them as constants.
	Defaults map[Value][]float64
}

// A Value is the tensor that a layer yields: an index into [Network.Layers].
type Value int

// A Layer applies an operator to earlier values.
type Layer struct {
	Op    Op
	Args  []Value
	Shape Shape
	Type  Type
	Name  string // the name of the tensor that it yields, or empty
	Node  string // the model's own name for the layer, or empty
}

// An Op is one of this package's operators, held by value: [Input], [Constant], [Dense], [Conv],
// [BatchNorm], [MaxPool], [AveragePool], [Dropout], [Activation], [LeakyReLU], [Clip], [Elu],
// [HardSigmoid], [Power], [Softmax], [MaskedSoftmax], [LpNorm], [Binary], [Reduce], [Reshape], [Select], [Resample],
// [Cast], [Relation], [Where], [Quantize], [ArgMax] or [OneHot].
type Op interface {
	// String returns the operator's usual name, such as "Conv" or "ReLU".
	String() string
	// resolve checks the operator against its arguments' shapes. It returns the operator with its
	// defaults filled in, and the shape of the result.
	resolve(args []Shape) (Op, Shape, error)
	// eval fills c.out, which starts as zeros. The caller rounds the result to c.typ.
	eval(c *call)
}

// Inputs returns the number of entries in all input tensors.
func (n *Network) Inputs() int { return n.Size(n.In...) }

// Outputs returns the number of entries in all output tensors.
func (n *Network) Outputs() int { return n.Size(n.Out...) }

// Size returns the number of entries in all the given tensors.
func (n *Network) Size(values ...Value) int {
	size := 0
	for _, v := range values {
		size += n.Layers[v].Shape.Size()
	}
	return size
}

// Find returns the tensor with the given name.
func (n *Network) Find(name string) (v Value, ok bool) {
	for i := range n.Layers {
		if name != "" && n.Layers[i].Name == name {
			return Value(i), true
		}
	}
	return 0, false
}

// Needed reports for each layer whether the given values depend on it.
func (n *Network) Needed(values ...Value) []bool {
	needed := make([]bool, len(n.Layers))
	for _, v := range values {
		needed[v] = true
	}
	for i := len(n.Layers) - 1; i >= 0; i-- {
		if needed[i] {
			for _, a := range n.Layers[i].Args {
				needed[a] = true
			}
		}
	}
	return needed
}

// Logits returns the argument of a final Softmax, if the network's only output is one whose classes
// are all of its entries. In real arithmetic the logits are in the same order as the outputs.
func (n *Network) Logits() (v Value, ok bool) {
	for l := &n.Layers[n.Out[0]]; len(n.Out) == 1; l = &n.Layers[l.Args[0]] {
		switch op := l.Op.(type) {
		case Softmax:
			return l.Args[0], l.Shape[op.Axis] == l.Shape.Size()
		case Reshape, Dropout:
		case Cast:
			if !op.To.IsFloat() {
				return 0, false
			}
		default:
			return 0, false
		}
	}
	return 0, false
}

// Label names the layer in messages: by its node, its tensor or its operator.
func (l *Layer) Label() string {
	switch {
	case l.Node != "":
		return l.Node
	case l.Name != "":
		return l.Name
	}
	return l.Op.String()
}

// Tensors returns the constants that the layer stores, some of which may be empty.
func (l *Layer) Tensors() []Tensor {
	if op, ok := l.Op.(interface{ tensors() []Tensor }); ok {
		return op.tensors()
	}
	return nil
}

// Parameters returns the number of constants that the layer stores.
func (l *Layer) Parameters() int {
	n := 0
	for _, t := range l.Tensors() {
		n += t.Len()
	}
	return n
}
