package proof

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
)

// A fold is a shortcut for the many Bound steps of a small box, in which most ReLUs are stable. It
// writes each z that it is asked for as an affine form in the variables: the inputs that move, and the
// h of the unstable ReLUs. A pass then visits only those. The forms stay valid for one sheet, whose
// scope only ever shrinks.
type fold struct {
	sheet *sheet
	net   *net // that the sheet had, which a Balance or a Thin replaces
	top   int  // of the last step
	round int  // counts the fresh starts

	neurons   []folded
	variables []variable // each after those that its z reads
	pool      []float64  // of the forms' weights
	full      bool       // the variables or the pool have reached their limit
	a         []float64  // the coefficients of a pass, by variable
}

// Past these limits a fold is no shortcut.
const (
	maxVariables = 256
	maxPool      = 1 << 24
)

// A form stands for a number within err of constant + Σ weights·variables.
type form struct {
	weights       []float64 // missing ones are zero
	constant, err float64
	size          float64 // at least err + |constant| + Σ |weights·variables|
}

// folded is what a fold knows of a neuron.
type folded struct {
	z              form
	zRound, hRound int     // in which z and variable were set
	variable       int     // that h is, or one of the two below
	reach          float64 // at least |h|
}

const (
	hIsZero = -1
	hIsZ    = -2
)

type variable struct {
	neuron int
	size   float64 // at least |h|
}

// A fold may have to work through all earlier layers. Past so many neurons, that pays only for a batch of some length.
const (
	cheapFold   = 1 << 13
	leastFolded = 32
)

// confirm marks the steps of a batch that need no pass.
func (f *fold) confirm(batch []work) {
	for i := range batch {
		w := &batch[i]
		pays := len(batch) >= leastFolded || w.Subject.Index < cheapFold
		w.proved = pays && f.proves(w)
		if w.proved {
			w.result = math.Inf(1) // the step stops at its claim
		}
	}
}

// proves reports whether w is a Bound step whose claim the fold confirms. If not, w needs its full pass.
func (f *fold) proves(w *work) bool {
	if w.Kind != certificate.Bound || w.top == 0 || len(w.Multipliers) > 0 {
		return false
	}
	z, sign := f.formOf(w.sheet, w.top, w.Subject.Index, w.Rule), w.Subject.Side.Sign()
	return z != nil && f.bound(z, sign, w.Rule) >= sign*w.Value
}

// faintError is the share of a form's size up to which its error is far below a prover's allowance for float32.
const faintError = 0x1p-32

// encloses bounds neuron j of layer k by a rule, unless a full pass might do noticeably better.
func (f *fold) encloses(s *sheet, k, j int, rule certificate.Rule) (b interval, ok bool) {
	z := f.formOf(s, k, j, rule)
	if z == nil || !(z.err <= faintError*z.size) || s.ball != nil {
		return b, false
	}
	return interval{f.bound(z, 1, rule), -f.bound(z, -1, rule)}, true
}

// formOf returns the form of neuron j of layer k, or nil if the fold is no shortcut for the rule.
func (f *fold) formOf(s *sheet, k, j int, rule certificate.Rule) *form {
	if !rule.TakesLines() && rule != certificate.Ranges || s.moving >= maxVariables || !s.net.layers[k].plainBelow {
		return nil
	}
	if s != f.sheet || s.net != f.net || k < f.top { // more ReLUs may be stable by now
		f.restart(s)
	}
	f.top = k
	if z := f.z(k, j); !f.full {
		return z
	}
	return nil
}

func (f *fold) restart(s *sheet) {
	if len(f.neurons) < s.net.size {
		f.neurons = make([]folded, s.net.size)
	}
	f.sheet, f.net = s, s.net
	f.variables = f.variables[:0]
	f.pool = f.pool[:0]
	f.full = false
	f.round++
}

// bound is pass.bound for sign·z, over the variables.
func (f *fold) bound(z *form, sign float64, rule certificate.Rule) float64 {
	f.a = append(f.a[:0], make([]float64, len(z.weights))...)
	t, inputs := tally{terms: 4}, len(f.sheet.Lo)
	rounding := float64(len(f.a)+4) * unit // of the sum that makes a coefficient
	substitute := func(z *form, lambda float64) {
		addMultiple(f.a, lambda, z.weights)
		t.add(lambda * z.constant)
		t.slack, t.terms = t.slack+math.Abs(lambda)*(z.err+rounding*z.size), t.terms+1
	}
	substitute(z, sign)
	reach := 1.0
	for v, a := range slices.Backward(f.a) {
		j := f.variables[v].neuron
		b := f.sheet.bounds[j]
		reach += f.variables[v].size
		if j < inputs {
			t.add(least(a, b))
		} else if a != 0 {
			lambda := pick(rule, true, a, b, choice{})
			t.addNeuron(true, a, lambda, b)
			if lambda != 0 {
				substitute(&f.neurons[j].z, lambda)
			}
		}
	}
	return t.floor(tiny * reach)
}

