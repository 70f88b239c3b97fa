package graph

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

func float32Chain(inputs int, ops ...network.Op) *network.Network {
	return fixture.Chain(network.Float32, network.Shape{1, inputs}, ops...)
}

// reach returns how far the radii of a graph of Linear nodes let its first output stray at x.
func reach(g *Graph, x []float64) float64 {
	values, errs := g.EvalNodes(x), make([][]float64, len(g.Nodes))
	for k, n := range g.Nodes {
		errs[k] = make([]float64, n.Size)
		copy(errs[k], n.BiasRadius)
		for _, t := range n.Terms {
			for r := range t.Rows(n.Size) {
				for c, w := range r.Weights {
					errs[k][r.Index] += math.Abs(w) * (errs[t.From][r.Cols[c]] + n.Radius*math.Abs(values[t.From][r.Cols[c]]))
				}
			}
		}
	}
	return errs[len(errs)-1][0]
}

// A runtime that folds a batch norm into the layer before starts the sum from the folded bias, which
// then absorbs every term. Layer by layer, the error would be that of one addition.
func TestRadiiCoverAFoldedBatchNorm(t *testing.T) {
	const terms, shift = 1000, 0x1p25
	row := func(x float64) network.Tensor {
		return network.NewTensor(network.Float32, network.Shape{1}, []float64{x})
	}
	x := slices.Repeat([]float64{1}, terms)
	g, err := LowerFloat32(Source{Network: float32Chain(terms,
		network.Dense{Weight: network.NewTensor(network.Float32, network.Shape{1, terms}, x)},
		network.BatchNorm{Scale: row(2), Bias: row(shift), Mean: row(0), Variance: row(1)})})
	if err != nil {
		t.Fatal(err)
	}
	folded := float32(shift)
	for range terms {
		folded += 2
	}
	if lost, allowed := g.Eval(x)[0]-float64(folded), reach(g, x); lost != 2*terms || allowed < lost || allowed > 1.1*lost {
		t.Errorf("the folded sum loses %v, and the radii allow %v", lost, allowed)
	}
}

func TestAllowancesCoverOnnxruntime(t *testing.T) {
	python := fixture.Python(t)
	ops := []network.Op{network.LeakyReLU{Alpha: 0.01}, network.Elu{Alpha: 3}, network.HardSigmoid{Alpha: 0.2, Beta: 0.5},
		network.Power{Exponent: 2}, network.Power{Exponent: 3}, network.Power{Exponent: -0.3}}
	for a := range network.HardSwish + 1 {
		ops = append(ops, a)
	}
	var x []float32
	for e := -30.0; e < 20; e += 1.0 / 1024 {
		x = append(x, float32(math.Exp2(e)), -float32(math.Exp2(e)))
	}
	const script = `import sys, numpy, onnxruntime
x = numpy.frombuffer(sys.stdin.buffer.read(), "<f4")[None]
for path in sys.argv[1:]:
    sys.stdout.buffer.write(onnxruntime.InferenceSession(path).run(None, {"x": x})[0].astype("<f4").tobytes())`
	cmd := exec.Command(python, "-c", script)
	for i, op := range ops {
		cmd.Args = append(cmd.Args, filepath.Join(t.TempDir(), fmt.Sprint(i, ".onnx")))
		if err := onnx.WriteFile(cmd.Args[3+i], float32Chain(len(x), op)); err != nil {
			t.Fatal(err)
		}
	}
	input, _ := binary.Append(nil, binary.LittleEndian, x)
	cmd.Stdin = bytes.NewReader(input)
	output, err := cmd.Output()
	computed := make([]float32, len(ops)*len(x))
	if _, short := binary.Decode(output, binary.LittleEndian, computed); err != nil || short != nil {
		t.Fatal(err, short)
	}
	points := network.Tensor{Shape: network.Shape{len(x)}, F32: x}
	for i, op := range ops {
		exact, _ := network.Apply(op, network.Float64, points)
		a, _ := allowanceOf(op)
		worst := 0.0
		for k, y := range exact.F64 {
			if off := math.Abs(float64(computed[i*len(x)+k]) - y); math.Abs(y) <= ceiling && off != 0 {
				worst = max(worst, off/(a.relative*math.Abs(y)+a.absolute+a.steep*math.Abs(points.At(k))))
			}
		}
		if t.Logf("%v uses %.2f of its allowance", op, worst); !(worst <= 1) {
			t.Fail()
		}
	}
}
