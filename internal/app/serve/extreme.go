package serve

import (
	"cmp"
	"fmt"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/objective"
)

type extremeArgs struct {
	Question question
	limits
	Expression string
	Greatest   bool
	Gap        float64
}

func extreme(c *call, a *extremeArgs) (object, error) {
	defer c.limit(a.Timeout)()
	j, err := a.Question.job(c)
	if err != nil {
		return nil, err
	}
	e, err := objective.Parse(a.Expression, j.Loaded.Networks[0])
	if err != nil {
		return nil, err
	}
	find := j.Loaded.Model.Minimise
	if a.Greatest {
		find = j.Loaded.Model.Maximise
	}
	x, err := find(c.ctx, j.Loaded.Query, e, lodestar.ExtremeOptions{Gap: a.Gap, Threads: a.Threads, Memory: a.Memory})
	if err != nil {
		return nil, err
	}
	if x.Gap() > cmp.Or(a.Gap, lodestar.DefaultGap) {
		c.notify("warning", fmt.Sprintf("the bound holds, but the gap closed only to %.3g", x.Gap()))
	}
	return object{
		"ends": c.attach(x.Value, x.Bound), "inputs": c.attach(x.Inputs...), "outputs": c.attach(x.Outputs...),
	}, nil
}
