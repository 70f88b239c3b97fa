package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/internal/app/inspect"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/property"
)

// The most entries of a tensor, and the most tensors, that are drawn.
const (
	maxEntries = 20
	maxTensors = 12
)

// A witness is a counterexample with the branch of the query that it meets.
type witness struct {
	q          *property.Query
	at, lo, hi property.Point // the ends of the box are infinite where the branch gives none
	met        []string       // the conditions on more than inputs
	named      map[property.Var]bool
}

func newWitness(q *property.Query, at property.Point) *witness {
	w := &witness{q: q, at: at, named: map[property.Var]bool{}}
	for _, values := range at {
		w.lo, w.hi = append(w.lo, slices.Repeat([]float64{math.Inf(-1)}, len(values))), append(w.hi,
			slices.Repeat([]float64{math.Inf(1)}, len(values)))
	}
	w.follow(q.Root())
	return w
}

func (w *witness) follow(f property.Formula) {
	switch q := w.q; {
	case f.Kind() == property.And:
		for _, part := range q.Parts(f) {
			w.follow(part)
		}
	case f.Kind() == property.Or:
		if i := slices.IndexFunc(q.Parts(f), w.meets); i >= 0 {
			w.follow(q.Parts(f)[i])
		}
	case !q.OnInputs(f):
		if len(w.met) < maxEntries {
			w.met = append(w.met, inspect.Inequality(q, f))
		}
		for _, t := range q.Atom(f).Terms {
			w.named[t.Var] = true
		}
	case f.Kind() == property.Bounding:
		if b := q.Bound(f); b.Upper {
			w.hi[b.Var.Tensor][b.Var.Index] = min(w.hi.At(b.Var), b.Edge())
		} else {
			w.lo[b.Var.Tensor][b.Var.Index] = max(w.lo.At(b.Var), b.Edge())
		}
	}
}

// meets allows an input to miss its bound by a rounding to float32, as a counterexample may.
func (w *witness) meets(f property.Formula) bool {
	return w.q.Eval(f, func(atom property.Formula) bool {
		if atom.Kind() == property.Bounding && w.q.OnInputs(atom) {
			if b := w.q.Bound(atom); float32(b.Edge()) == float32(w.at.At(b.Var)) {
				return true
			}
		}
		return w.q.Holds(atom, w.at)
	})
}

func (p *page) counterexample(out *run.Outcome) {
	q, w := out.Query, newWitness(out.Query, out.Values())
	if len(w.met) > 0 {
		p.add("<p>It meets %s.</p>", strings.Join(w.met, " and "))
	}
	var before []float64 // the outputs on the original image
	p.grid(func() {
		for i, t := range q.Tensors[:min(len(q.Tensors), maxTensors)] {
			name := func(k int) string { return q.Name(property.Var{Tensor: int32(i), Index: int32(k)}) }
			if t.Role != property.Input {
				p.scores(scores{
					title: fmt.Sprintf("The %v %s", t.Role, t.Name), values: w.at[i], before: before, name: name,
					marked:  func(k int) bool { return w.named[property.Var{Tensor: int32(i), Index: int32(k)}] },
					caption: "Red entries take part in the unwanted case.",
				})
				continue
			}
			net, shape := out.Networks[t.Network], t.Shape
			if q.Flat && len(net.In) == 1 {
				shape = net.Layers[net.In[0]].Shape
			}
			l, isImage := layoutOf(shape)
			if original := l.centre(w.lo[i], w.hi[i]); isImage && original != nil {
				p.pictures("The input "+t.Name, l, original, w.at[i],
					"The original is the image that the region is centred on. ")
				if len(q.Tensors) == 2 && len(original) == net.Inputs() {
					before = net.Eval(original)
				}
			} else {
				p.ranges("The input "+t.Name, name, w.at[i], w.lo[i], w.hi[i])
			}
		}
	})
	if t := out.Features(); t != nil && len(t.Inputs) <= maxEntries {
		p.values(t.Values(out.Counterexample.Inputs))
	}
	p.note("Values are rounded here. The options --json and --result give all of them, exactly.")
}

// values lists a point's features in one row, with their units and categories.
func (p *page) values(values []feature.Value) {
	rows := make([][]string, 2)
	for _, v := range values {
		rows[0], rows[1] = append(rows[0], v.Name), append(rows[1], v.Text())
	}
	p.table(rows)
}

// pick returns the places of the maxEntries entries with the highest rank, in order, and says so if
// there are more.
func pick(n int, rank func(a, b int) int) (places []int, caption string) {
	for k := range n {
		places = append(places, k)
	}
	if n <= maxEntries {
		return places, ""
	}
	slices.SortStableFunc(places, func(a, b int) int { return rank(b, a) })
	return slices.Sorted(slices.Values(places[:maxEntries])), fmt.Sprintf(" %d of %s entries are shown.", maxEntries,
		words.Whole(n))
}

// ranges draws where each value lies between its bounds.
func (p *page) ranges(title string, name func(int) string, values, lo, hi []float64) {
	places, more := pick(len(values), func(a, b int) int { return cmp.Compare(hi[a]-lo[a], hi[b]-lo[b]) })
	p.figure("inputs", title, "Where each value lies in the range that the region allows."+more, func() {
		p.add(`<div class="bars">`)
		for _, k := range places {
			p.add(`<span>%s</span><span class="range">`, name(k))
			if share := (values[k] - lo[k]) / (hi[k] - lo[k]); roundoff.Finite(share, hi[k]) &&
				float32(lo[k]) < float32(hi[k]) {
				p.add(`<small>%.4g</small><span class="track"><i style="left:%.1f%%"></i></span><small>%.4g</small>`,
					lo[k], 100*min(max(share, 0), 1), hi[k])
			} else if roundoff.Finite(hi[k] - lo[k]) {
				p.add("<small>fixed</small>")
			}
			p.add("</span><b>%s</b>", number(values[k]))
		}
		p.add("</div>")
	})
}

// scores is a tensor to draw as bars.
type scores struct {
	title, caption string
	values, before []float64 // before may be nil
	name           func(int) string
	marked         func(int) bool
}

func (p *page) scores(s scores) {
	weight := map[bool]int{true: 1}
	places, more := pick(len(s.values), func(a, b int) int {
		return cmp.Or(weight[s.marked(a)]-weight[s.marked(b)], cmp.Compare(s.values[a], s.values[b]))
	})
	var scale axis
	scale.include(0)
	compared := len(s.before) == len(s.values)
	for _, k := range places {
		scale.include(s.values[k])
		if compared {
			scale.include(s.before[k])
		}
	}
	scale.pad(0)
	if compared {
		s.caption += " The ticks are the scores of the original."
	}
	place := func(x float64) float64 { return 100 * scale.at(min(max(x, scale.lo), scale.hi)) }
	p.figure("scores", s.title, s.caption+more, func() {
		p.add(`<div class="bars">`)
		for _, k := range places {
			from, to := place(min(s.values[k], 0)), place(max(s.values[k], 0))
			p.add(`<span>%s</span><span class="track"><i class="%s" style="left:%.1f%%;width:%.1f%%"></i>`,
				shorten(s.name(k), 160), []string{"c5", "sat"}[weight[s.marked(k)]], from, to-from)
			if compared && roundoff.Finite(s.before[k]) {
				p.add(`<i class="before" style="left:%.1f%%"></i>`, place(s.before[k]))
			}
			p.add("</span><b>%s</b>", number(s.values[k]))
		}
		p.add("</div>")
	})
}
