package proof

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
)

// Affines bound many neurons of one sheet for little more than the cost of a pass each through one layer. They keep
// the h of some neurons as affine forms in symbols, each of which has some value in [−1, 1] at each counterexample. To
// bound a z, a pass goes back only as far as those neurons, with parallel lines round each function on its way.
type affines struct {
	forms   []*affine // by neuron; nil for none
	bands   []band    // likewise, and zero for none
	pending []*affine // of the z that the last Affine step kept
	kept    []bool    // of each layer: it has had forms
	symbols int
	held    int           // cells of memory
	cells   *atomic.Int64 // held by all sheets
}

// An affine stands for a number within err of centre + Σ weights·symbols.
type affine struct {
	neuron      int
	centre, err float64
	spread      float64 // at least Σ |weights|
	strips      []strip // the other weights are zero
}

// A strip has the weights of the symbols from number·stripSize on.
type strip struct {
	number  int
	weights *[stripSize]float64
}

const (
	stripSize  = 64
	stripCells = stripSize / lanes
)

// cells returns about the memory of f, which may be nil.
func (f *affine) cells() int {
	if f == nil {
		return 0
	}
	return 1 + stripCells*len(f.strips)
}

func (z *affines) hold(cells int) {
	z.held += cells
	z.cells.Add(int64(cells))
}

func (s *sheet) dropAffines() {
	if s.affines != nil {
		s.affines.hold(-s.affines.held)
		s.affines = nil
	}
}

// A band says that h is within radius of slope·z + centre, even after a multiple of the slope has been rounded.
type band struct {
	slope, centre, radius float64
	given                 bool
}

func bandOf(below, above line) band {
	offset := shapeOf(interval{below.intercept, above.intercept})
	return band{below.slope, offset.centre, offset.err, true}
}

// band returns that of neuron j of layer k.
func (s *sheet) band(k, j int) band {
	l := &s.net.layers[k]
	h := s.passes(l, j)
	switch {
	case s.allowed.stops(j, s.bounds[j]):
	case l.function == nil || l.relu && s.bounds[j].lo >= 0:
		return band{slope: 1}
	case h.lo == h.hi:
	case s.affines.bands[j].given:
		return s.affines.bands[j]
	case !s.net.plain && s.outlines.inlined[k]:
		if o := s.outlines.of(l, j); o.slanted && o.below.slope == o.above.slope {
			return bandOf(o.below, o.above)
		}
	}
	return bandOf(line{0, h.lo}, line{0, h.hi})
}

// newAffines gives each input that moves a symbol.
func newAffines(s *sheet, cells *atomic.Int64) *affines {
	z := &affines{forms: make([]*affine, s.net.size), bands: make([]band, s.net.size),
		kept: make([]bool, len(s.net.layers)), cells: cells}
	z.hold(s.net.size)
	for i := range s.Lo {
		x := shapeOf(s.bounds[i])
		f := &affine{neuron: i, centre: x.centre, err: x.err}
		z.addSymbol(f)
		z.forms[i] = f
	}
	return z
}

// addSymbol makes a new symbol of the error of f, if it has one.
func (z *affines) addSymbol(f *affine) {
	if f.err == 0 {
		return
	}
	number := z.symbols / stripSize
	at := slices.IndexFunc(f.strips, func(t strip) bool { return t.number == number })
	if at < 0 {
		at, f.strips = len(f.strips), append(f.strips, strip{number, new([stripSize]float64)})
		z.hold(stripCells)
	}
	f.strips[at].weights[z.symbols%stripSize] = f.err
	f.spread, f.err = (f.spread+f.err)*(1+2*unit), 0
	z.symbols++
}

// forget drops all that z, which may be nil, has on the neurons of a layer.
func (z *affines) forget(l *layer) {
	if z == nil {
		return
	}
	z.pending = slices.DeleteFunc(z.pending, func(f *affine) bool {
		dropped := within(f.neuron-l.start, l.size)
		if dropped {
			z.hold(-f.cells())
		}
		return dropped
	})
	for j := l.start; j < l.start+l.size; j++ {
		z.hold(-z.forms[j].cells())
		z.forms[j], z.bands[j] = nil, band{}
	}
}

