package nnet

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/network"
)

// A reader hands out lines of numbers, and keeps its first error.
type reader struct {
	ctx  context.Context
	text []byte
	line int
	open bool // nothing follows the last line read: no comma, space or line break
	err  error
}

func (r *reader) fail(format string, values ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %s", r.line, fmt.Sprintf(format, values...))
	}
}

// nextLine returns the next line that is neither empty nor a comment, or nil.
func (r *reader) nextLine() []byte {
	r.err = cmp.Or(r.err, context.Cause(r.ctx))
	for len(r.text) > 0 && r.err == nil {
		end := bytes.IndexAny(r.text, "\r\n")
		if end < 0 {
			end = len(r.text)
		}
		line := bytes.TrimLeft(bytes.TrimRight(r.text[:end], ", \t"), " \t")
		r.open = end == len(r.text) && bytes.HasSuffix(r.text, line)
		r.text = bytes.TrimPrefix(bytes.TrimPrefix(r.text[end:], []byte("\r")), []byte("\n"))
		r.line++
		if len(line) > 0 && !bytes.HasPrefix(line, []byte("//")) {
			return line
		}
	}
	return nil
}

// finish checks that the file ends after its last layer, and not inside a number, where a cut would
// leave another number. It returns the reader's error.
func (r *reader) finish() error {
	if r.open {
		r.fail("the file ends in a number, so it may be cut short; if it is whole, add a line break at its end")
	}
	if r.nextLine() != nil {
		r.fail("it follows the last layer; do the sizes in the header list every layer?")
	}
	return r.err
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
			r.fail("%.40q among %s is not a number; numbers have a decimal point, and commas between them",
				field, what)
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
	weights := r.rows(outputs, inputs, fmt.Sprint("the weights of layer ", number))
	biases := r.rows(outputs, 1, fmt.Sprint("the biases of layer ", number))
	return network.Dense{
		Weight: network.Tensor{Shape: network.Shape{outputs, inputs}, F64: weights},
		Bias:   network.Tensor{Shape: network.Shape{outputs}, F64: biases},
	}
}

func (r *reader) rows(count, width int, what string) []float64 {
	values := make([]float64, 0, min(count*width, len(r.text)/2)) // the header may overstate
	for i := 0; i < count && r.err == nil; i++ {
		values = r.numbers(values, what)
		if row := values[i*width:]; len(row) != width {
			r.fail("it has %d numbers, but a line of %s has %d; check the sizes in the header",
				len(row), what, width)
		} else if !roundoff.Finite(row...) {
			r.fail("%s must be finite; check whether training diverged", what)
		}
	}
	return values
}
