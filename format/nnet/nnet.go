// Package nnet reads the .nnet format of Reluplex and Marabou: dense layers with ReLU between them.
package nnet

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/network"
)

// Options choose between the two functions that a file describes.
type Options struct {
	// Physical applies the header: inputs are clamped to their limits and normalised, and outputs
	// are scaled back. The default is the bare weights, to which published properties refer.
	Physical bool
}

// Recognize reports whether data starts as a .nnet file does: with a comment, or a list of whole numbers.
func Recognize(data []byte) bool {
	text := bytes.TrimLeft(decodeText(data[:min(len(data), 256)]), " \t\r\n")
	rest := bytes.TrimLeft(text, "0123456789 ")
	return bytes.HasPrefix(text, []byte("//")) || len(rest) < len(text) && bytes.HasPrefix(rest, []byte(","))
}

func decodeText(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // bad text fails as a bad number
	return text
}

// Decode returns the network in data. It computes in float64, which keeps most of the file's digits.
func Decode(data []byte, opts Options) (*network.Network, error) {
	r := &reader{text: decodeText(data)}
	h := r.header()
	if r.err != nil {
		return nil, r.err
	}
	b := network.NewBuilder(network.Float64)
	x := b.Input("input", network.Shape{1, h.sizes[0]})
	if opts.Physical {
		if err := h.check(); err != nil {
			return nil, err
		}
		x = h.normalise(b, x)
	}
	for i := 1; i < len(h.sizes) && r.err == nil; i++ {
		if i > 1 {
			x = b.Add(network.ReLU, x)
		}
		x = b.Add(r.layer(i, h.sizes[i-1], h.sizes[i]), x)
	}
	if r.nextLine() != nil {
		r.fail("it follows the last layer; do the sizes in the header list every layer?")
	}
	if r.err != nil {
		return nil, r.err
	}
	if opts.Physical {
		x = h.restore(b, x)
	}
	b.Name(x, "output", "")
	return b.Network(x)
}

// A header holds the layers' sizes and the normalisation. The last mean and range are the outputs'.
type header struct {
	sizes                         []int
	minima, maxima, means, ranges []float64
}

func (r *reader) header() (h header) {
	counts := r.sizes("the numbers of layers, inputs and outputs")
	if len(counts) < 3 {
		r.fail("it should give the numbers of layers, inputs and outputs, and the widest layer")
		return h
	}
	h.sizes = r.sizes("the sizes of the layers")
	if n := len(h.sizes); n != counts[0]+1 || h.sizes[0] != counts[1] || h.sizes[n-1] != counts[2] {
		r.fail("it should list %d sizes, from %d inputs to %d outputs", counts[0]+1, counts[1], counts[2])
	}
	r.numbers(nil, "the obsolete flag")
	h.minima, h.maxima = r.numbers(nil, "the inputs' minima"), r.numbers(nil, "the inputs' maxima")
	h.means, h.ranges = r.numbers(nil, "the means"), r.numbers(nil, "the ranges")
	return h
}

// check is needed only to apply the header. Some files in use have headers of other lengths.
func (h header) check() error {
	n := h.sizes[0]
	if len(h.minima) != n || len(h.maxima) != n || len(h.means) != n+1 || len(h.ranges) != n+1 {
		return fmt.Errorf("to be applied, the header needs %d minima and maxima and %d means and ranges; correct it, or use the bare weights", n, n+1)
	}
	for i, width := range h.ranges {
		if width == 0 || !roundoff.Finite(width, h.means[i]) || i < n && !(h.minima[i] <= h.maxima[i] && roundoff.Finite(h.minima[i], h.maxima[i])) {
			return fmt.Errorf("entry %d of the header has a range of 0, crossed limits or an infinite value; correct it, or use the bare weights", i+1)
		}
	}
	return nil
}

func with(b *network.Builder, op network.Binary, x network.Value, values []float64) network.Value {
	return b.Add(op, x, b.Add(network.Constant{Value: network.Tensor{Shape: network.Shape{len(values)}, F64: values}}))
}

func (h header) normalise(b *network.Builder, x network.Value) network.Value {
	n := h.sizes[0]
	x = with(b, network.Min, with(b, network.Max, x, h.minima), h.maxima)
	return with(b, network.Div, with(b, network.Sub, x, h.means[:n]), h.ranges[:n])
}

func (h header) restore(b *network.Builder, y network.Value) network.Value {
	n := h.sizes[0]
	return with(b, network.Add, with(b, network.Mul, y, h.ranges[n:]), h.means[n:])
}

// A reader hands out lines of numbers, and keeps its first error.
type reader struct {
	text []byte
	line int
	err  error
}

func (r *reader) fail(format string, values ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %s", r.line, fmt.Sprintf(format, values...))
	}
}

// nextLine returns the next line that is neither empty nor a comment, or nil.
func (r *reader) nextLine() []byte {
	for len(r.text) > 0 && r.err == nil {
		end := bytes.IndexAny(r.text, "\r\n")
		if end < 0 {
			end = len(r.text)
		}
		line := bytes.TrimLeft(bytes.TrimRight(r.text[:end], ", \t"), " \t")
		r.text = bytes.TrimPrefix(bytes.TrimPrefix(r.text[end:], []byte("\r")), []byte("\n"))
		if r.line++; len(line) > 0 && !bytes.HasPrefix(line, []byte("//")) {
			return line
		}
	}
	return nil
}

// numbers appends those of the next line, which holds what the message calls them.
func (r *reader) numbers(dst []float64, what string) []float64 {
	line := r.nextLine()
	if line == nil {
		r.fail("the file ends before %s; is it cut short?", what)
		return dst
	}
	for field := range bytes.SplitSeq(line, []byte(",")) {
		x, err := strconv.ParseFloat(string(bytes.TrimSpace(field)), 64)
		if err != nil {
			r.fail("%.40q among %s is not a number; numbers have a decimal point, and commas between them", field, what)
			return dst
		}
		dst = append(dst, x)
	}
	return dst
}

func (r *reader) sizes(what string) []int {
	var sizes []int
	for _, x := range r.numbers(nil, what) {
		if x < 1 || x > network.MaxNeurons || x != math.Trunc(x) {
			r.fail("%v among %s is not a whole number from 1 to %d", x, what, network.MaxNeurons)
			return nil
		}
		sizes = append(sizes, int(x))
	}
	return sizes
}

func (r *reader) layer(number, inputs, outputs int) network.Dense {
	return network.Dense{
		Weight: network.Tensor{Shape: network.Shape{outputs, inputs}, F64: r.rows(outputs, inputs, fmt.Sprint("the weights of layer ", number))},
		Bias:   network.Tensor{Shape: network.Shape{outputs}, F64: r.rows(outputs, 1, fmt.Sprint("the biases of layer ", number))},
	}
}

func (r *reader) rows(count, width int, what string) []float64 {
	values := make([]float64, 0, min(count*width, len(r.text)/2)) // the header may overstate
	for i := 0; i < count && r.err == nil; i++ {
		values = r.numbers(values, what)
		if row := values[i*width:]; len(row) != width {
			r.fail("it has %d numbers, but a line of %s has %d; check the sizes in the header", len(row), what, width)
		} else if !roundoff.Finite(row...) {
			r.fail("%s must be finite; check whether training diverged", what)
		}
	}
	return values
}
