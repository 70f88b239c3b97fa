package vnnlib

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/property"
)

const maxTensors = 4096

// An indexSet holds the indices declared for X or Y, all below size.
type indexSet struct {
	bits []uint64
	size int
}

func (s *indexSet) add(i int) {
	if short := i/64 + 1 - len(s.bits); short > 0 {
		s.bits = append(s.bits, make([]uint64, short)...)
	}
	s.bits[i/64] |= 1 << (i % 64)
	s.size = max(s.size, i+1)
}

func (s *indexSet) has(i int) bool { return i < s.size && s.bits[i/64]>>(i%64)&1 != 0 }

// natural reads a whole number up to the largest size of a tensor.
func natural(text []byte) (n int, ok bool) {
	for _, c := range text {
		n = n*10 + int(c-'0')
		if c-'0' > 9 || n > property.MaxTensorSize {
			return 0, false
		}
	}
	return n, len(text) > 0
}

// flatVar reads the current token as X_i or Y_j.
func (p *parser) flatVar() (v property.Var, ok bool) {
	name := p.text
	if p.kind != word || len(name) < 3 || name[0] != 'X' && name[0] != 'Y' || name[1] != '_' {
		return v, false
	}
	i, ok := natural(name[2:])
	return property.Var{Tensor: int32(name[0] - 'X'), Index: int32(i)}, ok
}

func (p *parser) declareConst() {
	v, ok := p.flatVar()
	if !ok {
		v, ok = p.feature()
	}
	switch {
	case p.names != nil:
		p.fail("%s belongs to VNN-LIB 1.0 and declare-network to 2.0; use one of them", p.opening)
	case !ok:
		p.fail("cannot declare %s: name the inputs X_0, X_1, ... and the outputs Y_0, Y_1, ... (up to %d of each), "+
			"or as the model's features do",
			p.found(), property.MaxTensorSize)
	}
	p.next()
	if p.opening == "declare-fun" {
		p.take('(', "the empty list ()")
		p.take(')', "the empty list ()")
	}
	p.sort(v)
	if p.err == nil {
		p.flat[v.Tensor].add(int(v.Index))
	}
}

func (p *parser) declareFlat() error {
	p.declared = property.Flat(p.flat[0].size, p.flat[1].size)
	for t, set := range p.flat {
		for i := range set.size {
			if !set.has(i) {
				name := p.declared.Tensors[t].Name
				return fmt.Errorf("%s_%d is declared but %s_%d is not; declare every index from 0 up",
					name, set.size-1, name, i)
			}
		}
	}
	return nil
}

func (p *parser) version() {
	line := p.line
	version := strings.Trim(p.take(word, "a version such as <2.0>"), "<>")
	if major, _, _ := strings.Cut(version, "."); major != "1" && major != "2" {
		p.failAt(line, "VNN-LIB version %.20q is not supported; versions 1 and 2 are", version)
	}
}

// newName consumes the name of a network, or of the tensor with that index.
func (p *parser) newName(index int) string {
	_, taken := p.names[string(p.text)]
	switch {
	case taken && p.kind == word:
		p.fail("%s is declared twice; every network and tensor needs a name of its own", p.found())
	case p.kind == word && startsNumber(p.text[0]):
		p.fail("%s cannot be a name; start it with a letter", p.found())
	case len(p.names) >= maxTensors:
		p.fail("more networks and tensors are declared than the limit of %d", maxTensors)
	}
	name := p.take(word, "a name")
	p.names[name] = index
	return name
}

func (p *parser) declareNetwork() {
	if p.flat[0].size+p.flat[1].size > 0 {
		p.fail("declare-network belongs to VNN-LIB 2.0 and declare-const to 1.0; use one of them")
	}
	if p.names == nil {
		p.names = map[string]int{}
	}
	net := property.Network{Name: p.newName(-1)}
	inputs, outputs := 0, 0
	for p.kind == '(' {
		p.next()
		switch {
		case p.is("equal-to"):
			net.EqualTo = p.relative(net)
		case p.is("isomorphic-to"):
			net.IsomorphicTo = p.relative(net)
		case p.is("declare-input"):
			p.declareTensor(property.Input)
			inputs++
		case p.is("declare-hidden"):
			p.declareTensor(property.Hidden)
		case p.is("declare-output"):
			p.declareTensor(property.Output)
			outputs++
		case p.is("assert"), p.is("declare-network"):
			p.unclosed()
		default:
			p.fail("expected declare-input, declare-hidden, declare-output, equal-to or isomorphic-to, found %s",
				p.found())
		}
		p.close()
	}
	if p.kind == ')' && (inputs == 0 || outputs == 0) {
		p.failAt(p.openedAt, "network %s needs a declare-input and a declare-output", net.Name)
	}
	p.declared.Networks = append(p.declared.Networks, net)
}

