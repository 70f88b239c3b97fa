package report

import (
	"github.com/lodestar-verifier/lodestar/internal/app/pairwise"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// TwoRuns is a question about two runs, with what a page of its answer needs.
type TwoRuns struct {
	*pairwise.Question
	Subject string
	Network *network.Network // the first
}

// mostPairs is the most that a page about samples draws.
const mostPairs = 5

func (t TwoRuns) heading(verdict, sentence string) heading {
	name := map[pairwise.Kind]string{
		pairwise.Equivalent: "Equivalence", pairwise.Monotone: "Monotonicity", pairwise.Fair: "Fairness",
		pairwise.Lipschitz: "The Lipschitz constant",
	}[t.Kind]
	if t.Kind == pairwise.Equivalent && t.Brackets() {
		name = "The largest difference"
	}
	h := heading{subject: t.Subject, title: name + ": undecided", meaning: sentence, tone: "unknown"}
	switch verdict {
	case pairwise.Holds, pairwise.Bracketed:
		h.title, h.tone = name+": "+verdict, "unsat"
	case pairwise.Fails:
		h.title, h.tone = name+": "+verdict, "sat"
	}
	return h
}

// Page returns the page of the answer on one region.
func (t TwoRuns) Page(region *property.Query, a *pairwise.Answer) []byte {
	h := t.heading(a.Verdict, a.Sentence)
	if a.Upper != nil {
		h.facts = []string{"Attained", pairwise.Outward(*a.Lower, -1), "Proved", pairwise.Outward(*a.Upper, 1)}
	}
	h.facts = append(h.facts, "Time", duration(a.Seconds), "Subproblems", words.Whole(a.Nodes))
	return build(h, func(p *page) {
		inputs, _ := region.Region()
		p.section("The region", func() { p.question(inputs, "The inputs of both runs lie in this region.") })
		t.pairs(p, "The pair of runs", a)
	})
}

// StudyPage returns the page of the answers round some samples.
func (t TwoRuns) StudyPage(s *pairwise.Study) []byte {
	return build(t.heading(s.Verdict, s.Sentence), func(p *page) {
		p.section("The samples", func() { p.table(s.Table()) })
		drawn := 0
		for _, a := range s.Samples {
			if len(a.Pairs) > 0 && drawn < mostPairs {
				t.pairs(p, "Sample "+words.Whole(*a.Sample), a)
				drawn++
			}
		}
	})
}

func (t TwoRuns) pairs(p *page, title string, a *pairwise.Answer) {
	for _, pair := range a.Pairs {
		first, second := pair.Runs[0], pair.Runs[1]
		p.section(title, func() {
			p.add("<p>Here %s.</p>", pair.Shows)
			p.grid(func() {
				l, isImage := layoutOf(t.Network.Layers[t.Network.In[0]].Shape)
				if isImage && len(t.Network.In) == 1 {
					p.pictures("The inputs", l, first.Inputs, second.Inputs, "The original is that of the first run. ")
				}
				p.scores(scores{
					title: "The outputs of the second run", values: second.Outputs, before: first.Outputs,
					name: t.Names().OutputName, marked: func(int) bool { return false },
					caption: "The original is the first run.",
				})
			})
			p.table(t.Table(pair))
		})
	}
}
