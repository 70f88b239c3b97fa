package proof_test

import (
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
)

// The output is relu(x + y) + relu(x − y), whose chords allow 3 though it reaches only 2.
func TestJointStepsByHand(t *testing.T) {
	net := rowsNet([][]float64{{1, 1, 0}, {1, -1, 0}}, [][]float64{{1, 1, 0}})
	const x, y, sum, first, second, output, margin = 0, 1, 2, 4, 5, 6, 7
	joint := func(id, relus int, terms ...certificate.Term) certificate.Step {
		return certificate.Step{Kind: certificate.Joint, ID: id, Other: relus, Terms: terms}
	}
	less := func(j int) certificate.Term { return certificate.Term{Index: j, Value: -1} }
	onX, onY := certificate.Term{Index: x}, certificate.Term{Index: y}
	file := func(steps ...certificate.Step) []byte {
		bounds := []certificate.Step{{Kind: certificate.Span, Other: 2}}
		leaf := certificate.Step{
			Kind: certificate.Leaf, ID: 3, Values: []float64{1}, Terms: []certificate.Term{{Index: 1, Value: 1}},
		}
		return encode(slices.Concat(opening, bounds, steps, []certificate.Step{leaf})...)
	}
	honest := joint(1, 2, onX, onY, less(first), less(second))
	if err := pose(net, "(>= Y_0 2.001)").check(file(honest)); err != nil {
		t.Errorf("the honest certificate: %v", err)
	}
	join := certificate.Step{Kind: certificate.Join, ID: 1, Other: 2, Phases: []certificate.Phase{{Neuron: first}}}
	for name, steps := range map[string][]certificate.Step{
		"the honest step":        {honest},
		"no variables":           {joint(1, 2, less(first), less(second))},
		"a variable twice":       {joint(1, 2, onX, onX, onY, less(first), less(second))},
		"a ReLU as a variable":   {joint(1, 1, onX, onY, less(first), less(second))},
		"a sum as a ReLU":        {joint(1, 1, onX, onY, less(output))},
		"an input as a ReLU":     {joint(1, 1, less(x))},
		"a term on the margin":   {joint(1, 0, certificate.Term{Index: margin, Value: 1})},
		"more ReLUs than terms":  {joint(1, 3, less(first), less(second))},
		"weights that overflow":  {joint(1, 1, onX, onY, certificate.Term{Index: first, Value: -1.7e308})},
		"a join of two forms":    {honest, joint(2, 0, less(sum)), join},
		"a fact that is dropped": {honest, {Kind: certificate.Forget, ID: 1}},
	} {
		if pose(net, "(>= Y_0 2)").check(file(steps...)) == nil {
			t.Errorf("%s: accepted, though the output reaches 2", name)
		}
	}
}
