package certificate

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// version is that of the format which this package writes. It reads those from oldestVersion on, each of which only
// adds to the one before.
const version, oldestVersion = 3, 2

const formatName = "lodestar-certificate"

// A Header says what a certificate is for.
type Header struct {
	// Arithmetic is "real", or "float32" if the proof covers the model's float32 execution too.
	Arithmetic string `json:"arithmetic"`
	// The SHA-256 sums of the files that the networks and the query were read from, if any.
	Models   []string `json:"models,omitempty"`
	Property string   `json:"property,omitempty"`
	// Group is the most cases of a box that count as one problem, or 0 for all of them.
	Group int `json:"group,omitempty"`
	// Tentative tells that the search began in the model's own arithmetic, whose problems the steps may open too.
	Tentative bool `json:"tentative,omitempty"`
}

// functions names those that the checker knows, but for the powers.
var functions = strings.Fields(`relu jump stairs index square reciprocal exp log sigmoid tanh softplus elu erf
	gelu gelu-tanh silu hardswish sin cos tan atan asin asinh`)

// Supports returns an error unless the checker knows every function of g.
func Supports(g *graph.Graph) error {
	for _, n := range g.Nodes {
		_, isPower := n.Func.(relax.Power)
		if n.Kind == graph.Function && !isPower && !slices.Contains(functions, n.Func.Name()) {
			return fmt.Errorf("certificates do not cover the function %s of layer %q; verify without a certificate",
				n.Func.Name(), n.Name)
		}
	}
	return nil
}

// firstLine is the JSON that a certificate starts with.
type firstLine struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Header
}

// NewWriter starts a certificate on w. Write it the encodings of the steps, the last of them [End],
// and close it, which leaves w open.
func NewWriter(w io.Writer, h Header) (io.WriteCloser, error) {
	z, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	return z, json.NewEncoder(z).Encode(firstLine{formatName, version, h})
}

// A Reader reads the steps of a certificate in order.
type Reader struct {
	Header
	codec codec
	steps int // read so far
}

// NewReader reads the header of a certificate.
func NewReader(r io.Reader) (*Reader, error) {
	foreign := errors.New("this is not a certificate, or its start is damaged; write one with verify --proof")
	z, err := gzip.NewReader(r)
	if err != nil {
		return nil, foreign
	}
	in := bufio.NewReaderSize(z, 1<<16)
	var first firstLine
	if line, err := in.ReadSlice('\n'); err != nil || json.Unmarshal(line, &first) != nil || first.Format != formatName {
		return nil, foreign
	}
	if first.Version < oldestVersion || first.Version > version {
		return nil, fmt.Errorf("the certificate has format version %d, and this release reads versions %d to %d; "+
			"write it again", first.Version, oldestVersion, version)
	}
	return &Reader{first.Header, codec{in: in}, 0}, nil
}

// Read overwrites s with the next step, reusing its lists. It returns an [End] only if the file ends
// there, with the right count and checksum.
func (r *Reader) Read(s *Step) error {
	*s = Step{
		Values: s.Values[:0], Phases: s.Phases[:0], Multipliers: s.Multipliers[:0], Terms: s.Terms[:0],
		Marks: s.Marks[:0],
	}
	c := &r.codec
	if c.step(s); s.Kind == End && c.err == nil {
		if s.Other != r.steps {
			c.fail(fmt.Errorf("it has %d steps, and should have %d", r.steps, s.Other))
		} else if _, err := c.in.ReadByte(); err == nil {
			c.fail(errors.New("there is more after its last step"))
		} else if err != io.EOF {
			c.fail(err)
		}
	}
	if r.steps++; c.err != nil {
		return fmt.Errorf("the certificate is cut short or damaged: %w", c.err)
	}
	return nil
}
