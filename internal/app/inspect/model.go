package inspect

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
)

// A Model summarises a network.
type Model struct {
	File       string   `json:"file"`
	Type       string   `json:"type"`
	Inputs     []Tensor `json:"inputs"`
	Outputs    []Tensor `json:"outputs"`
	Parameters int      `json:"parameters"`
	// Activations counts the entries of nonlinear layers, on which the cost of verifying mostly depends.
	Activations int     `json:"activations"`
	Layers      []Layer `json:"layers"`
	network.Names
}

// A Tensor is an input or an output.
type Tensor struct {
	Name  string        `json:"name"`
	Shape network.Shape `json:"shape"`
}

// A Layer is one row of a [Model].
type Layer struct {
	Operator   string        `json:"operator"`
	Name       string        `json:"name"`
	Shape      network.Shape `json:"shape"`
	Parameters int           `json:"parameters"`
	Reads      []int         `json:"reads"` // earlier rows
	Details    string        `json:"details,omitempty"`
}

// Summarize describes a network. A constant counts among the parameters of the first layer that reads it.
func Summarize(file string, net *network.Network) Model {
	m := Model{
		File: file, Type: net.Type.String(), Inputs: tensors(net, net.In), Outputs: tensors(net, net.Out),
		Names: net.Names,
	}
	rows, counted := make([]int, len(net.Layers)), make([]bool, len(net.Layers))
	for i, needed := range net.Needed(slices.Concat(net.In, net.Out)...) {
		l := &net.Layers[i]
		if !needed || isConstant(l) {
			continue
		}
		row := Layer{l.Op.String(), l.Name, append(network.Shape{}, l.Shape...), l.Parameters(), []int{}, details(l.Op)}
		for _, a := range l.Args {
			if arg := &net.Layers[a]; !isConstant(arg) {
				row.Reads = append(row.Reads, rows[a])
			} else if !counted[a] {
				row.Parameters, counted[a] = row.Parameters+arg.Parameters(), true
			}
		}
		if net.IsNonlinear(l) {
			m.Activations += l.Shape.Size()
		}
		rows[i] = len(m.Layers)
		m.Layers = append(m.Layers, row)
		m.Parameters = m.Parameters + row.Parameters
	}
	return m
}

func isConstant(l *network.Layer) bool {
	_, ok := l.Op.(network.Constant)
	return ok
}

func tensors(net *network.Network, values []network.Value) []Tensor {
	list := make([]Tensor, len(values))
	for i, v := range values {
		list[i] = Tensor{net.Layers[v].Name, append(network.Shape{}, net.Layers[v].Shape...)}
	}
	return list
}

func details(op network.Op) string {
	switch op := op.(type) {
	case network.Conv:
		if op.Groups > 1 {
			return fmt.Sprintf("%s, %d groups", window(op.Window), op.Groups)
		}
		return window(op.Window)
	case network.MaxPool:
		return window(op.Window)
	case network.AveragePool:
		return window(op.Window)
	case network.BatchNorm:
		return fmt.Sprintf("epsilon %.6g", op.Epsilon)
	case network.LeakyReLU:
		return fmt.Sprintf("slope %.6g", op.Alpha)
	case network.Elu:
		return fmt.Sprintf("alpha %.6g", op.Alpha)
	case network.Power:
		return fmt.Sprintf("exponent %.6g", op.Exponent)
	case network.Clip:
		return fmt.Sprintf("to [%.6g, %.6g]", op.Min, op.Max)
	case network.Softmax:
		return fmt.Sprint("axis ", op.Axis)
	case network.LpNorm:
		return fmt.Sprintf("axis %d, p %d", op.Axis, op.P)
	case network.Reduce:
		return fmt.Sprint("axes ", network.Shape(op.Axes))
	case network.Cast:
		return fmt.Sprint("to ", op.To)
	}
	return ""
}

func window(w network.Window) string {
	text := fmt.Sprint("kernel ", network.Shape(w.Kernel))
	if slices.Max(w.Strides) > 1 {
		text += fmt.Sprint(", strides ", network.Shape(w.Strides))
	}
	if slices.Max(w.Pads) > 0 {
		text += fmt.Sprint(", pads ", network.Shape(w.Pads))
	}
	if slices.Max(w.Dilations) > 1 {
		text += fmt.Sprint(", dilations ", network.Shape(w.Dilations))
	}
	return text
}

// Totals gives the sizes in one line.
func (m Model) Totals() string {
	size := func(list []Tensor) (n int) {
		for _, t := range list {
			n += t.Shape.Size()
		}
		return n
	}
	return strings.Join([]string{m.Type, words.Count(size(m.Inputs), "input"), words.Count(size(m.Outputs), "output"),
		words.Count(m.Parameters, "parameter"), words.Count(m.Activations, "activation")}, ", ")
}

// String returns the totals and a table of the layers. It tells what a layer reads unless that is the row above.
func (m Model) String() string {
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "  #\tLayer\tName\tShape\tParameters\t")
	for i, l := range m.Layers {
		var notes []string
		if len(l.Reads) > 0 && !slices.Equal(l.Reads, []int{i - 1}) {
			notes = append(notes, "reads "+strings.Trim(network.Shape(l.Reads).String(), "[]"))
		}
		if l.Details != "" {
			notes = append(notes, l.Details)
		}
		if len(m.Outputs) > 1 && l.Name != "" && slices.ContainsFunc(m.Outputs, func(t Tensor) bool {
			return t.Name == l.Name
		}) {
			notes = append(notes, "an output")
		}
		name, parameters := "", ""
		if l.Name != "" {
			name = words.Printable(l.Name)
		}
		if l.Parameters > 0 {
			parameters = words.Whole(l.Parameters)
		}
		fmt.Fprintf(w, "  %d\t%s\t%s\t%v\t%s\t%s\n", i, l.Operator, name, l.Shape, parameters,
			strings.Join(notes, "; "))
	}
	w.Flush()
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s\n", m.File, m.Totals())
	for line := range strings.Lines(table.String()) {
		fmt.Fprintln(&text, strings.TrimRight(line, " \n"))
	}
	if n := len(m.Classes); n > 0 {
		const shown = 20
		fmt.Fprintf(&text, "  Its %d classes, from output 0: %.40q\n", n, m.Classes[:min(n, shown)])
	}
	if m.Features != nil {
		source := "Its features:"
		if m.Features.Observed {
			source = "Its features, as its training data showed them:"
		}
		fmt.Fprintf(&text, "  %s\n", source)
		for line := range strings.Lines(Features(m.Features)) {
			fmt.Fprintf(&text, "    %s", line)
		}
	}
	return text.String()
}
