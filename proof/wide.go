package proof

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
)

// A widePass is a [pass] that takes lines, for several sides of neurons of one layer, each in a lane of a tile.
// Neighbours read much the same window, so they share the work of finding it and of fetching its weights.
type widePass struct {
	*sheet
	carrier
	lambdas tile
	tallies [lanes]tally
	rules   [lanes]certificate.Rule
	choices map[int]*[lanes]choice // by neuron
}

// fitsWide reports whether w can go in a lane.
func (w *work) fitsWide() bool {
	shifts := func(m certificate.Multiplier) bool { return m.Use != certificate.Slope }
	return w.Kind == certificate.Bound && w.Rule.TakesLines() && w.sheet.net.plain && w.sheet.ball == nil &&
		!slices.ContainsFunc(w.Multipliers, shifts)
}

// bound sets the results of some works that fit, and have the same sheet and top.
func (p *widePass) bound(works []*work) {
	p.sheet = works[0].sheet
	n, top := p.net, works[0].top
	p.fit(len(n.ones))
	p.lambdas = slices.Grow(p.lambdas[:0], top+1)[:top+1]
	p.choices, p.used = nil, len(works)
	for lane, w := range works {
		p.tallies[lane] = tally{terms: 4}
		p.rules[lane] = w.Rule
		p.cell(int32(w.row[0]))[lane] = w.sign[0]
		p.choose(lane, w.Multipliers)
	}
	for k := top; k >= 0; k-- {
		l := &n.layers[k]
		live := func(row int32) bool { return !l.relu || p.bounds[l.start+int(row)].hi > 0 }
		for _, r := range l.readers {
			if r.layer <= top && len(p.lambdas[r.layer].rows) > 0 {
				p.addTerm(n.layers[r.layer].terms[r.term].transposed(), p.lambdas[r.layer], live)
			}
		}
		own := &p.lambdas[k]
		*own = p.take(*own)
		for i, row := range own.rows {
			if k < top && (k == 0 || l.relu) { // elsewhere λ is a
				p.relax(l, int(row), &own.cells[i])
			}
			if k > 0 {
				p.substitute(l, int(row), &own.cells[i])
			}
		}
		for lane := range works {
			p.tallies[lane].terms += 2 * len(own.rows) // of the substitutions
		}
	}
	for lane, w := range works {
		w.result = p.tallies[lane].floor(p.allowed.underflow)
	}
}

func (p *widePass) choose(lane int, multipliers []certificate.Multiplier) {
	for _, m := range multipliers {
		if p.choices == nil {
			p.choices = map[int]*[lanes]choice{}
		}
		if p.choices[m.Neuron] == nil {
			p.choices[m.Neuron] = new([lanes]choice)
		}
		p.choices[m.Neuron][lane] = choice{use: m.Use, value: m.Value}
	}
}

// relax turns the a of row i of l into its λ, and adds the least of a·h − λ·z.
func (p *widePass) relax(l *layer, i int, a *cell) {
	b := p.bounds[l.start+i]
	switch {
	case l.start == 0:
		for lane := range a {
			p.tallies[lane].add(least(a[lane], b))
		}
	case l.relu && !(b.lo >= 0):
		choices := p.choices[l.start+i]
		for lane := range a {
			var c choice
			if choices != nil {
				c = choices[lane]
			}
			lambda := pick(p.rules[lane], true, a[lane], b, c)
			p.tallies[lane].addNeuron(true, a[lane], lambda, b)
			a[lane] = lambda
		}
	}
}

// substitute adds what the definition of the z of row i of l has beside its terms.
func (p *widePass) substitute(l *layer, i int, lambda *cell) {
	bias, allowed := 0.0, p.allowed.slack[l.start+i]
	if l.bias != nil {
		bias = l.bias[i]
	}
	biasSize := math.Abs(bias)
	for lane, x := range lambda {
		t, size := &p.tallies[lane], math.Abs(x)
		t.sum += x * bias
		t.magnitude += size * biasSize
		t.slack += size * allowed
	}
}
