package proof

import (
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

func TestFactsAreAccountedFor(t *testing.T) {
	c, s := &checker{}, &sheet{scope: &scope{task: &task{}, open: []int{0}}}
	lower := certificate.Subject{Side: certificate.Lower}
	c.learn(s.scope, 1, fact{subject: lower, phases: make([]certificate.Phase, 1000)})
	one := c.held
	recall := func(id int) error {
		return c.finish(t.Context(), []work{{Step: certificate.Step{Kind: certificate.Recall, ID: id, Other: 1}, sheet: s}})
	}
	for range 3 {
		if err := recall(2); err != nil || c.held != 2*one {
			t.Fatalf("two facts hold %d bytes, and one %d: %v", c.held, one, err)
		}
	}
	var err error
	for id := 3; err == nil && id < maxHeld/1000; id++ {
		err = recall(id)
	}
	if err == nil || !strings.Contains(err.Error(), "2 GiB") {
		t.Errorf("facts without end: %v", err)
	}
	if c.close(s.scope); c.held != 0 {
		t.Errorf("%d bytes outlast their scope", c.held)
	}
}

// Each of these takes a few bytes in a file, and leaves something behind that no later step replaces.
func TestAllThatLastsIsAccountedFor(t *testing.T) {
	b := network.NewBuilder(network.Float64)
	x := b.Input("x", network.Shape{1})
	product := fixture.Must(b.Network(b.Add(network.Mul, x, b.Add(network.Tanh, x))))
	const u = 2 // after x and its tanh
	neuron := func(j int) certificate.Subject { return certificate.Subject{Side: certificate.Lower, Index: j} }
	duplicate := certificate.Step{Kind: certificate.Copy, ID: 2}
	for name, steps := range map[string][]certificate.Step{
		"copies":   {duplicate},
		"splits":   {duplicate, {Kind: certificate.Split, ID: 2, Subject: neuron(0), Rule: certificate.Afresh}},
		"balances": {{Kind: certificate.Balance, Subject: neuron(u), Values: []float64{0, 0, 0.5, 0.5}}},
		"forms":    {{Kind: certificate.Affine, Other: 1, Terms: []certificate.Term{{Index: 1, Value: -1}}, Values: []float64{1}}},
	} {
		q := fixture.Must(vnnlib.Read(strings.NewReader(
			"(declare-const X_0 Real) (declare-const Y_0 Real) (assert (<= -1 X_0 1)) (assert (>= Y_0 0.5))")))
		c := newChecker(fixture.Must(problem.NewIn(t.Context(), []*network.Network{product}, q, problem.Real, 1)), 1)
		fixture.Must(0, c.open(&certificate.Step{}))
		root := c.sheets[0].scope
		const builtBefore, cellsBefore = maxBuilt - 1<<16, maxCells - 1<<9
		c.built += builtBefore
		c.cells.Add(cellsBefore)
		var err error
		for i := 0; err == nil && i < 1000; i++ {
			err = c.finish(t.Context(), []work{{Step: steps[i%len(steps)], sheet: c.sheets[0]}})
		}
		if err == nil || !strings.Contains(err.Error(), "16 GiB") {
			t.Errorf("%s without end: %v", name, err)
		}
		for s := c.sheets[0].scope; s != root; s = s.parent {
			if s.sibling.task != nil { // a balance has only one part
				c.close(s.sibling)
			}
			c.close(s)
		}
		c.close(root)
		if c.built != builtBefore || c.cells.Load() != cellsBefore {
			t.Errorf("%s: %d bytes and %d cells outlast their scopes", name, c.built-builtBefore, c.cells.Load()-cellsBefore)
		}
	}
}
