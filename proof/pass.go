package proof

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
)

// A pass bounds an objective from below by going backward through a net. With any λ for each
// neuron, and a the coefficient that the λ of its readers give its h,
//
//	objective = Σ (a·h − λ·z) + Σ λ·bias
//
// so the objective is at least that sum with each z put where it does the most harm, within its
// bounds. The inputs have λ = 0. How λ is chosen affects only how good the bound is.
type pass struct {
	*net
	bounds   []interval
	allowed  *allowance
	outlines outlines
	rule     certificate.Rule
	ball     *ball   // nil for none
	slopes   []slope // scratch for it
	inBall   float64 // the last bound, for the points of the ball; −Inf if there is none

	a, lambda []float64 // by neuron; zero between passes
	choices   []choice  // likewise
	confined  []stretch // what the phases leave of the neurons that have them
	touched   [][]int32 // for each layer, the neurons to visit, with repeats; all if it is as long as the layer
	live      []int32   // the neurons of the current layer whose λ is not zero
	done      []bool    // the blocks of the current term that are substituted
	rows      []int     // those of the current block that are live

	reads  []certificate.Term // of an affine form
	strips stripSum
	links  map[int]*link // by follower; nil for none
	shifts []shift       // empty between passes

	tally
}

func newPass(n *net) *pass {
	return &pass{net: n, a: make([]float64, n.size), lambda: make([]float64, n.size), choices: make([]choice, n.size),
		touched: make([][]int32, len(n.layers)), done: make([]bool, n.size+1)}
}

// An objective is Σ weights·z over some distinct rows of layer top, less some cuts.
type objective struct {
	top     int
	rows    []int
	weights []float64
	cuts    []cut
}

// A cut is share·(form − value), for a form on the layers before the top.
type cut struct {
	form         []certificate.Term
	value, share float64
}

// bound returns a number that is at most the objective wherever the bounds and the phases of s hold.
// It is +Inf only if they cannot, and never NaN. If inputs is not empty, it gets coefficients c such that
// the objective exceeds the result by at least Σ |c|·|x − corner|, for the corner that minimises c·x.
func (p *pass) bound(s *certificate.Step, o objective, inputs []float64) float64 {
	p.inBall = math.Inf(-1)
	defer p.forgetChoices(s)
	if !p.assume(s.Phases) {
		return math.Inf(1)
	}
	p.choose(s, o.top)
	p.seed(o)
	for k := o.top; k > 0; k-- {
		p.substitute(&p.layers[k])
		if k == 1 {
			copy(inputs, p.a)
			p.boundInBall(s)
		}
		if p.links != nil {
			p.relaxLinked(k - 1)
		} else if len(p.live) > 0 || len(p.touched[k-1]) > 0 {
			p.relaxLayer(k - 1)
		}
	}
	return p.floor(p.allowed.underflow)
}

// assume confines the neurons that have phases, and reports whether each has some value left.
func (p *pass) assume(phases []certificate.Phase) bool {
	p.confined = p.confined[:0]
	for _, f := range phases {
		c := &p.choices[f.Neuron]
		if c.confined == 0 {
			p.confined = append(p.confined, stretch{interval: p.bounds[f.Neuron]})
			c.confined = int32(len(p.confined))
		}
		c.on, c.off = c.on || f.On && f.At >= 0, c.off || !f.On && f.At <= 0
		z := &p.confined[c.confined-1]
		*z = z.within(sideOf(f))
		if z.empty() {
			return false
		}
	}
	return true
}

func (p *pass) forgetChoices(s *certificate.Step) {
	for _, m := range s.Multipliers {
		p.choices[m.Neuron] = choice{}
	}
	for _, f := range s.Phases {
		p.choices[f.Neuron] = choice{}
	}
}

// boundInBall finishes a pass that has come to the inputs, by the ball.
func (p *pass) boundInBall(s *certificate.Step) {
	if p.ball == nil || s.Rule == certificate.Intervals {
		return
	}
	t := p.tally
	p.slopes = p.ball.addLeast(&t, p.a, p.bounds, p.slopes)
	p.inBall = t.floor(p.allowed.underflow)
}

func (p *pass) seed(o objective) {
	p.tally, p.live = tally{terms: 4}, p.live[:0]
	for i, row := range o.rows {
		p.lambda[p.layers[o.top].start+row], p.live = o.weights[i], append(p.live, int32(row))
	}
	products, mass := 0, 0.0
	for _, c := range o.cuts {
		p.add(c.share * c.value)
		for _, t := range c.form {
			p.a[t.Index] -= c.share * t.Value
			mass += math.Abs(c.share*t.Value) * p.allowed.size[t.Index]
			p.visit(t.Index, o.top)
		}
		products += len(c.form)
	}
	p.slack = float64(products+p.longest+4) * unit * mass
}

// choose spreads out the multipliers of s, for a pass from layer top.
func (p *pass) choose(s *certificate.Step, top int) {
	p.rule = s.Rule
	for _, m := range s.Multipliers {
		p.choices[m.Neuron].use, p.choices[m.Neuron].value = m.Use, m.Value
		if m.Use != certificate.Slope { // which does nothing where a is zero
			p.visit(m.Neuron, top)
		}
	}
}

