package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/app/batch"
	"github.com/lodestar-verifier/lodestar/internal/app/compare"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// Batch returns the page for one results file, of which totals describes the rows of one list.
func Batch(subject string, t *compare.Tool, totals batch.Totals) []byte {
	h := heading{
		subject: subject, title: fmt.Sprintf("%s of %s instances are decided", words.Whole(t.Solved),
			words.Whole(len(t.Results))),
		meaning: "Each instance asks whether a model can reach an unwanted case. The verdict unsat proves " +
			"that it cannot, " +
			"and sat comes with an input that does. The other results say nothing of the model.",
		facts: []string{
			"Proved (unsat)", words.Whole(t.Counts["unsat"] - totals.Empty), "Unsafe (sat)",
			words.Whole(t.Counts["sat"]),
			"Time for those", duration(t.Seconds),
		},
	}
	if len(totals.Proofs) > 0 {
		h.meaning += " Proofs for this list: " + totals.Proofs.String() + "."
	}
	if totals.Empty > 0 {
		h.meaning += " An unsat whose input region is empty says nothing of the model either."
		h.facts = append(h.facts, "Empty region (unsat)", words.Whole(totals.Empty))
	}
	rank := map[string]int{"error": 2, "timeout": 1, "unknown": 1}
	rows := [][]string{{"result", "time", "model", "property"}}
	for _, r := range slices.SortedStableFunc(slices.Values(t.Results), func(a, b batch.Result) int {
		return cmp.Or(rank[b.Word]-rank[a.Word], cmp.Compare(b.Seconds, a.Seconds))
	}) {
		rows = append(rows, []string{r.Word, duration(r.Seconds), r.Model, r.Property})
	}
	return build(h, func(p *page) {
		p.section("Results", func() {
			p.grid(func() {
				p.cactus(t)
				p.times(t)
			})
			p.stack(batch.Words(), func(word string) int { return t.Counts[word] })
		})
		p.section("Instances, the undecided and the slowest first", func() { p.table(rows) })
	})
}

// Comparison returns the page for several results files.
func Comparison(c *compare.Comparison) []byte {
	h := heading{
		subject: c.Scope(), title: fmt.Sprintf("%d tools compared, with no disagreement", len(c.Tools)),
		meaning: "An instance is solved if its result is sat or unsat. Times are as the files give them, so they " +
			"compare only if they come from one machine.",
	}
	if n := len(c.Disagreements); n > 0 {
		h.title, h.tone = fmt.Sprintf("The tools disagree on %s of %s instances", words.Whole(n),
			words.Whole(c.Instances)), "error"
	}
	for _, t := range c.Tools {
		h.facts = append(h.facts, "Solved by "+t.Name, words.Whole(t.Solved))
	}
	return build(h, func(p *page) {
		p.section("Totals", func() {
			p.table(c.Totals())
			p.note("Alone counts what no other tool solved. Seconds are for the solved instances. The " +
				"speed-up is over " +
				c.Tools[0].Name + ": a geometric mean on the instances that both solved.")
		})
		if len(c.Disagreements) > 0 {
			p.section("Disagreements", func() {
				p.note("One tool is wrong on each. Replay the counterexample with lodestar eval to learn which.")
				p.table(c.Conflicts())
			})
		}
		p.section("Speed", func() {
			p.grid(func() {
				p.cactus(c.Tools...)
				for _, t := range c.Tools[1:] {
					p.speedup(t, c.Tools[0])
				}
			})
		})
	})
}

func (p *page) cactus(tools ...*compare.Tool) {
	c := &chart{x: axis{label: "instances solved", integers: true}, y: axis{label: "seconds for each", log: true}}
	c.x.include(0, float64(len(tools[0].Results)))
	for i, t := range tools {
		var times []float64
		for _, r := range t.Results {
			if r.Solved() {
				times = append(times, compare.Time(r))
			}
		}
		slices.Sort(times)
		points := make([]point, len(times))
		for k, seconds := range times {
			points[k] = point{float64(k + 1), seconds}
		}
		c.line(colour(i), t.Name, points)
	}
	p.figure("cactus", "Cactus plot",
		"The solved instances, from the quickest to the slowest. Lower and further right is better.",
		func() { p.draw(c, nil) })
}

// maxDots is the most instances in a scatter plot.
const maxDots = 2000

// A dot is a point of a scatter plot.
type dot struct {
	class string
	at    point
}

// scatter draws dots, with a mark across at level unless that is zero.
func (p *page) scatter(c *chart, dots []dot, level float64, swatches ...swatch) {
	dots = slices.DeleteFunc(dots, func(d dot) bool { return !c.x.takes(d.at[0]) || !c.y.takes(d.at[1]) })
	for _, d := range dots {
		c.include(d.at)
	}
	c.x.pad(0.04)
	c.y.include(level)
	p.draw(c, func() {
		for _, d := range thin(dots, maxDots) {
			p.dot(c, d.class, d.at)
		}
		if level != 0 {
			p.level(c, "mark", level)
		}
	})
	p.legend(swatches...)
	if len(dots) > maxDots {
		p.note(fmt.Sprintf("An even sample of %s is drawn.", words.Whole(maxDots)))
	}
}

func (p *page) times(t *compare.Tool) {
	var dots []dot
	for i, r := range t.Results {
		dots = append(dots, dot{r.Word, point{float64(i + 1), compare.Time(r)}})
	}
	p.figure("times", "In the file's order", "Each dot is an instance, in the colour of its result.", func() {
		p.scatter(&chart{x: axis{label: "instance", integers: true}, y: axis{label: "seconds", log: true}}, dots, 0)
	})
}

// speedup draws the plot of Zhang et al. (ECOOP 2025): a tool's time against its speed-up over a baseline.
// It draws nothing if no instance has both times.
func (p *page) speedup(t, baseline *compare.Tool) {
	var dots []dot
	for i, r := range t.Results {
		base := baseline.Results[i]
		at := point{compare.Time(r), compare.Time(base) / compare.Time(r)}
		switch {
		case r.Solved() && base.Solved():
			dots = append(dots, dot{r.Word, at})
		case r.Solved() && base.Word == "timeout":
			dots = append(dots, dot{r.Word + " hollow", at})
		case base.Solved() && r.Word == "timeout":
			dots = append(dots, dot{base.Word + " hollow", at})
		}
	}
	if dots == nil {
		return
	}
	c := &chart{
		x: axis{label: "seconds for " + t.Name, log: true}, y: axis{
			label: "speed-up", log: true, format: func(x float64) string { return number(x) + "×" },
		},
	}
	caption := "Each dot is an instance; above the dashes " + t.Name +
		" is the faster. In a ring, one of the two timed out, and counts with the time at which it stopped."
	p.figure("speedup", t.Name+" over "+baseline.Name, caption, func() {
		p.scatter(c, dots, 1, swatch{"unsat", "unsat"}, swatch{"sat", "sat"})
	})
}
