package serve

import (
	"cmp"
	"fmt"
	"math"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/pairwise"
	"github.com/lodestar-verifier/lodestar/internal/app/report"
	"github.com/lodestar-verifier/lodestar/property"
)

// A pairQuestion is one about two runs. Its region is a question about the first model.
type pairQuestion struct {
	pairwise.Question
	Region question
	Other  *handle // the second model, if there is one
}

// prepare readies the question, and returns its region and what its page needs.
func (q *pairQuestion) prepare(c *call) (*property.Query, report.TwoRuns, error) {
	j, err := q.Region.job(c)
	if err != nil {
		return nil, report.TwoRuns{}, err
	}
	first, compiled := j.Loaded.Networks[0], j.Loaded.Model
	page := report.TwoRuns{Question: &q.Question, Subject: j.Models[0].Path, Network: first}
	if q.Other != nil {
		other, err := c.model(*q.Other)
		if err != nil {
			return nil, page, err
		}
		compiled = lodestar.Compile(first, other.network)
		page.Subject += ", " + other.name
	}
	return j.Loaded.Query, page, q.Prepare(compiled, first.Features())
}

type pairArgs struct {
	Question pairQuestion
	solverOptions
}

func askPair(c *call, a *pairArgs) (object, error) {
	defer c.limit(a.Timeout)()
	q := &a.Question
	options, invalid := a.options(c)
	region, _, err := q.prepare(c)
	if err := cmp.Or(invalid, err); err != nil {
		return nil, err
	}
	q.Options = options
	answer, err := q.Ask(c.ctx, region)
	if err != nil {
		return nil, err
	}
	if q.Brackets() && (answer.Verdict == pairwise.Unknown || answer.Verdict == pairwise.TimedOut) {
		c.notify("warning", fmt.Sprint("the bracket holds, but is wider than was asked: ", answer.Verdict))
	}
	var inputs, outputs []float64
	for _, pair := range answer.Pairs {
		for _, r := range pair.Runs {
			inputs, outputs = append(inputs, r.Inputs...), append(outputs, r.Outputs...)
		}
	}
	ends := []float64{0, math.Inf(1)}
	for i, end := range [...]*float64{answer.Lower, answer.Upper} {
		if end != nil {
			ends[i] = *end
		}
	}
	reply := object{
		"verdict": answer.Verdict, "sentence": answer.Sentence, "arithmetic": answer.Arithmetic,
		"direction": answer.Direction, "ends": c.attach(ends...), "inputs": c.attach(inputs...),
		"outputs": c.attach(outputs...), "seconds": answer.Seconds, "nodes": answer.Nodes,
	}
	for i := range answer.Pairs {
		runs := &answer.Pairs[i].Runs
		runs[0].Named, runs[1].Named = nil, nil // the page has the model's own names
	}
	reply["record"], err = c.keep(answer)
	return reply, err
}

type pairPageArgs struct {
	Question pairQuestion
	Record   part
}

func pairPage(c *call, a *pairPageArgs) (object, error) {
	var answer pairwise.Answer
	region, page, err := a.Question.prepare(c)
	if err := cmp.Or(err, c.recall(a.Record, &answer)); err != nil {
		return nil, err
	}
	return object{"page": c.attachBytes(page.Page(region, &answer))}, nil
}
