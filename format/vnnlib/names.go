package vnnlib

import (
	"context"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Reader reads properties that may speak of a model's inputs and outputs by their [network.Network.Features].
// A property that does is flat, needs no declarations, and is kept to the features' ranges and kinds. Its
// tensors have [property.Tensor.Entries]. Any other property is read as by [Read].
type Reader struct {
	// Model returns the model, or nil for none. It is called once, at the first symbol that is not declared,
	// so the model may still be loading when the reading starts.
	Model func() *network.Network
}

// For returns the reader of properties about a network.
func For(net *network.Network) Reader { return Reader{func() *network.Network { return net }} }

// ReadFile reads a property from a file, plain or gzipped. It stops when ctx ends.
func (r Reader) ReadFile(ctx context.Context, path string) (*property.Query, error) {
	f, err := fileio.OpenContext(ctx, path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	q, err := r.Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return q, nil
}

// Read reads a property as a stream.
func (r Reader) Read(text io.Reader) (*property.Query, error) {
	p := newParser(text)
	p.features.model = r.Model
	q, err := p.query()
	if err != nil || !p.features.used {
		return q, err
	}
	return p.features.table.Confine(p.features.table.Label(q, 0), 0)
}

// featureNames are the symbols that a model gives to a property.
type featureNames struct {
	model  func() *network.Network // nil once it has been called
	table  *feature.Table
	sizes  [2]int // of X and Y
	vars   map[string]property.Var
	groups map[string][]int
	used   bool
}

// load reports whether the model has features.
func (n *featureNames) load() bool {
	if n.model == nil {
		return n.table != nil
	}
	net := n.model()
	n.model = nil
	if net == nil {
		return false
	}
	n.table = net.Features()
	if n.table == nil {
		return false
	}
	n.sizes = [2]int{net.Inputs(), net.Outputs()}
	n.vars, n.groups = map[string]property.Var{}, map[string][]int{}
	for i, in := range n.table.Inputs {
		n.vars[norm.NFC.String(in.Name)] = property.X(i)
	}
	for j, out := range n.table.Outputs {
		n.vars[norm.NFC.String(out.Name)] = property.Y(j)
	}
	for _, g := range n.table.Groups() {
		n.groups[norm.NFC.String(g.Name)] = g.Inputs
	}
	return true
}

// symbol returns the current word, without the bars that may quote it.
func (p *parser) symbol() string { return norm.NFC.String(strings.Trim(string(p.text), "|")) }

// knowsFeatures reports whether the current token, which is not declared, may be a name from the model.
func (p *parser) knowsFeatures() bool { return p.kind == word && p.names == nil && p.features.load() }

// feature reads the current token as the name of a feature. Where a property declares none itself, that may
// also be X_i or Y_j. The first name declares all of the model's inputs and outputs.
func (p *parser) feature() (v property.Var, ok bool) {
	if !p.knowsFeatures() {
		return v, false
	}
	v, ok = p.features.vars[p.symbol()]
	if flat, isFlat := p.flatVar(); isFlat {
		v = flat
		ok = int(v.Index) < p.features.sizes[v.Tensor] && p.flat[0].size+p.flat[1].size == 0
	}
	if ok {
		p.declareFeatures()
	}
	return v, ok
}

func (p *parser) declareFeatures() {
	if p.features.used {
		return
	}
	p.features.used = true
	for tensor, size := range p.features.sizes {
		for i := range size {
			p.flat[tensor].add(i)
		}
	}
}

func (p *parser) isFeature() bool {
	_, ok := p.feature()
	return ok
}

// isGroup reports whether the current token names a one-hot group.
func (p *parser) isGroup() bool {
	if p.kind != word || startsNumber(p.text[0]) {
		return false
	}
	_, isFlat := p.flatVar()
	return !isFlat && p.knowsFeatures() && p.features.groups[p.symbol()] != nil
}

// category reads the operands of (= GROUP CATEGORY), or of its opposite.
func (p *parser) category(r property.Relation, negated bool) property.Formula {
	group, table := p.symbol(), p.features.table
	if r != property.Equal && r != property.NotEqual {
		p.fail("%s is a one-hot group, whose categories have no order; compare it with = or !=", p.found())
	}
	p.declareFeatures()
	p.next()
	var known []string
	for _, i := range p.features.groups[group] {
		in := &table.Inputs[i]
		known = append(known, in.Category())
		if p.symbol() != norm.NFC.String(in.Category()) && p.symbol() != norm.NFC.String(in.Name) {
			continue
		}
		p.take(word, "a category")
		if (r == property.Equal) == negated {
			return p.build.Bound(property.X(i), property.AtMost, property.Int(0))
		}
		return p.build.Bound(property.X(i), property.AtLeast, property.Int(1))
	}
	p.fail("%s is not a category of %.40q, which has %.40q", p.found(), group, known[:min(len(known), shownNames)])
	return property.False
}

// shownNames is the most names in a message.
const shownNames = 12

// undeclared fails on a symbol that is neither declared nor a feature.
func (p *parser) undeclared() {
	switch {
	case p.isGroup():
		p.fail("%s is a one-hot group, not a number; write (= %s CATEGORY)", p.found(), p.symbol())
	case p.knowsFeatures():
		var known []string
		for _, in := range p.features.table.Inputs {
			known = append(known, in.Name)
		}
		for _, out := range p.features.table.Outputs {
			known = append(known, out.Name)
		}
		p.fail("undeclared symbol %s; use a number, a declared variable, or one of the model's %d features, "+
			"such as %.40q", p.found(), len(known), known[:min(len(known), shownNames)])
	default:
		p.fail("undeclared symbol %s; use a number, or a variable that is declared above", p.found())
	}
}
