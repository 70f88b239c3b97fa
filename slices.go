package lodestar

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/certify"
	"github.com/lodestar-verifier/lodestar/internal/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/internal/splits"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Part is a share of a query: some of its boxes, or some open leaves of one box's search tree. The
// zero value is the whole query. Unlike a [Tree], a part is believed: what it leaves out is not searched.
type Part struct{ part *solve.Part }

// Deal shares p among at most count parts, which cover it.
func (p Part) Deal(count int) (parts []Part) {
	if p.part == nil {
		return []Part{p}
	}
	for _, part := range p.part.Deal(max(count, 1)) {
		parts = append(parts, Part{&part})
	}
	return parts
}

// MarshalBinary returns nothing for the whole query, and else a range of boxes followed by a [Tree].
func (p Part) MarshalBinary() ([]byte, error) {
	if p.part == nil {
		return nil, nil
	}
	var t splits.Tree
	if p.part.Box != nil {
		t.Boxes = map[int]*splits.Box{p.part.First: p.part.Box}
	}
	tree, err := t.MarshalBinary()
	return append(binary.LittleEndian.AppendUint64(nil, uint64(p.part.End)<<32|uint64(p.part.First)), tree...), err
}

// UnmarshalBinary reads what [Part.MarshalBinary] wrote.
func (p *Part) UnmarshalBinary(data []byte) error {
	if len(data) == 0 {
		*p = Part{}
		return nil
	}
	var t splits.Tree
	if err := t.UnmarshalBinary(data[min(8, len(data)):]); err != nil {
		return err
	}
	first, end := int(binary.LittleEndian.Uint32(data)), int(binary.LittleEndian.Uint32(data[4:]))
	p.part = &solve.Part{First: first, End: end, Box: t.Boxes[first]}
	return nil
}

// A Slicer verifies parts of one query, each for a slice of time, so that many machines can share it.
// It keeps the network specialised to the last box between calls, and is for one goroutine at a time.
type Slicer struct {
	set    *problem.Set
	slicer *solve.Slicer
}

// NewSlicer takes the arguments of [VerifyAll], with options for a plain branch and bound.
func NewSlicer(ctx context.Context, nets []*network.Network, q *property.Query, o Options) (*Slicer, error) {
	config, err := o.config()
	if err != nil {
		return nil, err
	}
	if o.usesDomain() || o.Proof != nil || o.FromTree != nil || o.SaveTree {
		return nil, errors.New("only branch and bound can be cut into slices, and without a certificate or a saved tree")
	}
	set, err := problem.NewIn(ctx, nets, q, problem.Arithmetic(o.Arithmetic), config.Threads)
	if err != nil {
		return nil, err
	}
	return &Slicer{set, solve.NewSlicer(set, config)}, nil
}

// Search works on p for about the given time, after the root's bounds are found, and returns the rest of p.
// The verdict is about p without that rest: the query is [Unsat] once every part is and no rest remains.
// A search that cannot be cut runs until it ends, or ctx does.
func (s *Slicer) Search(ctx context.Context, p Part, slice time.Duration) (_ Result, rest []Part, _ error) {
	part := solve.Part{End: s.set.Len()}
	if p.part != nil {
		if part = *p.part; part.First >= part.End || part.End > s.set.Len() {
			return Result{}, nil, errors.New("the part is of another query")
		}
	}
	found, left := s.slicer.Run(ctx, part, slice)
	for i := range left {
		rest = append(rest, Part{&left[i]})
	}
	return resultOf(ctx, s.set, found), rest, nil
}

// Replay runs the networks on inputs that another search found. It returns [Sat] only if they meet the
// query, and [Unknown] otherwise.
func (s *Slicer) Replay(inputs []float64) Result {
	if witness := certify.Confirm(s.set, inputs); witness != nil {
		return Result{Verdict: Sat, Arithmetic: Arithmetic(s.set.Arithmetic), Counterexample: (*Counterexample)(witness), Margin: math.Inf(-1)}
	}
	return Result{Reason: "a reported counterexample does not replay", Margin: math.Inf(-1)}
}
