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
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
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
		return []query{{r.Epsilon, verdicts[s.Status]}}
	}
	for _, q := range []query{{s.Bracket.Safe, lodestar.Unsat}, {s.Bracket.Unsafe, lodestar.Sat}} {
		if !math.IsInf(q.epsilon, 0) {
			list = append(list, q)
		}
	}
	return list
}

// saveSuite writes into a folder the model, the queries about each correctly classified sample,
// their list instances.csv and expected.csv with the verdicts. The list allows ten times the timeout
// (an hour if that is 0), since a bracket's ends are the hardest queries that ended in time.
func saveSuite(folder string, net *network.Network, r *lodestar.RobustnessReport, timeout time.Duration) error {
	const model = "model.onnx"
	if err := onnx.WriteFile(filepath.Join(folder, model), net); err != nil {
		return err
	}
	limit := strconv.FormatFloat(cmp.Or(10*timeout, time.Hour).Seconds(), 'f', -1, 64)
	var instances [][]string
	expected := [][]string{{"model", "property", "expected"}}
	for _, s := range r.Samples {
		for _, q := range queries(r, s) {
			name := fmt.Sprintf("sample_%d_eps_%v.vnnlib", s.Index, q.epsilon)
			query, err := r.Property(s.Index, q.epsilon).Query()
			if err != nil {
				return err
			}
			if err := save(folder, name, func(w *bytes.Buffer) error { return vnnlib.Write(w, query) }); err != nil {
				return err
			}
			instances, expected = append(instances, []string{model, name, limit}), append(expected,
				[]string{model, name, q.verdict.String()})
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