func addMultiple(sum []float64, factor float64, x []float64) {
	sum = sum[:len(x)]
	for i, v := range x {
		sum[i] += factor * v
	}
}

// h settles what neuron j of layer k passes on.
func (f *fold) h(k, j int) *folded {
	n := &f.neurons[j]
	if n.hRound != f.round {
		f.classify(n, k, j)
	}
	return n
}

func (f *fold) classify(n *folded, k, j int) {
	b, relu := f.sheet.bounds[j], f.sheet.net.layers[k].relu
	n.hRound, n.variable = f.round, hIsZ
	switch {
	case k == 0 && b.pinned():
		width := math.Abs(b.hi - b.lo)
		n.z = form{constant: b.lo, err: width, size: math.Abs(b.lo) + 2*width}
	case k == 0:
		n.variable = f.declare(j, max(-b.lo, b.hi))
	case relu && b.hi <= 0:
		n.variable = hIsZero
	default:
		f.z(k, j)
		if relu && !(b.lo >= 0) {
			n.variable = f.declare(j, b.hi)
		}
	}
	n.reach = b.reach()
	if n.variable == hIsZ {
		n.reach = min(n.reach, n.z.size)
	} else if relu {
		n.reach = b.hi
	}
}

func (f *fold) declare(j int, size float64) int {
	f.variables = append(f.variables, variable{j, size})
	f.full = f.full || len(f.variables) > maxVariables
	return len(f.variables) - 1
}

// z returns the form of neuron j of layer k, which is not an input. It is void if the fold is full by then.
func (f *fold) z(k, j int) *form {
	n := &f.neurons[j]
	if n.zRound != f.round && !f.full {
		l := &f.sheet.net.layers[k]
		n.z, n.zRound = f.define(l, j-l.start), f.round
	}
	return &n.z
}

// define computes the form of row i of a layer.
func (f *fold) define(l *layer, i int) (z form) {
	width, products := f.operands(l, i)
	if len(f.pool)+width > maxPool || f.full {
		f.full = true
		return z
	}
	f.pool = append(f.pool, make([]float64, width)...)
	z.weights = f.pool[len(f.pool)-width:]
	for t := range l.terms {
		reach := f.accumulate(&z, &l.terms[t], i)
		z.err += l.radius * reach
	}
	// So far size bounds the magnitudes that met in the sums above.
	if l.biasRadius != nil {
		z.err += l.biasRadius[i]
	}
	if l.bias != nil {
		z.constant, z.size = z.constant+l.bias[i], z.size+math.Abs(l.bias[i])
	}
	size, reach := math.Abs(z.constant), 1.0
	for v, weight := range z.weights {
		size, reach = size+math.Abs(weight)*f.variables[v].size, reach+f.variables[v].size
	}
	rounding := float64(products+len(l.terms)+2) * unit
	z.err = (z.err + rounding*z.size + tiny*reach*(1+l.radius)) * (1 + rounding + 8*unit)
	z.size = (size + z.err + tiny) * (1 + float64(width+4)*unit)
	return z
}

// operands settles the h that row i of a layer reads. It returns how many variables its form needs, and
// how many of the h are not zero.
func (f *fold) operands(l *layer, i int) (width, products int) {
	for t := range l.terms {
		t := &l.terms[t]
		start := f.sheet.net.layers[t.From].start
		cols, _ := t.row(i)
		for _, col := range cols {
			switch n := f.h(t.From, start+int(col)); n.variable {
			case hIsZero:
			case hIsZ:
				width, products = max(width, len(n.z.weights)), products+1
			default:
				width, products = max(width, n.variable+1), products+1
			}
		}
	}
	return width, products
}

// accumulate adds row i of a term to z, and the magnitudes of its products to z.size. It returns Σ |weight·h|.
func (f *fold) accumulate(z *form, t *term, i int) (reach float64) {
	neurons := f.neurons[f.sheet.net.layers[t.From].start:]
	cols, weights := t.row(i)
	constant := z.constant
	err := z.err
	size := z.size
	for c, col := range cols {
		switch n, w := &neurons[col], weights[c]; n.variable {
		case hIsZero:
		case hIsZ:
			addMultiple(z.weights, w, n.z.weights)
			constant += w * n.z.constant
			err += math.Abs(w) * n.z.err
			size += math.Abs(w) * n.z.size
			reach += math.Abs(w) * n.reach
		default:
			z.weights[n.variable] += w
			size += math.Abs(w) * f.variables[n.variable].size
			reach += math.Abs(w) * n.reach
		}
	}
	z.constant = constant
	z.err = err
	z.size = size
	return reach
}
