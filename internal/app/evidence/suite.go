package evidence

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strconv"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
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

// saveSuite writes into a folder the queries about each correctly classified sample, with their verdicts.
// The list allows ten times the timeout, since a bracket's ends are the hardest queries that ended in time.
func saveSuite(folder string, net *network.Network, r *lodestar.RobustnessReport, timeout time.Duration) error {
	suite, err := NewSuite(folder, net, 10*timeout)
	if err != nil {
		return err
	}
	for _, s := range r.Samples {
		for _, q := range queries(r, s) {
			about, query, err := r.Query(s.Index, q.epsilon)
			if err != nil {
				return fmt.Errorf("the suite lacks sample %d: %w", s.Index, err)
			}
			name := fmt.Sprintf("sample_%d_eps_%v", s.Index, q.epsilon)
			if r.Epsilon != r.Limit() {
				name = fmt.Sprintf("sample_%d_share_%v", s.Index, q.epsilon)
			}
			if err := suite.Add(name, about, query, q.verdict); err != nil {
				return err
			}
		}
	}
	return suite.Finish()
}

// A Suite is a folder of queries that any verifier can be given, as VNN-COMP lays them out.
type Suite struct {
	folder, limit       string
	net                 *network.Network
	instances, expected [][]string
}

const suiteModel = "model.onnx"

// NewSuite writes the model into a folder. Each query gets a time limit, which is an hour if that is 0.
func NewSuite(folder string, net *network.Network, limit time.Duration) (*Suite, error) {
	s := &Suite{folder: folder, net: net, expected: [][]string{{"model", "property", "expected"}}}
	s.limit = strconv.FormatFloat(cmp.Or(limit, time.Hour).Seconds(), 'f', -1, 64)
	return s, onnx.WriteFile(filepath.Join(folder, suiteModel), net)
}

// Add writes a query under a name, and the network that it is about if that is not the suite's.
func (s *Suite) Add(name string, net *network.Network, q *property.Query, expected lodestar.Verdict) error {
	model, file := suiteModel, name+".vnnlib"
	if net != s.net {
		model = name + ".onnx"
		if err := onnx.WriteFile(filepath.Join(s.folder, model), net); err != nil {
			return err
		}
	}
	s.instances = append(s.instances, []string{model, file, s.limit})
	s.expected = append(s.expected, []string{model, file, expected.String()})
	return fileio.Stream(filepath.Join(s.folder, file), func(w io.Writer) error { return vnnlib.Write(w, q) })
}

// Finish writes the list instances.csv, and expected.csv with the verdicts.
func (s *Suite) Finish() error {
	return cmp.Or(fileio.WriteCSV(filepath.Join(s.folder, "instances.csv"), s.instances),
		fileio.WriteCSV(filepath.Join(s.folder, "expected.csv"), s.expected))
}

func save(folder, name string, write func(*bytes.Buffer) error) error {
	var data bytes.Buffer
	if err := write(&data); err != nil {
		return err
	}
	return fileio.WriteFile(filepath.Join(folder, name), data.Bytes())
}
