// Package nnet reads the .nnet format of Reluplex and Marabou: dense layers with ReLU between them.
package nnet

import (
	"bytes"
	"context"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lodestar-verifier/lodestar/network"
)

// Options choose between the two functions that a file describes.
type Options struct {
	// Physical applies the header: inputs are clamped to their limits and normalised, and outputs
	// are scaled back. The default is the bare weights, to which published properties refer. That
	// network has the normalised limits as its [network.Limits].
	Physical bool
}

// Recognize reports whether data starts as a .nnet file does: with a comment, or a list of whole numbers.
func Recognize(data []byte) bool {
	text := bytes.TrimLeft(decodeText(data[:min(len(data), 256)]), " \t\r\n")
	rest := bytes.TrimLeft(text, "0123456789 \t\r\n")
	return bytes.HasPrefix(text, []byte("//")) || len(rest) < len(text) && bytes.HasPrefix(rest, []byte(","))
}

func decodeText(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // bad text fails as a bad number
	return text
}

// Decode returns the network in data. It computes in float64, which keeps most of the file's digits.
func Decode(data []byte, opts Options) (*network.Network, error) {
	return DecodeContext(context.Background(), data, opts)
}

// DecodeContext is [Decode], but stops when ctx ends.
func DecodeContext(ctx context.Context, data []byte, opts Options) (*network.Network, error) {
	r := &reader{ctx: ctx, text: decodeText(data)}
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
	if err := r.finish(); err != nil {
		return nil, err
	}
	if opts.Physical {
		x = h.restore(b, x)
	}
	b.Name(x, "output", "")
	net, err := b.Network(x)
	if err == nil && !opts.Physical {
		net.Limits = h.limits()
	}
	return net, err
}
