// Package proof checks the certificate of an unsat.
//
// [Check] trusts the readers of the files, the lowering to the faithful graph and the expansion of the
// query into boxes and cases. It shares no bounding code with the verifier, searches for nothing, and
// allows for all of its own rounding. docs/certificates.md gives the format and the argument.
//
// # Reading order
//
// The core argument is enough for a network of ReLUs:
//
//   - net.go: the network as layers, and what a pass gives up for rounding
//   - tally.go and pass.go: the one inference, a backward pass
//   - scope.go: scopes, sheets and facts, and how splits and joins close them
//   - admit.go, batch.go and check.go: what a step must name, and the loop that applies it
//
// Each of these adds one more kind of inference:
//
//   - exact.go: a pass in rationals, for ties
//   - joint.go: all phases of a few ReLUs
//   - shape.go and span.go: intervals on a whole layer
//   - zonotope.go and tile.go, and affine.go: affine forms, found forward and backward
//   - thin.go: a network rewritten over its unstable ReLUs
//   - bulk.go: the steps on many neurons
//
// These go beyond ReLU: function.go, curve.go, curves.go and stepped.go bound one function, and lines.go puts its lines
// into a pass. Then come product.go, ball.go, link.go for two runs, and direct.go for intervals that are exact where
// they can be.
//
// The rest proves nothing that a pass could not. fold.go and wide.go find the same bounds faster, so they are trusted
// too. index.go turns matrices round, and room.go limits memory.
package proof

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Header says what a certificate is for.
type Header struct {
	// Arithmetic is "real", or "float32" or "float64" if the proof covers the model's execution in that type too.
	Arithmetic string `json:"arithmetic"`
	Sources
}

// Sources are the SHA-256 sums, in hex, of the files that a query and its networks were read from,
// after any gzip is undone. They are empty for what was built in memory.
type Sources struct {
	Models   []string `json:"models,omitempty"`
	Property string   `json:"property,omitempty"`
}

// A Summary describes a certificate that was accepted.
type Summary struct {
	Header
	Steps int64 // in the file
}

// Check returns no error only if the certificate proves that no input meets q. The networks are in the
// order of their declarations. The certificate must name the wanted sources, though its proof is checked
// against the networks and the query themselves. It must cover the wanted arithmetic, which if empty is
// the one that q declares. That also picks the reading of q to be proved, if it has one in float32.
// Check uses all cores.
func Check(
	ctx context.Context, nets []*network.Network, q *property.Query, want Header, file io.Reader,
) (Summary, error) {
	if q.InFloat32() == nil {
		return check(ctx, nets, q, want, file)
	}
	if want.Arithmetic == string(problem.Real) {
		summary, err := check(ctx, nets, q.WithFloat32(nil), want, file)
		if err == nil {
			summary.Arithmetic = want.Arithmetic // for such a query, float32 would claim the other reading
		}
		return summary, err
	}
	summary, err := check(ctx, nets, q, want, file)
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w (the property was read with float32 constants and sums; "+
			"to check a proof about its exact numbers, ask for real arithmetic)", err)
	}
	return summary, err
}

func check(
	ctx context.Context, nets []*network.Network, q *property.Query, want Header, file io.Reader,
) (Summary, error) {
	r, err := certificate.NewReader(file)
	switch {
	case err != nil:
		return Summary{}, err
	case !slices.Equal(r.Models, want.Models):
		return Summary{}, errors.New("the certificate was made for another model")
	case r.Property != want.Property:
		return Summary{}, errors.New("the certificate was made for another property")
	}
	arithmetic, err := problem.Arithmetic(want.Arithmetic).Resolve(q)
	if err != nil {
		return Summary{}, err
	}
	claimed := problem.Arithmetic(r.Arithmetic)
	if arithmetic == problem.Real && (claimed == problem.Float32 || claimed == problem.Float64) {
		arithmetic = claimed // which covers real arithmetic as well
	}
	if arithmetic == problem.Real && r.Tentative {
		arithmetic = problem.Strongest
	}
	set, err := problem.NewIn(ctx, nets, q, arithmetic, runtime.GOMAXPROCS(0))
	if err != nil {
		return Summary{}, err
	}
	if set, err = set.Listed(ctx); err != nil {
		return Summary{}, fmt.Errorf("no certificate covers this property: %w", err)
	}
	set = set.GroupedBy(r.Group)
	var executed *problem.Set
	if set.Tentative() {
		executed, set = set, set.InReal()
	}
	if r.Arithmetic != string(set.Arithmetic) {
		return Summary{}, fmt.Errorf("the certificate is for the arithmetic %q, and %q is asked for; "+
			"write it again for that", r.Arithmetic, set.Arithmetic)
	}
	if err := cmp.Or(certificate.Supports(set.Base), set.CheckOverflow(ctx)); err != nil {
		return Summary{}, err
	}
	c := newChecker(set, runtime.GOMAXPROCS(0))
	c.executed, c.summary.Header = executed, Header{r.Arithmetic, want.Sources}
	if err := c.run(ctx, r); err != nil {
		return Summary{}, err
	}
	for _, id := range slices.Sorted(maps.Keys(c.problems)) {
		if len(c.problem(id).Cases) > 0 {
			return Summary{}, fmt.Errorf("the certificate leaves part of box %d unproved", id)
		}
	}
	return c.summary, nil
}

