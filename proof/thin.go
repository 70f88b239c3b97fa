package proof

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// A thinning writes every neuron as a sparse sum of variables: the inputs, and the h of the unstable ReLUs that have
// no twin. Nets that compute minima and maxima repeat most of their ReLUs, whose weights then cancel.
type thinning struct {
	*sheet
	z, h    []sparse
	twins   map[int]certificate.Mark
	terms   int // that have been added up
	written int // terms of the new nodes

	weights []float64 // of the sum in the making, by variable
	met     []int     // its variables, with repeats
}

// A sparse says that a number is within err of constant + Σ terms, whose magnitudes add up to at most size.
type sparse struct {
	terms               []certificate.Term
	constant, err, size float64
}

// A part is one weighted operand of a sum.
type part struct {
	weight float64
	*sparse
}

// maxThinned limits the terms that a thinning adds up, and so its memory.
const maxThinned = 1 << 29

// thin gives the scope of s a net whose ReLUs and margins read those sums. Its neurons keep their numbers and values.
func (c *checker) thin(ctx context.Context, s *sheet, pairs []certificate.Mark) error {
	n := s.net
	t := &thinning{sheet: s, z: make([]sparse, n.size), h: make([]sparse, n.size),
		twins: map[int]certificate.Mark{}, weights: make([]float64, n.size)}
	for pair := range slices.Chunk(pairs, 2) {
		if len(pair) < 2 || !within(pair[0].Index, n.size) || !within(pair[1].Index, pair[0].Index) ||
			!n.layers[n.layerOf(pair[1].Index)].relu {
			return errMisfit
		}
		t.twins[pair[0].Index] = pair[1]
	}
	for j := range s.Lo {
		t.h[j] = t.variable(j)
	}
	g := &graph.Graph{Nodes: slices.Clone(s.Graph.Nodes)}
	for k := 1; k < len(n.layers); k++ {
		if err := t.layer(ctx, &n.layers[k], k == len(n.layers)-1); err != nil {
			return err
		}
	}
	for k, node := range s.Graph.Nodes {
		if arg := node.Args[0]; n.layers[k].relu && g.Nodes[arg].Kind == graph.Linear {
			g.Nodes[arg] = t.node(&n.layers[arg])
		}
	}
	*g.Output() = t.node(&n.layers[len(n.layers)-1])
	thinned := *s.task
	thinned.net, thinned.faithful = newNet(g, nil), cmp.Or(s.faithful, n)
	s.task, s.allowed = &thinned, newAllowance(thinned.net)
	c.build(s.scope, recordBytes*len(n.layers)+entryBytes*(4*n.size+t.written))
	return nil
}

// layer finds the sums of l, and narrows its neurons by them if they are ReLUs or margins.
func (t *thinning) layer(ctx context.Context, l *layer, last bool) error {
	var parts []part
	for i := range l.size {
		parts = parts[:0]
		for k := range l.terms {
			from := t.h[t.net.layers[l.terms[k].From].start:]
			cols, weights := l.terms[k].row(i)
			for c, col := range cols {
				if weights[c] != 0 {
					parts = append(parts, part{weights[c], &from[col]})
				}
			}
		}
		var bias sparse
		if l.bias != nil {
			bias.constant = l.bias[i]
		}
		if l.biasRadius != nil {
			bias.err = l.biasRadius[i]
		}
		j := l.start + i
		t.z[j] = t.add(bias, parts, l.radius)
		t.h[j] = t.z[j]
		if l.relu || last {
			t.meet(j, t.boundsOf(&t.z[j]))
		}
		if l.relu {
			t.h[j] = t.activate(j)
		}
		if t.terms > maxThinned {
			return errors.New("it thins a net that is too dense for that")
		}
	}
	return context.Cause(ctx)
}