// relative reads the name of the network that net is equal or isomorphic to.
func (p *parser) relative(net property.Network) string {
	p.next()
	i := slices.IndexFunc(p.declared.Networks, func(n property.Network) bool { return p.is(n.Name) })
	switch {
	case net.EqualTo+net.IsomorphicTo != "":
		p.fail("network %s may have only one equal-to or isomorphic-to", net.Name)
	case i < 0:
		p.fail("%s is not a network declared before %s", p.found(), net.Name)
	case p.declared.Networks[i].EqualTo+p.declared.Networks[i].IsomorphicTo != "":
		p.fail("network %s refers to another itself; name that one here", p.found())
	}
	return p.take(word, "a network's name")
}

func (p *parser) declareTensor(role property.Role) {
	p.next()
	t := property.Tensor{Network: len(p.declared.Networks), Role: role}
	t.Name = p.newName(len(p.declared.Tensors))
	t.Type = strings.ToLower(p.take(word, "an element type such as real"))
	whole := t.Type == "int" // a real tensor in all else
	if whole {
		t.Type = "real"
	}
	p.noteType(t)
	if p.kind == '[' {
		t.Shape = p.list(nil)
	}
	if t.Size() == 0 || t.Size() > property.MaxTensorSize {
		p.fail("%s has shape %s; a tensor has from 1 to %d entries",
			t.Name, property.Brackets(t.Shape), property.MaxTensorSize)
	}
	p.take('[', "a shape such as [1,5]")
	if role == property.Hidden {
		t.Node = unescape(p.take('"', "the model's name for the tensor, in double quotes"))
	} else if role == property.Input && p.is("initialized") {
		t.Initialized = true
		p.next()
	}
	p.declared.Tensors = append(p.declared.Tensors, t)
	if whole {
		p.wholeTensor()
	}
}

// noteType refuses a mix of real and floating-point types, and starts the reading in float32 at the first such tensor.
func (p *parser) noteType(t property.Tensor) {
	earlier := p.declared.Tensors
	first := slices.IndexFunc(earlier, func(t property.Tensor) bool { return !isExact(t.Type) })
	if first >= 0 && !isExact(t.Type) && (earlier[first].Type == "real") != (t.Type == "real") {
		p.fail("%s is declared as %s and %s as %s; declare every tensor as real, or each with the model's type",
			earlier[first].Name, earlier[first].Type, t.Name, t.Type)
	}
	if t.Type != "float32" || p.rounded != nil {
		return
	}
	if len(p.formulas) > 0 {
		p.fail("%s is declared after an assert; declare the networks first", t.Name)
	}
	p.rounded = new(float32Reading)
}

// list appends the numbers between the square brackets of the current token.
func (p *parser) list(numbers []int) []int {
	if len(bytes.TrimSpace(p.text)) == 0 {
		return numbers
	}
	for field := range bytes.SplitSeq(p.text, []byte{','}) {
		n, ok := natural(bytes.TrimSpace(field))
		if !ok {
			p.fail("%s is not a list of whole numbers up to %d with commas between them",
				p.found(), property.MaxTensorSize)
			break
		}
		numbers = append(numbers, n)
	}
	return numbers
}

// variable consumes a declared variable.
func (p *parser) variable() property.Var {
	if v, ok := p.flatVar(); ok && p.flat[v.Tensor].has(int(v.Index)) {
		p.next()
		return v
	}
	if v, ok := p.feature(); ok {
		p.next()
		return v
	}
	tensor, ok := p.names[string(p.text)]
	if !ok || tensor < 0 {
		p.undeclared()
		return property.Var{}
	}
	t, line := &p.declared.Tensors[tensor], p.line
	index := make([]int, 0, 8)
	for p.next(); p.kind == '['; p.next() {
		index = p.list(index)
	}
	at, fits := 0, len(index) == len(t.Shape)
	for k := 0; fits && k < len(index); k++ {
		at = at*t.Shape[k] + index[k]
		fits = index[k] < t.Shape[k]
	}
	if !fits {
		p.failAt(line, "%s%s is not an entry of %s, whose shape is %s; "+
			"give one index for each dimension, counting from 0",
			t.Name, property.Brackets(slices.Clone(index)), t.Name, property.Brackets(t.Shape))
	}
	return property.Var{Tensor: int32(tensor), Index: int32(at)}
}
