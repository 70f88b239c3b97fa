package serve

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/app/condition"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	tworuns "github.com/lodestar-verifier/lodestar/internal/question/runs"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A question is about one or more runs of models. It is either a condition or the contents of a VNN-LIB file.
type question struct {
	Models []handle // of each run

	Nodes  []node
	Region int
	Holds  *int

	File string // the name of the VNN-LIB file
	Text part   // what it holds
}

// A node is that of package condition, with its numbers in a part of the request.
type node struct {
	condition.Node
	Data part
}

// job returns the job for a question, with its query and models in memory.
func (q *question) job(c *call) (*run.Job, error) {
	j := &run.Job{Property: "A condition", Loaded: new(run.Loaded)}
	var runs []*model
	for _, h := range q.Models {
		m, err := c.model(h)
		if err != nil {
			return nil, err
		}
		runs = append(runs, m)
		j.Models = append(j.Models, run.Model{Path: m.name})
	}
	if len(runs) == 0 {
		return nil, errors.New("the question names no model")
	}
	query, err := q.query(c, runs)
	if err != nil {
		return nil, err
	}
	if q.Text != 0 {
		j.Property = q.File
	}
	l := j.Loaded
	l.Model, l.Networks = compile(runs, len(query.Networks))
	confined := slices.ContainsFunc(runs, func(m *model) bool { return m.confined })
	l.Query, l.Bounded, err = run.WithFeatures(query, l.Networks, confined)
	return j, err
}

func (q *question) query(c *call, runs []*model) (*property.Query, error) {
	if q.Text != 0 {
		query, err := vnnlib.For(runs[0].network).Read(bytes.NewReader(c.bytes(q.Text)))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", q.File, err)
		}
		if len(runs) > 1 && len(query.Networks) != len(runs) {
			return nil, fmt.Errorf("%s declares %s, but %d runs are compared",
				q.File, words.Count(len(query.Networks), "network"), len(runs))
		}
		return query, nil
	}
	asked := condition.Question{Region: q.Region, Holds: q.Holds}
	for _, n := range q.Nodes {
		n.Node.Data = c.floats(n.Data)
		asked.Nodes = append(asked.Nodes, n.Node)
	}
	for _, m := range runs {
		asked.Features = append(asked.Features, m.network.Names.Features)
	}
	return asked.Query(declare(runs))
}

// compile returns the model for a query of so many networks, and the network of each. One run stands for them all.
func compile(runs []*model, declared int) (*lodestar.Model, []*network.Network) {
	if !slices.ContainsFunc(runs, func(m *model) bool { return m.network != runs[0].network }) {
		return runs[0].compiled, slices.Repeat([]*network.Network{runs[0].network}, declared)
	}
	var nets []*network.Network
	for _, m := range runs {
		nets = append(nets, m.network)
	}
	return lodestar.Compile(nets...), nets
}

// declare names the variables of one run as VNN-LIB 1.0 does. Of several, the networks are f1, f2 and so on.
func declare(runs []*model) property.Declarations {
	if len(runs) == 1 {
		return property.Flat(runs[0].network.Inputs(), runs[0].network.Outputs())
	}
	var nets []*network.Network
	for _, m := range runs {
		nets = append(nets, m.network)
	}
	return tworuns.Declare(nets...)
}

// bind makes a job's certificate one for the question as it is saved, so that the command line can check it too.
func (q *question) bind(c *call, j *run.Job) error {
	text := c.bytes(q.Text)
	if q.Text == 0 {
		var written bytes.Buffer
		err := vnnlib.Write(&written, j.Loaded.Query)
		if err != nil {
			return err
		}
		text = written.Bytes()
		saved, err := vnnlib.Read(&written) // a certificate counts on the order of the comparisons
		if err != nil {
			return fmt.Errorf("the condition cannot be written as VNN-LIB: %w", err)
		}
		j.Loaded.Query, _, err = run.WithFeatures(saved, j.Loaded.Networks, false)
		if err != nil {
			return err
		}
	}
	sources := &j.Loaded.Sources
	sources.Property = sum(text)
	for _, h := range q.Models {
		m, err := c.model(h)
		if err != nil {
			return err
		}
		sources.Models = append(sources.Models, m.sum())
	}
	slices.Sort(sources.Models)
	sources.Models = slices.Compact(sources.Models)
	return nil
}
