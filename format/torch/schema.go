package torch

import (
	"encoding/json"
	"fmt"
	"math"
)

// The parts of an exported program's JSON that are in use. Its unions are objects with one key.
type (
	programFile struct {
		Version     struct{ Major, Minor int } `json:"schema_version"`
		GraphModule struct {
			Graph struct {
				Nodes   []node
				Tensors map[string]tensorMeta `json:"tensor_values"`
			}
			Signature struct {
				Inputs  []map[string]spec `json:"input_specs"`
				Outputs []map[string]spec `json:"output_specs"`
			}
		} `json:"graph_module"`
		constraints
	}

	// The constraints on dynamic sizes: a range for each symbol, and conditions in Python.
	constraints struct {
		Ranges map[string]sizeRange `json:"range_constraints"`
		Guards []string             `json:"guards_code"`
	}

	sizeRange struct {
		Min *int `json:"min_val"`
		Max *int `json:"max_val"`
	}

	node struct {
		Target string
		Inputs []struct {
			Name string
			Arg  argument
		}
		Outputs []argument
	}

	// A spec ties an input or output of the graph to the user or to a stored tensor.
	spec struct {
		Arg struct {
			Name   string
			Tensor *reference `json:"as_tensor"`
		}
		Parameter string `json:"parameter_name"`
		Buffer    string `json:"buffer_name"`
		Constant  string `json:"tensor_constant_name"`
	}

	reference struct{ Name string }

	argument map[string]json.RawMessage

	tensorMeta struct {
		Dtype          scalarType
		Sizes, Strides []symInt
		Offset         symInt `json:"storage_offset"`
		Layout         int
	}

	// A symInt is a fixed size, or a dynamic one with the value that it had in the example.
	symInt struct {
		Fixed   int      `json:"as_int"`
		Dynamic *symExpr `json:"as_expr"`
	}

	symExpr struct {
		Expression string `json:"expr_str"`
		Hint       symHint
	}

	symHint struct {
		Value int `json:"as_int"`
	}

	payloadIndex struct{ Config map[string]payload }

	payload struct {
		Path    string     `json:"path_name"`
		Pickled bool       `json:"use_pickle"`
		Meta    tensorMeta `json:"tensor_meta"`
	}
)

const (
	schemaMajor   = 8
	stridedLayout = 7
)

func fixedSizes(sizes []symInt) []int {
	fixed := make([]int, len(sizes))
	for i, s := range sizes {
		fixed[i] = s.Fixed
	}
	return fixed
}

// decode returns the argument as a call takes it, but with a reference for each named value.
func (a argument) decode() (any, error) {
	for kind, raw := range a {
		if len(a) > 1 {
			break
		}
		switch kind {
		case "as_none", "as_scalar_type", "as_memory_format", "as_layout", "as_device":
			return nil, nil
		case "as_tensor":
			return unmarshal[reference](raw)
		case "as_name":
			name, err := unmarshal[string](raw)
			return reference{name}, err
		case "as_int":
			return unmarshal[int](raw)
		case "as_bool":
			return unmarshal[bool](raw)
		case "as_string":
			return unmarshal[string](raw)
		case "as_float":
			return decodeFloat(raw)
		case "as_sym_int", "as_sym_bool", "as_sym_float", "as_optional_tensor":
			return decodeInner(raw)
		case "as_ints", "as_floats", "as_bools", "as_tensors":
			return decodeList(raw,
				func(raw json.RawMessage) (any, error) { return argument{kind[:len(kind)-1]: raw}.decode() })
		case "as_sym_ints", "as_optional_tensors":
			return decodeList(raw, decodeInner)
		}
		return nil, fmt.Errorf("an argument of the kind %.40q is not supported", kind)
	}
	return nil, fmt.Errorf("an argument has %d kinds", len(a))
}

func unmarshal[T any](raw []byte) (value T, err error) {
	err = json.Unmarshal(raw, &value)
	return value, err
}

// decodeInner reads a union inside an argument, which nests no further.
func decodeInner(raw json.RawMessage) (any, error) {
	inner, err := unmarshal[argument](raw)
	if err != nil {
		return nil, err
	}
	for _, kind := range []string{"as_name", "as_int", "as_bool", "as_float", "as_tensor", "as_none"} {
		if inner[kind] != nil {
			return inner.decode()
		}
	}
	return nil, fmt.Errorf("the argument %.40q is not supported", raw)
}

func decodeList(raw json.RawMessage, decode func(json.RawMessage) (any, error)) (any, error) {
	raws, err := unmarshal[[]json.RawMessage](raw)
	list := make([]any, len(raws))
	for i := 0; i < len(raws) && err == nil; i++ {
		list[i], err = decode(raws[i])
	}
	return list, err
}

func decodeFloat(raw json.RawMessage) (any, error) {
	switch string(raw) {
	case `"Infinity"`:
		return math.Inf(1), nil
	case `"-Infinity"`:
		return math.Inf(-1), nil
	}
	return unmarshal[float64](raw)
}
