// Package inspect describes models and properties to people.
package inspect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Report describes the files that could be read, and lists what stands in the way of verifying them.
type Report struct {
	Models   []Model   `json:"models"`
	Property *Property `json:"property"`
	// Fits is set if there are models and a property, and they can be verified together.
	Fits     bool     `json:"fits"`
	Problems []string `json:"problems"`

	Query *property.Query `json:"-"` // that Property describes
}

// Files describes models and at most one property, and goes on after a bad file. Its report is
// never nil, and its error has a line for each problem.
func Files(ctx context.Context, paths []string, opts format.ModelOptions) (*Report, error) {
	r := &Report{Models: []Model{}, Problems: []string{}}
	var nets []*network.Network
	var query *property.Query
	var properties []string
	for _, path := range paths {
		if isProperty(path) {
			properties = append(properties, path)
		} else {
			nets = append(nets, r.addModel(path, opts))
		}
	}
	for _, path := range properties {
		if query == nil {
			query = r.addProperty(ctx, path, nets, opts.Features != nil)
		} else {
			r.complain(fmt.Errorf("%s: it is a second property; inspect one at a time", path))
		}
	}
	if query != nil && nets != nil && len(r.Problems) == 0 {
		if err := checkFit(ctx, r.Models, nets, query, opts); err != nil {
			r.complain(fmt.Errorf("%s: %w", r.Property.File, err))
		} else {
			r.Fits = true
		}
	}
	if len(r.Problems) == 0 {
		return r, nil
	}
	return r, errors.New(strings.Join(r.Problems, "\n"))
}

// checkFit pairs the models with the networks of q, in order.
func checkFit(
	ctx context.Context, models []Model, nets []*network.Network, q *property.Query, opts format.ModelOptions,
) error {
	next := 0
	for k, d := range q.Networks {
		if d.EqualTo != "" && len(nets) < len(q.Networks) || next == len(nets) {
			continue
		}
		net, _, err := format.ReadAsDeclared(ctx, models[next].File, opts, nets[next], q, k)
		if err != nil {
			return err
		}
		nets[next] = cmp.Or(net, nets[next])
		next++
	}
	_, err := problem.New(ctx, nets, q)
	return err
}

// isProperty goes by the name, or else by a first comment or parenthesis.
func isProperty(path string) bool {
	if strings.HasSuffix(strings.TrimSuffix(strings.ToLower(path), ".gz"), ".vnnlib") {
		return true
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // a pipe can be read only once
		return false
	}
	f, err := fileio.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 64)) // an error comes up again when the file is read
	text := bytes.TrimLeft(start, "\ufeff \t\r\n")
	return len(text) > 0 && (text[0] == ';' || text[0] == '(') && !bytes.Contains(text, []byte{0})
}

func (r *Report) complain(err error) { r.Problems = append(r.Problems, err.Error()) }

func (r *Report) addModel(path string, opts format.ModelOptions) *network.Network {
	net, err := format.ReadModel(path, opts)
	if err != nil {
		r.complain(err)
		return nil
	}
	r.Models = append(r.Models, Summarize(path, net))
	if _, err := graph.Lower(graph.Source{Network: net, Values: net.Out}); err != nil {
		r.complain(fmt.Errorf("%s: it can be run, but not verified: %w", path, err))
	}
	return net
}

// addProperty reads a property about some networks, of which any may be nil. Their features were given, or
// are their own.
func (r *Report) addProperty(ctx context.Context, path string, nets []*network.Network, given bool) *property.Query {
	q, err := vnnlib.For(cmp.Or(nets...)).ReadFile(ctx, path)
	if err == nil && len(nets) == len(q.Networks) && !slices.Contains(nets, nil) {
		q, _, err = run.WithFeatures(q, nets, given)
	}
	if err != nil {
		r.complain(err)
		return nil
	}
	r.Query, r.Property = q, Describe(path, q)
	return q
}

// Write prints the report, apart from its problems.
func (r *Report) Write(w io.Writer) error {
	var parts []string
	for _, m := range r.Models {
		parts = append(parts, m.String())
	}
	if r.Property != nil {
		parts = append(parts, r.Property.String())
	}
	if r.Fits {
		parts = append(parts, "The files fit together, and can be verified.\n")
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n"))
	return err
}