type checker struct {
	set      *problem.Set
	executed *problem.Set             // the same in the model's own arithmetic; nil unless the certificate is tentative
	problems map[int]*problem.Problem // those still to prove; nil for one of set that is not built yet
	next     int                      // the number of the next new problem
	sheets   map[int]*sheet           // those whose scopes are open
	current  int
	held     int // bytes of facts and forms, in all scopes
	built    int // bytes of all else that scopes hold
	summary  Summary

	graph  *graph.Graph // of the last problem opened
	net    *net
	passes []*pass // one for each thread
	due    []*work // those of the batch that need a pass
	sides  []work  // of a Narrow step
	fold   fold

	wide       []*work      // those of the batch that fit a wide pass
	widePasses []widePass   // one for each thread
	carriers   []carrier    // one for each thread
	cells      atomic.Int64 // of all zonotopes and affine forms

	evaluation *evaluation // for the rule Direct
	evaluated  *scope      // whose box that took
}

func newChecker(set *problem.Set, threads int) *checker {
	c := &checker{
		set: set, next: set.Len(), problems: map[int]*problem.Problem{}, sheets: map[int]*sheet{},
		passes: make([]*pass, threads), widePasses: make([]widePass, threads), carriers: make([]carrier, threads),
	}
	for id := range set.Len() {
		c.problems[id] = nil
	}
	return c
}

// problem returns nil unless the problem is still to prove.
func (c *checker) problem(id int) *problem.Problem {
	if p, open := c.problems[id]; open && p == nil {
		c.problems[id] = c.set.At(id)
	}
	return c.problems[id]
}

// apply carries out a step whose pass, if it has one, is done. It skips the steps of closed scopes.
func (c *checker) apply(ctx context.Context, w *work) error {
	step := &w.Step
	switch step.Kind {
	case certificate.End:
		return nil
	case certificate.Open:
		return c.open(step)
	case certificate.Divide:
		return c.divide(ctx, step)
	case certificate.Sieve:
		return c.sieve(ctx, step.Marks)
	case certificate.Enter:
		c.current = step.ID
		return nil
	}
	s := w.sheet
	if s == nil || len(s.open) == 0 {
		return nil
	}
	switch step.Kind {
	case certificate.Copy:
		s.shared = true
		return c.keep(step.ID, &sheet{scope: s.scope, bounds: s.bounds, shared: true, outlines: s.outlines.share()})
	case certificate.Split:
		return c.split(s, step)
	case certificate.Bound:
		return c.bound(s, step, w.result)
	case certificate.Clip:
		if w.result > 0 {
			c.refute(s.scope, step.Subject.Index)
		} else {
			c.clip(s, step.Subject.Index, w.overBox, w.inputs)
		}
	case certificate.Leaf:
		if step.Subject.Side == certificate.Case && !(w.result > 0) {
			return fmt.Errorf("a leaf of case %d has the bound %g, which is not positive", step.Subject.Index, w.result)
		}
		c.learn(s.scope, step.ID, fact{step.Subject, s.formIn(step.Subject), slices.Clone(step.Phases), w.result})
	case certificate.Joint:
		return c.joint(s, step)
	case certificate.Define:
		return c.define(s.scope, step)
	case certificate.Exact:
		if err := s.exact(ctx, step); err != nil {
			return err
		}
		c.learn(s.scope, step.ID, fact{subject: step.Subject, phases: slices.Clone(step.Phases)})
	case certificate.Relax:
		return c.relax(s, step)
	case certificate.Affine:
		return c.affine(ctx, s, step)
	case certificate.Balance:
		return c.balance(s, step)
	case certificate.Differ:
		return c.differ(s, step)
	case certificate.Enclose:
		return c.enclose(s, step)
	case certificate.Points:
		return c.points(ctx, s, step)
	case certificate.Forget:
		c.forget(s.scope, step.ID)
	case certificate.Join:
		return c.join(s.scope, step)
	case certificate.Recall:
		f, err := s.fact(step.Other)
		if err != nil {
			return err
		}
		c.learn(s.scope, step.ID, f)
	case certificate.Narrow, certificate.Widen, certificate.Span, certificate.Carry, certificate.Lift,
		certificate.Exclude, certificate.Thin:
		return c.bulk(ctx, s, step)
	}
	return nil
}

