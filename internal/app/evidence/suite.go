package evidence

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/network"
)

// A query is an epsilon at which a sample was asked about, and the answer.
type query struct {
	epsilon float64
	verdict lodestar.Verdict
}

// queries returns the ends of a sample's bracket, or else the question at the report's epsilon.
func queries(r *lodestar.RobustnessReport, s lodestar.Sample) (list []query) {
	if s.Bracket == nil {
		verdicts := map[lodestar.Status]lodestar.Verdict{
			lodestar.Certified: lodestar.Unsat, lodestar.Attacked: lodestar.Sat,
		}
		if s.Status == lodestar.Misclassified {
			return nil
		}
		return []query{{r.Limit(), verdicts[s.Status]}}
	}
	for _, q := range []query{{s.Bracket.Safe, lodestar.Unsat}, {s.Bracket.Unsafe, lodestar.Sat}} {
		if !math.IsInf(q.epsilon, 0) {
			list = append(list, q)
		}
	}
	return list
}

// name returns that of the query's file, without its ending.
func (q query) name(r *lodestar.RobustnessReport, s lodestar.Sample) string {
	if r.Epsilon != r.Limit() {
		return fmt.Sprintf("sample_%d_share_%v", s.Index, q.epsilon)
	}
	return fmt.Sprintf("sample_%d_eps_%v", s.Index, q.epsilon)
}

// ample returns ten times a query's time limit, or an hour if it had none.
func ample(timeout time.Duration) time.Duration { return cmp.Or(10*timeout, time.Hour) }

const suiteModel = "model.onnx"

// saveSuite writes into a folder the model, the queries about each correctly classified sample,
// their list instances.csv and expected.csv with the verdicts. The list allows ample time,
// since a bracket's ends are the hardest queries that ended in time.
func saveSuite(folder string, net *network.Network, r *lodestar.RobustnessReport, timeout time.Duration) error {
	if err := onnx.WriteFile(filepath.Join(folder, suiteModel), net); err != nil {
		return err
	}
	limit := strconv.FormatFloat(ample(timeout).Seconds(), 'f', -1, 64)
	var instances [][]string
	expected := [][]string{{"model", "property", "expected"}}
	for _, s := range r.Samples {
		for _, q := range queries(r, s) {
			about, query, err := r.Query(s.Index, q.epsilon)
			if err != nil {
				return fmt.Errorf("the suite lacks sample %d: %w", s.Index, err)
			}
			name := q.name(r, s)
			model := suiteModel
			if about != net {
				model = name + ".onnx"
			}
			if err := saveQuery(filepath.Join(folder, name), about, about != net, query); err != nil {
				return err
			}
			instances = append(instances, []string{model, name + ".vnnlib", limit})
			expected = append(expected, []string{model, name + ".vnnlib", q.verdict.String()})
		}
	}
	return cmp.Or(fileio.WriteCSV(filepath.Join(folder, "instances.csv"), instances),
		fileio.WriteCSV(filepath.Join(folder, "expected.csv"), expected))
}

func save(folder, name string, write func(*bytes.Buffer) error) error {
	var data bytes.Buffer
	if err := write(&data); err != nil {
		return err
	}
	return fileio.WriteFile(filepath.Join(folder, name), data.Bytes())
}