// activate returns the sum for the h of ReLU j. A twin's stands in for it, since for some θ from 0 to 1
//
//	max(z, 0) = max(y, 0) + θ·(z − y)   or else   max(z, 0) = max(y, 0) + z − θ·(z + y)
//
// In the second, the error of z appears with the weight 1 − θ, and so counts only once.
func (t *thinning) activate(j int) sparse {
	twin, found := t.twins[j]
	switch b := t.bounds[j]; {
	case b.hi <= 0:
		return sparse{}
	case b.lo >= 0:
		return t.z[j]
	case !found:
		return t.variable(j)
	}
	sign, parts := -1.0, []part{{1, &t.h[twin.Index]}}
	if twin.Set {
		z := t.z[j]
		z.err = 0
		sign, parts = 1, append(parts, part{1, &z})
	}
	gap := t.add(sparse{}, []part{{1, &t.z[j]}, {sign, &t.z[twin.Index]}}, 0)
	return t.add(sparse{err: up(gap.size + gap.err)}, parts, 0)
}

// rangeOf returns that of a variable.
func (t *thinning) rangeOf(j int) interval {
	if j < len(t.Lo) {
		return t.bounds[j]
	}
	return interval{0, t.bounds[j].hi}
}

func (t *thinning) variable(j int) sparse {
	b := t.rangeOf(j)
	return sparse{terms: []certificate.Term{{Index: j, Value: 1}}, size: max(-b.lo, b.hi)}
}

// add returns a bias plus some parts, whose true weights may be off by a share of themselves.
func (t *thinning) add(bias sparse, parts []part, radius float64) sparse {
	f, mass := sparse{constant: bias.constant, err: bias.err}, 0.0
	t.met = t.met[:0]
	for _, p := range parts {
		f.constant += p.weight * p.constant
		f.err += math.Abs(p.weight) * p.err
		mass += math.Abs(p.weight) * (p.size + p.err)
		for _, term := range p.terms {
			t.weights[term.Index] += p.weight * term.Value
			t.met = append(t.met, term.Index)
		}
	}
	t.terms += len(t.met)
	f.size = math.Abs(f.constant)
	reach := 1.0 // what a weight that underflows can lose, in units of tiny
	for _, v := range t.met {
		reach += t.h[v].size
		if w := t.weights[v]; w != 0 {
			f.terms = append(f.terms, certificate.Term{Index: v, Value: w})
			f.size += math.Abs(w) * t.h[v].size
		}
		t.weights[v] = 0
	}
	roundings := float64(len(parts) + 1)
	f.err += radius*mass + roundings*halfUnit*(mass+math.Abs(bias.constant)) + tiny*reach*(1+radius)
	f.err *= 1 + (roundings+12)*unit
	f.size = (f.size + tiny) * (1 + float64(len(f.terms)+4)*unit)
	return f
}

func (t *thinning) boundsOf(f *sparse) interval {
	floor := func(sign float64) float64 {
		sum := tally{terms: 4, slack: f.err}
		sum.add(sign * f.constant)
		for _, term := range f.terms {
			sum.add(least(sign*term.Value, t.rangeOf(term.Index)))
		}
		return sum.floor(tiny)
	}
	return interval{floor(1), -floor(-1)}
}

// node returns a linear layer as its sums, with a term for each layer that they read.
func (t *thinning) node(l *layer) graph.Node {
	node := graph.Node{Kind: graph.Linear, Size: l.size}
	matrices := map[int]*linear.Sparse{}
	for i, f := range t.z[l.start:][:l.size] {
		node.Bias, node.BiasRadius = append(node.Bias, f.constant), append(node.BiasRadius, f.err)
		t.written += len(f.terms)
		for _, term := range f.terms {
			k := t.net.layerOf(term.Index)
			if matrices[k] == nil {
				matrices[k] = new(linear.Sparse)
				node.Terms = append(node.Terms, graph.Term{From: k, Matrix: matrices[k]})
			}
			matrices[k].AddEntry(i, term.Index-t.net.layers[k].start, term.Value)
		}
	}
	return node
}
