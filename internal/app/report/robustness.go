package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// maxAttacks is the most counterexamples on a page of robustness.
const maxAttacks = 6

// A Robustness is a run of lodestar.Robustness.
type Robustness struct {
	*lodestar.RobustnessReport
	Subject string // names the model and the data
	Network *network.Network
	Data    *dataset.Set
	Target  *int // as in the options
}

// Page returns the run's page.
func (r Robustness) Page() []byte {
	aim := "keep its label"
	if r.Target != nil {
		aim = "keep " + r.Class(*r.Target) + " from the top"
	}
	size, when := "at ε = "+fmt.Sprintf("%.4g", r.Epsilon), "when every input of a sample may move by ε"
	fact := []string{"At ε", number(r.Epsilon)}
	if !r.isPlain() {
		size, when = "within "+r.Within(), "within "+r.Within()
		fact = []string{"Within", r.Within()}
	}
	h := heading{
		subject: r.Subject,
		title:   percent(r.CertifiedAccuracy) + " of the samples are certified " + size,
		meaning: "Does the model " + aim + " " + when + "? " +
			"For a certified sample that is proved; for an attacked one a counterexample was found. " +
			"The true robust accuracy lies between the certified accuracy and that under attack.",
		facts: []string{
			"Clean accuracy", percent(r.CleanAccuracy), "Under attack", percent(r.AttackedAccuracy),
			"Certified", percent(r.CertifiedAccuracy),
			fact[0], fact[1], "Samples", words.Whole(len(r.Samples)), "Time", duration(r.Seconds),
		},
	}
	if t := r.Network.Names.Features; t != nil {
		h.meaning += " " + run.BoundedBy(t)
	}
	if len(r.Fixed) > 0 {
		h.meaning += " Held fixed: " + strings.Join(r.Fixed, ", ") + "."
	}
	if len(r.Proofs) > 0 {
		h.meaning += " Proofs: " + run.Proofs(r.Proofs).String() + "."
	}
	if r.Proofs[lodestar.ArithmeticReal] > 0 {
		h.meaning += " One in real arithmetic only does not cover the model's own rounding."
	}
	hasRadii := slices.ContainsFunc(r.Samples, func(s lodestar.Sample) bool { return s.Bracket != nil })
	if hasRadii && r.CertifiedAccuracy == 0 {
		h.title = "How far each sample can move"
	}
	return build(h, func(p *page) {
		p.section("Accuracy", func() {
			p.grid(func() {
				if r.Patch == 0 { // a patch has no smaller sizes
					r.curves(p)
				}
				r.samples(p)
			})
			p.stack([]string{"certified", "undecided", "attacked", "misclassified"}, func(word string) int {
				return r.Count(lodestar.Status(word))
			})
		})
		if r.Count(lodestar.Attacked) > 0 {
			p.section("Counterexamples", func() { r.attacks(p) })
		}
	})
}

// isPlain reports whether every input moves by the one epsilon, if at all.
func (r Robustness) isPlain() bool { return r.isBall() && r.Norm == property.LInf }

// isBall reports whether the size of the region is a distance from the sample, in some norm.
func (r Robustness) isBall() bool {
	return r.Perturbation == lodestar.Perturbation{Norm: r.Norm} && !r.Network.Names.Features.HasEpsilons()
}

// ends returns the largest epsilon at which a correct sample is proved safe, and the least at which it
// is known not to be.
func (r Robustness) ends(s lodestar.Sample) (safe, unsafe float64) {
	switch {
	case s.Bracket != nil:
		return max(s.Bracket.Safe, 0), s.Bracket.Unsafe
	case s.Status == lodestar.Certified:
		return r.Limit(), math.Inf(1)
	case s.Status == lodestar.Attacked && (!r.isBall() || s.Counterexample == nil):
		return 0, r.Limit()
	case s.Status == lodestar.Attacked:
		return 0, min(r.Norm.Distance(r.Property(s.Index, 0).Center, s.Counterexample.Inputs), r.Limit())
	}
	return 0, math.Inf(1)
}

