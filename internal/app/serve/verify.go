package serve

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/app/report"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/property"
)

type verifyArgs struct {
	Question question
	solverOptions
	Proof    string
	FromTree string `json:"from_tree"`
	SaveTree string `json:"save_tree"`
}

// A verification is the record of one, from which its page is drawn.
type verification struct {
	Result  lodestar.Result
	Elapsed time.Duration
}

func (a *verifyArgs) job(c *call) (*run.Job, error) {
	j, err := a.Question.job(c)
	if err != nil {
		return nil, err
	}
	j.Options, err = a.options(c)
	if err := cmp.Or(err, checkOutput(a.Proof, kind.Certificate), checkOutput(a.SaveTree, kind.Tree)); err != nil {
		return nil, err
	}
	j.Timeout, j.Proof = a.Timeout.duration(), a.Proof
	j.Options.Trace, j.Options.SaveTree = true, a.SaveTree != ""
	j.Options.Progress = func(p lodestar.Progress) {
		c.notify("progress", object{"unit": "subproblems", "done": p.Nodes, "share": p.Proved})
	}
	if a.FromTree != "" {
		j.Options.FromTree, err = run.ReadTree(a.FromTree)
	}
	if err == nil && a.Proof != "" {
		err = a.Question.bind(c, j)
	}
	return j, err
}

func verify(c *call, a *verifyArgs) (object, error) {
	j, err := a.job(c)
	if err != nil {
		return nil, err
	}
	out := j.Run(c.ctx)
	if out.Empty != "" && a.Question.Holds != nil {
		out.Empty, out.Err = a.emptyRegion(c, out.Empty)
	}
	if out.Err != nil {
		return nil, out.Err
	}
	unsaved := out.Unsaved
	if a.SaveTree != "" {
		unsaved = cmp.Or(unsaved, out.WriteTree(a.SaveTree))
	}
	if unsaved != nil {
		c.notify("warning", unsaved.Error())
	}
	return c.outcome(out)
}

// emptyRegion returns why the region alone is empty, or "" if it is not. In a query, the opposite of a condition on
// the inputs counts as part of the region, so the clash that the query has may be the very proof.
func (a *verifyArgs) emptyRegion(c *call, clash string) (string, error) {
	region := a.Question
	region.Holds = nil
	j, err := region.job(c)
	if err != nil {
		return clash, err
	}
	j.Timeout = a.Timeout.duration()
	j.Options = lodestar.Options{Threads: a.Threads, Memory: a.Memory}
	out := j.Run(c.ctx)
	if out.Verdict == lodestar.Sat || out.Verdict == lodestar.Unknown {
		return "", out.Err
	}
	return cmp.Or(out.Empty, clash), nil
}

// outcome returns the reply that tells how a verification ended.
func (c *call) outcome(out *run.Outcome) (reply object, err error) {
	reply = object{
		"verdict": out.Verdict.String(), "sentence": strings.TrimSpace(sentence(out) + "\n" + out.InWords()),
		"holds":   nil,
		"seconds": out.Elapsed.Seconds(), "nodes": out.Nodes,
	}
	switch {
	case out.Safe():
		reply["holds"], reply["arithmetic"] = true, out.Arithmetic
	case out.Counterexample != nil:
		reply["holds"] = false
		reply["inputs"] = c.attach(values(out, property.Input)...)
		reply["outputs"] = c.attach(values(out, property.Output)...)
	case out.Empty == "":
		reply["margin"], reply["proved"] = c.attach(out.Margin), out.Proved
		if near := out.Nearest; near != nil {
			reply["nearest"] = object{"inputs": c.attach(near.Inputs...), "margin": c.attach(near.Margin)}
		}
	}
	record := verification{out.Result, out.Elapsed}
	record.Result.Tree = nil
	reply["record"], err = c.keep(record)
	return reply, err
}

// values joins the tensors of a counterexample that have a role.
func values(out *run.Outcome, role property.Role) (joined []float64) {
	for i, t := range out.Query.Tensors {
		if t.Role == role {
			joined = append(joined, out.Counterexample.Values[i]...)
		}
	}
	return joined
}

// sentence is that of the command line, but speaks of the condition that must hold and not of its opposite.
func sentence(out *run.Outcome) string {
	effort := fmt.Sprintf("(%.3f s, %s)", out.Elapsed.Seconds(), words.Count(out.Nodes, "subproblem"))
	switch {
	case out.Safe() && out.Arithmetic == lodestar.ArithmeticReal:
		return "Holds on the whole region, in real arithmetic only " + effort + ". " + run.RealCaveat
	case out.Safe() && out.OnlyFloat32():
		return "Holds on the whole region, in float32 " + effort + "."
	case out.Safe():
		return "Holds on the whole region, in " + string(out.Arithmetic) + " and in real arithmetic " + effort + "."
	case out.Verdict == lodestar.Sat:
		return "Fails: there is a counterexample in the region, as confirmed by running the model on it " + effort + "."
	}
	return out.Sentence()
}

type verifyPageArgs struct {
	Question question
	Record   part
}

func verifyPage(c *call, a *verifyPageArgs) (object, error) {
	var record verification
	j, err := a.Question.job(c)
	if err := cmp.Or(err, c.recall(a.Record, &record)); err != nil {
		return nil, err
	}
	out := &run.Outcome{
		Result: record.Result, Elapsed: record.Elapsed,
		Query: j.Loaded.Query, Networks: j.Loaded.Networks, Bounded: j.Loaded.Bounded,
	}
	return object{"page": c.attachBytes(report.Verification(j, out))}, nil
}

type checkArgs struct {
	Question   question
	Proof      string
	Arithmetic lodestar.Arithmetic
}

func check(c *call, a *checkArgs) (object, error) {
	j, err := a.Question.job(c)
	if err != nil {
		return nil, err
	}
	if err := a.Question.bind(c, j); err != nil {
		return nil, err
	}
	j.Proof, j.Options.Arithmetic = a.Proof, a.Arithmetic
	if err := j.Options.Validate(); err != nil {
		return nil, err
	}
	summary, err := j.Check(c.ctx)
	text := fmt.Sprintf("The certificate proves, for %s arithmetic, that the condition holds on the whole region (%s).",
		summary.Arithmetic, words.Count(summary.Steps, "step"))
	return object{"arithmetic": summary.Arithmetic, "steps": summary.Steps, "sentence": text}, err
}
