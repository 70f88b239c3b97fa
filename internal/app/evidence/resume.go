package evidence

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/internal/app/shard"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/network"
)

// identify hashes all that decides what a row means into the log's share. Limits and methods only decide
// how many samples get a verdict, and may change between runs.
func (l *Log) identify() error {
	if l.share.Question != "" {
		return nil
	}
	s := l.study
	function := *s.Network
	function.Limits = nil // they change no answer
	model, err := onnx.Encode(&function)
	if err != nil {
		return err
	}
	hash := sha256.New()
	o := s.Options
	target := -1
	if o.Target != nil {
		target = *o.Target
	}
	fmt.Fprintln(hash, o.Epsilon, o.Radius, o.Precision, target, cmp.Or(o.Arithmetic, lodestar.ArithmeticReal))
	if o.Perturbation != (lodestar.Perturbation{}) { // stored notes have no such line
		fmt.Fprintf(hash, "%+v\n", o.Perturbation)
	}
	fmt.Fprintln(hash, s.Data.Shape, s.Data.Image, s.Data.Labels)
	for part := range slices.Chunk(s.Data.Inputs, 1<<14) {
		_ = binary.Write(hash, binary.LittleEndian, part) // a hash cannot fail
	}
	if s.Network.Type == network.Float64 {
		for part := range slices.Chunk(s.Data.Inputs64, 1<<14) {
			_ = binary.Write(hash, binary.LittleEndian, part)
		}
	}
	hash.Write(model)
	l.share.Question = fmt.Sprintf("%x", hash.Sum(nil))
	l.share.Sources = shard.SourcesOf(s.Files)
	return nil
}

// resume fills in Done, and returns the share that an earlier run noted, if any.
func (l *Log) resume() (earlier shard.Share, _ error) {
	s := l.study
	if !s.keepsResults() {
		if text, err := fileio.ReadText(s.Spare); err == nil {
			earlier, _ = l.restore(s.Spare, text) // if the model or the data changed, it is of no more use
		}
		return earlier, nil
	}
	text, err := shard.Earlier(s.Results, s.Resume, s.Overwrite)
	if text == nil || err != nil {
		return earlier, err
	}
	if earlier, err = l.restore(s.Results, text); err != nil {
		return earlier, fmt.Errorf("cannot resume %s: %w; repeat the earlier command, or name another file "+
			"with --results", s.Results, err)
	}
	return earlier, nil
}

// restore takes the rows of the table at path, unless it is of another question.
func (l *Log) restore(path string, text []byte) (none shard.Share, _ error) {
	if err := l.identify(); err != nil {
		return none, err
	}
	earlier, err := noted(path, l.share)
	if err != nil {
		return none, err
	}
	s := l.study
	if l.Done, err = s.earlierRows(text); err != nil {
		return none, err
	}
	for i, row := range l.Done { // an older table names no arithmetic, but that was part of its question
		l.Done[i] = withArithmetic(row, cmp.Or(s.Options.Arithmetic, lodestar.ArithmeticReal))
	}
	if earlier.Arithmetic == "" && l.share.Arithmetic == shard.DefaultArithmetic {
		l.Done = slices.DeleteFunc(l.Done, hasProof) // those never tried for the model as it runs
	}
	if s.Counterexamples != "" || s.Drawn {
		l.recall(cmp.Or(s.Counterexamples, earlier.Counterexamples))
	}
	return earlier, nil
}

// noted returns what the note of a results file says, if that is of the same question and shard as want.
func noted(results string, want shard.Share) (none shard.Share, _ error) {
	switch shares, err := shard.Read(results); {
	case err != nil:
		return none, err
	case len(shares) != 1 || shares[0].Question == "":
		return none, fmt.Errorf("no %s tells of a single run of robustness", shard.NotePath(results))
	case shares[0].Question != want.Question && shares[0].Run != want.Run:
		return none, fmt.Errorf("it is of %s, not of %s", shares[0].Run, want.Run)
	case shares[0].Question != want.Question:
		return none, fmt.Errorf("it is of %s, but with other weights, data, normalisation, precision or arithmetic, "+
			"or other features", want.Run)
	case shares[0].Arithmetic != "" && shares[0].Arithmetic != want.Arithmetic:
		return none, fmt.Errorf("it is of %s arithmetic, not of %s arithmetic", shares[0].Arithmetic, want.Arithmetic)
	case shares[0].Index != want.Index || shares[0].Count != want.Count:
		return none, fmt.Errorf("it is of shard %d/%d", shares[0].Index, shares[0].Count)
	default:
		return shares[0], nil
	}
}

// earlierRows reads a table without its last line, if that may have been cut short.
func (s *Study) earlierRows(text []byte) ([]lodestar.Sample, error) {
	samples, err := parseTable(text[:bytes.LastIndexAny(text, "\r\n")+1])
	if err != nil {
		return nil, err
	}
	seen := make([]bool, s.Taken().Len())
	for _, row := range samples {
		switch i := row.Index; {
		case i < 0 || i >= len(seen) || !s.asks(i):
			return nil, fmt.Errorf("it has sample %d, which this run leaves out", i)
		case seen[i] || row.Label != s.Data.Labels[i]:
			return nil, fmt.Errorf("its row for sample %d was changed or repeated", i)
		}
		seen[row.Index] = true
	}
	return samples, nil
}

// recall gives the attacked samples their counterexamples back, and drops those for which folder has
// none, to be examined again.
func (l *Log) recall(folder string) {
	for i, s := range l.Done {
		if s.Status == lodestar.Attacked && folder != "" {
			l.readCounterexample(folder, &l.Done[i])
		}
	}
	l.Done = slices.DeleteFunc(l.Done, func(s lodestar.Sample) bool {
		return s.Status == lodestar.Attacked && s.Counterexample == nil
	})
}