// forgetUnread drops the forms at which no pass from beyond layer top can stop.
func (z *affines) forgetUnread(n *net, top int) {
	read := make([]bool, len(n.layers))
	for k := len(n.layers) - 1; k > 0; k-- {
		switch {
		case k > top || read[k] && !z.kept[k]:
			for _, t := range n.layers[k].terms {
				read[t.From] = true
			}
		case z.kept[k] && !read[k]:
			z.forget(&n.layers[k])
			z.kept[k] = false
		}
	}
}

// relaxForms carries out a Relax step that concerns the zonotope.
func (s *sheet) relaxForms(role certificate.Role, terms []certificate.Term) error {
	z := s.affines
	if z == nil {
		return errors.New("it comes before any affine form")
	}
	if role == certificate.Bands {
		for _, t := range terms {
			if l := &s.net.layers[s.net.layerOf(t.Index)]; l.function != nil {
				z.bands[t.Index] = bandOf(s.lines(l, t.Index, t.Value, t.Value))
			}
		}
		return nil
	}
	top := 0
	for _, f := range z.pending {
		k := s.net.layerOf(f.neuron)
		f.apply(s.band(k, f.neuron))
		z.hold(-z.forms[f.neuron].cells())
		z.forms[f.neuron], z.kept[k] = f, true
		top = max(top, k)
	}
	z.pending = nil
	for _, t := range terms {
		if f := z.forms[t.Index]; f != nil {
			z.addSymbol(f)
		}
	}
	z.forgetUnread(s.net, top)
	return nil
}

// apply turns the form of a z into that of its h.
func (f *affine) apply(b band) {
	if b == (band{slope: 1}) {
		return
	}
	for _, t := range f.strips {
		for i := range t.weights {
			t.weights[i] *= b.slope
		}
	}
	steepness := math.Abs(b.slope)
	rounding := 2*unit*(steepness*(f.spread+math.Abs(f.centre))+math.Abs(b.centre)) + tiny
	f.err = (steepness*f.err + b.radius + rounding) * (1 + 4*unit)
	f.spread = steepness*f.spread*(1+4*unit) + tiny
	f.centre = b.slope*f.centre + b.centre
}

// affine carries out an Affine step.
func (c *checker) affine(ctx context.Context, s *sheet, step *certificate.Step) error {
	if len(step.Terms) == 0 {
		s.dropAffines()
		return nil
	}
	top := 0
	for _, t := range step.Terms {
		if !within(t.Index-len(s.Lo), s.net.size-len(s.Lo)) || len(step.Values) != len(step.Terms) {
			return errMisfit
		}
		top = max(top, t.Index)
	}
	if s.affines == nil {
		s.affines = newAffines(s, &c.cells)
	}
	s.allowed.measure(s.net, s.bounds, s.net.layerOf(top))
	z, keep := s.affines, step.Other == 1
	forms := make([]*affine, len(step.Terms))
	strips := (z.symbols + stripSize - 1) / stripSize
	if keep && c.cells.Load()+int64(len(forms))*int64(1+stripCells*strips) > maxCells {
		return errCells
	}
	parallel.For(len(c.passes), len(forms), func(thread, i int) {
		if ctx.Err() == nil {
			claim := interval{step.Terms[i].Value, step.Values[i]}
			forms[i] = c.passOn(s, thread).formOf(s, step.Terms[i].Index, claim, keep)
		}
	})
	if err := context.Cause(ctx); err != nil {
		return err
	}
	for i := 0; keep && i < len(forms); i++ {
		z.hold(forms[i].cells())
		z.pending = append(z.pending, forms[i])
	}
	for i, f := range forms {
		proved := f.bounds()
		c.narrowTo(s, f.neuron, interval{min(step.Terms[i].Value, proved.lo), max(step.Values[i], proved.hi)})
	}
	return nil
}

// bounds encloses the number that f stands for.
func (f *affine) bounds() interval {
	reach := f.spread + f.err
	return interval{sumFloor(f.centre, -reach), -sumFloor(-f.centre, -reach)}
}

