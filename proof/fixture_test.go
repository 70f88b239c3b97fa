package proof_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

func randomDense(rng *rand.Rand, inputs, outputs int) network.Dense {
	return network.Dense{Weight: fixture.Normal(rng, network.Float32, math.Sqrt(2/float64(inputs)), outputs, inputs), Bias: fixture.Normal(rng, network.Float32, 0.2, outputs)}
}

// denseNet has two outputs. If it is fancy it has other activations than ReLU, and skip connections.
func denseNet(rng *rand.Rand, inputs, width, depth int, fancy bool) *network.Network {
	b := network.NewBuilder(network.Float32)
	v := b.Add(network.ReLU, b.Add(randomDense(rng, inputs, width), b.Input("x", network.Shape{inputs})))
	for range depth - 1 {
		z := b.Add(randomDense(rng, width, width), v)
		if !fancy {
			v = b.Add(network.ReLU, z)
			continue
		}
		ops := []network.Op{network.LeakyReLU{Alpha: 0.1}, network.Abs, network.Clip{Min: -0.5, Max: 1}}
		v = b.Add(network.Add, v, b.Add(ops[rng.IntN(len(ops))], z))
	}
	return fixture.Must(b.Network(b.Add(randomDense(rng, width, 2), v)))
}

// convNet has 36 inputs and two outputs.
func convNet(rng *rand.Rand) *network.Network {
	b := network.NewBuilder(network.Float32)
	v := b.Input("x", network.Shape{1, 1, 6, 6})
	v = b.Add(network.ReLU, b.Add(network.Conv{Weight: fixture.Normal(rng, network.Float32, 0.5, 2, 1, 3, 3), Bias: fixture.Normal(rng, network.Float32, 0.2, 2)}, v))
	v = b.Add(network.AveragePool{Window: network.Window{Kernel: []int{3, 3}}}, v)
	v = b.Add(network.ReLU, b.Add(randomDense(rng, 8, 6), b.Add(network.Reshape{Shape: network.Shape{8}}, v)))
	return fixture.Must(b.Network(b.Add(randomDense(rng, 6, 2), v)))
}

// rowsNet has dense layers with ReLUs between them. Each row is weights and then a bias.
func rowsNet(layers ...[][]float64) *network.Network {
	var ops []network.Op
	for _, rows := range layers {
		ops = append(ops, network.ReLU, fixture.Dense(network.Float64, rows))
	}
	return fixture.Chain(network.Float64, network.Shape{len(layers[0][0]) - 1}, ops[1:]...)
}

// An instance is a network and a query.
type instance struct {
	net   *network.Network
	query *property.Query
}

// pose asks for a point with inputs from −1 to 1 that meets some conditions.
func pose(net *network.Network, conditions string, args ...any) instance {
	var text strings.Builder
	for i := range net.Inputs() {
		fmt.Fprintf(&text, "(declare-const X_%d Real) (assert (<= -1 X_%d 1))", i, i)
	}
	for i := range net.Outputs() {
		fmt.Fprintf(&text, "(declare-const Y_%d Real)", i)
	}
	fmt.Fprintf(&text, "(assert (and "+conditions+"))", args...)
	return instance{net, fixture.Must(vnnlib.Read(strings.NewReader(text.String())))}
}

// edge returns an unsat instance and a sat one whose limits, the argument of the conditions, are
// within a gap. A higher limit must make the conditions harder to meet.
func edge(t testing.TB, net *network.Network, conditions string, gap float64) (unsat, sat instance) {
	lo, hi := -64.0, 64.0
	for hi-lo > gap {
		middle := (lo + hi) / 2
		switch r := fixture.Must(lodestar.Verify(t.Context(), net, pose(net, conditions, middle).query, lodestar.Options{Threads: 1})); r.Verdict {
		case lodestar.Sat:
			lo = middle
		case lodestar.Unsat:
			hi = middle
		default:
			t.Fatalf("at the limit %v: %+v", middle, r)
		}
	}
	return pose(net, conditions, hi), pose(net, conditions, lo)
}

func (in instance) certify(t testing.TB, o lodestar.Options) []byte {
	t.Helper()
	var file bytes.Buffer
	o.Proof = &file
	if r, err := lodestar.Verify(t.Context(), in.net, in.query, o); err != nil || r.Verdict != lodestar.Unsat {
		t.Fatalf("verdict %v, error %v", r.Verdict, err)
	}
	return file.Bytes()
}

func (in instance) check(file []byte) error {
	_, err := lodestar.Check(context.Background(), in.net, in.query, bytes.NewReader(file), lodestar.Options{})
	return err
}

// decode returns the steps before the End.
func decode(file []byte) (steps []certificate.Step) {
	for r := fixture.Must(certificate.NewReader(bytes.NewReader(file))); ; {
		var s certificate.Step
		if fixture.Must(0, r.Read(&s)); s.Kind == certificate.End {
			return steps
		}
		steps = append(steps, s)
	}
}

// encode ends the steps with the right count.
func encode(steps ...certificate.Step) []byte {
	return encodeAll(append(slices.Clip(steps), certificate.Step{Kind: certificate.End, Other: len(steps)}))
}

func encodeAll(steps []certificate.Step) []byte {
	executed := slices.ContainsFunc(steps, func(s certificate.Step) bool { return s.Rule == certificate.Executed })
	var file bytes.Buffer
	var data []byte
	for _, s := range steps {
		data = s.Append(data)
	}
	w := fixture.Must(certificate.NewWriter(&file, certificate.Header{Arithmetic: "real", Tentative: executed}))
	fixture.Must(w.Write(data))
	fixture.Must(0, w.Close())
	return file.Bytes()
}