// open starts a sheet on a box. A search that falls back on real arithmetic opens its box again, and its first
// attempt may already have proved that much. The sheet is then closed from the start.
func (c *checker) open(step *certificate.Step) error {
	if step.Other >= c.next {
		return fmt.Errorf("there is no box %d left to prove", step.Other)
	}
	p := c.problem(step.Other)
	if p == nil {
		c.sheets[step.ID].dropForms()
		delete(c.sheets, step.ID)
		return nil
	}
	if step.Rule == certificate.Executed {
		if c.executed == nil || step.Other >= c.executed.Len() {
			return errMisfit
		}
		p = c.executed.At(step.Other)
		if err := cmp.Or(certificate.Supports(p.Graph), p.CheckOverflow()); err != nil {
			return err
		}
	}
	return c.keep(step.ID, c.start(step.Other, p))
}

// start returns a sheet that knows only the box of a problem.
func (c *checker) start(id int, p *problem.Problem) *sheet {
	if c.graph != p.Graph {
		c.graph, c.net = p.Graph, newNet(p.Graph, c.net)
	}
	s := &sheet{
		scope:    &scope{task: &task{Problem: p, id: id, net: c.net}, allowed: newAllowance(c.net)},
		bounds:   memory.Filled(c.net.size, everything),
		outlines: newOutlines(c.net),
	}
	if p.Ball != nil {
		s.ball = &ball{p.Ball.Euclidean, p.Ball.Centre, p.Ball.Axes}
	}
	for i := range p.Lo {
		s.bounds[i] = s.snap(i, interval{p.Lo[i], p.Hi[i]})
		if !s.bounds[i].pinned() {
			s.moving++
		}
	}
	for index := range p.Cases {
		s.open = append(s.open, index)
	}
	return s
}

func (c *checker) divide(ctx context.Context, step *certificate.Step) error {
	p := c.problem(step.Other)
	if p == nil || step.Subject.Index >= len(p.Cases) || len(step.Values) != len(p.Lo) {
		return errors.New("it divides a case that the property does not have")
	}
	parts, err := p.Refine(ctx, step.Subject.Index, step.Values)
	if err != nil {
		return err
	}
	delete(c.problems, step.Other)
	for _, part := range append(parts, p.Without(step.Subject.Index)) {
		c.problems[c.next] = part
		c.next++
	}
	return nil
}

// bound narrows a side to the weaker of what is claimed and what is proved. Stopping at the claim keeps
// the sheet equal to the prover's, and so the lines that later passes pick.
func (c *checker) bound(s *sheet, step *certificate.Step, proved float64) error {
	switch step.Rule {
	case certificate.Hull:
		proved = s.hull(step.Subject)
	case certificate.Direct:
		proved = c.direct(s, step.Subject)
	case certificate.Afresh:
		return errMisfit
	case certificate.Cited:
		f, err := s.fact(step.Other)
		if err != nil {
			return err
		}
		proved = f.value
		if f.subject != step.Subject || len(f.phases) > 0 {
			return fmt.Errorf("fact %d is on another subject, or assumes phases", step.Other)
		}
	}
	c.narrow(s, step.Subject, min(step.Subject.Side.Sign()*step.Value, proved))
	return nil
}