// formOf returns the form of the z of neuron j. Unless that is to be kept it has no weights, and their spread is
// worked out only if the claim needs that.
func (p *pass) formOf(s *sheet, j int, claim interval, keep bool) *affine {
	reads := p.expand(s, j)
	f := &affine{neuron: j}
	for _, r := range reads {
		g := s.affines.forms[r.Index]
		p.add(r.Value * g.centre)
		p.slack += math.Abs(r.Value) * g.err
		f.spread += math.Abs(r.Value) * g.spread
	}
	rounding := float64(len(reads)+2) * unit
	f.spread *= 1 + rounding
	p.slack, p.terms = p.slack+rounding*f.spread, p.terms+len(reads)
	f.centre, f.err = p.sum, (p.sum-p.floor(p.allowed.underflow))*(1+2*unit)
	if known := f.bounds().common(s.bounds[j]); keep || known.lo < claim.lo || known.hi > claim.hi {
		p.strips.add(s.affines, reads)
		p.strips.take(f, keep)
	}
	return f
}

// expand writes the z of neuron j as the tally of p, plus the returned multiples of neurons that have forms.
func (p *pass) expand(s *sheet, j int) []certificate.Term {
	top, reads, reach := p.layerOf(j), p.reads[:0], 0.0
	p.seed(objective{top: top, rows: []int{j - p.layers[top].start}, weights: p.ones[:1]})
	for k := top - 1; k >= 0; k-- {
		if len(p.live) == 0 && len(p.touched[k]) == 0 {
			continue
		}
		p.substitute(&p.layers[k+1])
		for _, i := range p.visits(k) {
			j := p.layers[k].start + int(i)
			a := p.a[j]
			p.a[j] = 0
			if a == 0 {
				continue
			}
			if s.affines.forms[j] != nil {
				reads = append(reads, certificate.Term{Index: j, Value: a})
				continue
			}
			b := s.band(k, j)
			p.add(a * b.centre)
			p.slack, p.terms = p.slack+math.Abs(a)*b.radius, p.terms+1
			if b.given && b.slope != 0 { // a product that underflows is not covered by the band
				reach += p.bounds[j].reach()
			}
			if lambda := a * b.slope; lambda != 0 {
				p.lambda[j], p.live = lambda, append(p.live, i)
			}
		}
	}
	p.slack += tiny * reach
	p.reads = reads
	return reads
}

// A stripSum adds up forms. It is zero between uses.
type stripSum struct {
	weights [][stripSize]float64
	waiting [][]scaledStrip // by number: those not added yet
	used    []int
	isUsed  []bool
}

type scaledStrip struct {
	factor  float64
	weights *[stripSize]float64
}

// add adds multiples of some forms, four strips at a time.
func (t *stripSum) add(z *affines, reads []certificate.Term) {
	for len(t.weights)*stripSize < z.symbols {
		t.weights, t.waiting = append(t.weights, [stripSize]float64{}), append(t.waiting, nil)
		t.isUsed = append(t.isUsed, false)
	}
	for _, r := range reads {
		for _, x := range z.forms[r.Index].strips {
			if !t.isUsed[x.number] {
				t.used, t.isUsed[x.number] = append(t.used, x.number), true
			}
			t.waiting[x.number] = append(t.waiting[x.number], scaledStrip{r.Value, x.weights})
		}
	}
	for _, number := range t.used {
		sum, xs := &t.weights[number], t.waiting[number]
		for ; len(xs) >= 4; xs = xs[4:] {
			a, b, c, d := xs[0], xs[1], xs[2], xs[3]
			for i := range sum {
				sum[i] += a.factor*a.weights[i] + b.factor*b.weights[i] +
					(c.factor*c.weights[i] + d.factor*d.weights[i])
			}
		}
		for _, x := range xs {
			addMultiple(sum[:], x.factor, x.weights[:])
		}
		t.waiting[number] = t.waiting[number][:0]
	}
}

// take gives f the spread of the sum and, if asked, its weights.
func (t *stripSum) take(f *affine, weights bool) {
	var spread [2]float64
	for _, number := range t.used {
		sum := &t.weights[number]
		for i := 0; i < stripSize; i += 2 {
			spread[0] += math.Abs(sum[i])
			spread[1] += math.Abs(sum[i+1])
		}
		if weights {
			f.strips = append(f.strips, strip{number, new(*sum)})
		}
		*sum, t.isUsed[number] = [stripSize]float64{}, false
	}
	f.spread = (spread[0] + spread[1]) * (1 + float64(len(t.used)*stripSize+2)*unit)
	t.used = t.used[:0]
}