// visit has the pass stop at a neuron, if that is before layer top.
func (p *pass) visit(j, top int) {
	if j < p.layers[1].start {
		p.touch(0, int32(j))
	} else if k := p.layerOf(j); k < top {
		p.touch(k, int32(j-p.layers[k].start))
	}
}

func (p *pass) touch(k int, neurons ...int32) {
	if len(p.touched[k]) < p.layers[k].size {
		p.touched[k] = append(p.touched[k], neurons...)
	}
}

// visits returns the neurons of layer k at which the pass stops, some perhaps twice, and starts on that layer.
func (p *pass) visits(k int) []int32 {
	visit := p.touched[k]
	if size := p.layers[k].size; len(visit) >= size {
		visit = p.ascending[:size]
	}
	p.touched[k], p.live = p.touched[k][:0], p.live[:0]
	return visit
}

func (p *pass) relaxLayer(k int) {
	if p.curved(k) {
		p.relaxCurved(k)
	} else {
		p.relax(k)
	}
}

// relax chooses λ for the neurons of layer k, adds the least of each a·h − λ·z, and zeroes a.
func (p *pass) relax(k int) {
	l, rule := &p.layers[k], p.rule
	if p.inlined(k) {
		rule = certificate.Lines
	}
	for _, i := range p.visits(k) {
		j := l.start + int(i)
		a := p.a[j]
		b := p.bounds[j]
		c := p.choices[j]
		if a == 0 && c.use < certificate.Shift {
			continue
		}
		p.a[j], p.choices[j].use = 0, 0 // a second visit does nothing
		if l.relu && b.hi <= 0 && c.use < certificate.Shift {
			continue // h and λ are zero
		}
		if c.on {
			b.lo = max(b.lo, 0)
		}
		if c.off {
			b.hi = min(b.hi, 0)
		}
		lambda := 0.0
		if k > 0 && (c != choice{} || !p.allowed.stops(j, b)) {
			lambda = pick(rule, l.relu, a, b, c)
		}
		if lambda != 0 {
			p.lambda[j], p.live = lambda, append(p.live, i)
		}
		p.addNeuron(l.relu, a, lambda, b)
	}
}

// substitute replaces the live z of a layer by their definitions, and zeroes λ.
func (p *pass) substitute(l *layer) {
	if len(p.live) == 0 {
		return
	}
	lambda := p.lambda[l.start:][:l.size]
	for t := range l.terms {
		t := &l.terms[t]
		a := p.a[p.layers[t.From].start:][:p.layers[t.From].size]
		if t.Matrix == nil {
			for _, i := range p.live {
				a[i] += lambda[i] * t.Scale[i]
			}
			p.touch(t.From, p.live...)
			continue
		}
		p.substituteMatrix(t, a, lambda)
	}
	allowed, slack := p.allowed.slack[l.start:], 0.0
	for _, i := range p.live {
		if l.bias != nil {
			p.add(lambda[i] * l.bias[i])
		}
		slack, lambda[i] = slack+math.Abs(lambda[i])*allowed[i], 0
	}
	p.slack, p.terms = p.slack+slack, p.terms+len(p.live)
}

// substituteMatrix adds to a the live rows of a term that has a matrix, each times its λ.
func (p *pass) substituteMatrix(t *term, a, lambda []float64) {
	if t.picks != nil {
		touched := p.touched[t.From]
		for _, i := range p.live {
			if x := t.picks[i]; x.weight != 0 {
				a[x.col] += lambda[i] * x.weight
				touched = append(touched, x.col)
			}
		}
		p.touched[t.From] = touched
		return
	}
	for _, i := range p.live {
		if b := t.blockOf[i]; b > 0 && !p.done[b] {
			rows, cols, weights := t.blocks.Parts(int(b - 1))
			p.done[b] = true
			p.multiply(a, lambda, rows, cols, weights)
			p.touch(t.From, cols...)
		}
	}
	for _, i := range p.live {
		p.done[t.blockOf[i]] = false
	}
}

// multiply adds λᵀw to a for one block, four live rows at a time.
func (p *pass) multiply(a, lambda []float64, rows, cols []int32, w []float64) {
	live, n := p.rows[:0], len(cols)
	for r, row := range rows {
		if lambda[row] != 0 {
			live = append(live, r)
		}
	}
	for p.rows = live; len(live) >= 4; live = live[4:] {
		l0 := lambda[rows[live[0]]]
		l1 := lambda[rows[live[1]]]
		l2 := lambda[rows[live[2]]]
		l3 := lambda[rows[live[3]]]
		w0 := w[live[0]*n:][:n]
		w1 := w[live[1]*n:][:n]
		w2 := w[live[2]*n:][:n]
		w3 := w[live[3]*n:][:n]
		for c, col := range cols {
			a[col] += l0*w0[c] + l1*w1[c] + (l2*w2[c] + l3*w3[c])
		}
	}
	for _, r := range live {
		l0, w0 := lambda[rows[r]], w[r*n:][:n]
		for c, col := range cols {
			a[col] += l0 * w0[c]
		}
	}
}