func (r Robustness) curves(p *page) {
	var safe, unsafe []float64
	limit := 0.0
	caption := "A proof at one ε covers all smaller ones, and a counterexample all larger ones. " +
		"The option --radius fills in the curves."
	for _, s := range r.Samples {
		if s.Status != lodestar.Misclassified {
			lo, hi := r.ends(s)
			safe = append(safe, lo)
			unsafe = append(unsafe, hi)
			limit = max(limit, min(1.1*hi, r.Limit()))
		}
		if s.Bracket != nil {
			caption = "The true robust accuracy lies between the curves."
		}
	}
	steps := func(ends []float64, closed bool) []point {
		slices.Sort(ends)
		share := func(lost int) float64 { return float64(len(ends)-lost) / float64(max(len(r.Samples), 1)) }
		points := []point{{0, share(0)}}
		for i, end := range ends {
			if end > limit || end == limit && closed {
				break
			}
			points = append(points, point{end, share(i)}, point{end, share(i + 1)})
		}
		return append(points, point{limit, points[len(points)-1][1]})
	}
	size := "ε"
	if r.Epsilon != r.Limit() {
		size = "the share of the change"
		caption = strings.Replace(caption, "ε", "share", 1)
	}
	c := &chart{x: axis{label: size}, y: axis{label: "accuracy", format: percent}}
	c.include(point{0, 0}, point{0, 1})
	c.line("certified", "certified", steps(safe, true))
	c.line("attacked dashed", "under attack", steps(unsafe, false))
	p.figure("accuracy", "Against "+size, caption, func() { p.draw(c, nil) })
}

func (r Robustness) samples(p *page) {
	rows := [][]string{{"sample", "label", "status", "taken for", "safe to", "proved in"}}
	for _, s := range r.Samples {
		rival, radius := "", ""
		if s.Status == lodestar.Misclassified {
			rival = r.Class(s.Predicted)
		} else if s.Rival >= 0 {
			rival = r.Class(s.Rival)
		}
		if safe, _ := r.ends(s); safe > 0 && r.Patch == 0 {
			radius = number(safe)
		}
		rows = append(rows, []string{
			strconv.Itoa(s.Index), r.Class(s.Label), string(s.Status), rival, radius, string(s.Arithmetic),
		})
	}
	p.add(`<div class="short">`)
	p.table(rows)
	p.add("</div>")
}

func (r Robustness) attacks(p *page) {
	attacked := slices.DeleteFunc(slices.Clone(r.Samples), func(s lodestar.Sample) bool {
		return s.Counterexample == nil
	})
	if len(attacked) > maxAttacks {
		p.note(fmt.Sprintf("These are the first %d of %s. The option --counterexamples saves them all.", maxAttacks,
			words.Whole(len(attacked))))
	}
	image := r.Layout()
	l := layout{image.Channels, image.Height, image.Width, image.ChannelsLast}
	if image.Size() == 0 {
		l, _ = layoutOf(r.Network.Layers[r.Network.In[0]].Shape)
	}
	p.grid(func() {
		for _, s := range attacked[:min(len(attacked), maxAttacks)] {
			original, found := r.Property(s.Index, 0).Center, s.Counterexample
			title := fmt.Sprintf("Sample %d: %s is taken for %s", s.Index, r.Class(s.Label), r.Class(s.Rival))
			if l.channels > 0 && r.Data.Image {
				p.pictures(title, l, original, found.Inputs, attackCaption(s.Attack))
			} else {
				r.moves(p, title, s)
			}
			p.scores(scores{
				title: "Its scores", values: r.Scores(found.Outputs), before: r.Scores(r.Network.Eval(original)),
				name: r.Class,
				marked: func(k int) bool {
					return k == s.Label || k == s.Rival
				},
				caption: "Red marks the label and its rival.",
			})
		}
	})
}

func attackCaption(a *lodestar.Attack) string {
	if a == nil {
		return ""
	}
	return "With " + a.String() + ". "
}

// moves draws a counterexample that is no image.
func (r Robustness) moves(p *page, title string, s lodestar.Sample) {
	size := r.Limit()
	if s.Bracket != nil {
		size = s.Bracket.Unsafe
	}
	p.add("<div>")
	if s.Attack != nil {
		p.changes(title, s.Attack.Changes)
		title = "Its inputs"
	}
	if lo, hi, err := r.Box(s.Index, size); err == nil {
		p.ranges(title, r.Names().InputName, s.Counterexample.Inputs, lo, hi)
	}
	p.add("</div>")
}

// changes lists how a counterexample differs from its sample.
func (p *page) changes(title string, changes []feature.Change) {
	rows := [][]string{{"feature", "sample", "counterexample"}}
	for _, c := range changes[:min(len(changes), maxEntries)] {
		rows = append(rows, []string{c.From.Name, c.From.Text(), c.To.Text()})
	}
	caption := "All else is as in the sample."
	if len(changes) > maxEntries {
		caption = fmt.Sprintf("These are the first %d of %s.", maxEntries, words.Count(len(changes), "change"))
	}
	p.figure("changes", title, caption, func() { p.table(rows) })
}
