package acceptance

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A trap is a network of one input that is safe in real arithmetic, and unsafe as it runs.
type trap struct {
	name     string
	layers   []network.Op
	x        float64 // at which it is unsafe
	region   string
	unwanted string
	flushes  bool // it is unsafe only where subnormal numbers are flushed to zero
}

func row32(values ...float64) network.Tensor {
	return network.NewTensor(network.Float32, network.Shape{len(values)}, values)
}

func dense32(bias []float64, weights ...float64) network.Dense {
	shape := network.Shape{len(bias), len(weights) / len(bias)}
	return network.Dense{Weight: network.NewTensor(network.Float32, shape, weights), Bias: row32(bias...)}
}

func traps() []trap {
	const unit = "(>= X_0 0.5) (<= X_0 1)"
	none := []float64{0}
	norm := network.BatchNorm{Scale: row32(3), Bias: row32(0), Mean: row32(0x1p24 - 1), Variance: row32(1)}
	return []trap{
		{"absorption", []network.Op{dense32([]float64{0x1p26}, 1), network.ReLU, dense32([]float64{-0x1p26}, 1)}, 1, unit, "(<= Y_0 0.25)", false},
		{"overflow", []network.Op{dense32(none, 0x1p100), network.ReLU, dense32(none, 0x1p100), network.ReLU,
			dense32(none, 0x1p-100), network.ReLU, dense32(none, 0x1p-100), network.Clip{Min: -5, Max: 5}}, 1, unit, "(>= Y_0 4)", false},
		{"underflow", []network.Op{dense32(none, 0x1p-100), network.ReLU, dense32(none, 0x1p-60)}, 1, unit, "(<= Y_0 0)", false},
		{"flush", []network.Op{network.ReLU, network.Neg}, 0x1p-130, "(>= X_0 1e-41) (<= X_0 1)", "(>= Y_0 0)", true},
		{"batch norm", []network.Op{norm}, 0x1p24 - 2, "(>= X_0 16777214) (<= X_0 16777214)", "(or (<= Y_0 -3.5) (>= Y_0 -2.5))", false},
		{"saturation", []network.Op{dense32(none, 12), network.Tanh}, 1, unit, "(>= Y_0 1)", false},
		{"softmax", []network.Op{dense32([]float64{0, 0}, 0x1p-30, 0), network.Softmax{Axis: 1}}, 1, unit, "(<= Y_0 Y_1)", false},
		{"pinned decimal", []network.Op{network.ReLU}, 0.1, "(>= X_0 0.1) (<= X_0 0.1)", "(>= Y_0 0.100000001)", false},
	}
}

func (c trap) build(t *testing.T) (*network.Network, *property.Query) {
	b := network.NewBuilder(network.Float32)
	v := b.Input("x", network.Shape{1, 1})
	for _, op := range c.layers {
		v = b.Add(op, v)
	}
	net, err := b.Network(v)
	if err != nil {
		t.Fatal(err)
	}
	text := "(declare-const X_0 Real)"
	for j := range net.Outputs() {
		text += fmt.Sprintf("(declare-const Y_%d Real)", j)
	}
	return net, parseQuery(t, fmt.Sprintf("%s (assert (and %s)) (assert %s)", text, c.region, c.unwanted))
}

func parseQuery(t *testing.T, text string) *property.Query {
	path := filepath.Join(t.TempDir(), "query.vnnlib")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	q, err := vnnlib.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return q
}

// unwantedAt reports whether the outputs are unwanted, whatever the input.
func unwantedAt(q *property.Query, y []float64) bool {
	return q.Eval(q.Root(), func(f property.Formula) bool { return q.OnInputs(f) || q.Holds(f, property.Point{{0}, y}) })
}

func TestFloat32ProvesNoTrap(t *testing.T) {
	for _, c := range traps() {
		net, q := c.build(t)
		if !c.flushes && !unwantedAt(q, net.Eval([]float64{c.x})) {
			t.Errorf("%s: the network is safe as it runs", c.name)
		}
		for _, method := range []lodestar.Method{"", lodestar.MethodBaB, lodestar.MethodDeepPoly, lodestar.MethodStar} {
			o := lodestar.Options{Threads: 1, Arithmetic: lodestar.ArithmeticFloat32, Search: lodestar.Search{Method: method, NoAttack: true}}
			ctx, cancel := context.WithTimeout(t.Context(), trapTime)
			if r, err := lodestar.Verify(ctx, net, q, o); err != nil || r.Verdict == lodestar.Unsat {
				t.Errorf("%s, method %q: %v, %v", c.name, method, r.Verdict, err)
			}
			cancel()
		}
		o := lodestar.Options{Threads: 1, Arithmetic: lodestar.ArithmeticReal, Search: lodestar.Search{NoAttack: true}}
		if r, err := lodestar.Verify(t.Context(), net, q, o); err != nil || r.Verdict != lodestar.Unsat {
			t.Errorf("%s in real arithmetic: %v, %v", c.name, r.Verdict, err)
		}
		// Lodestar's own execution does not flush, so by default it meets only the other traps.
		r, err := lodestar.Verify(t.Context(), net, q, lodestar.Options{Threads: 1})
		if err != nil || c.flushes && r.Arithmetic != lodestar.ArithmeticReal || !c.flushes && r.Verdict == lodestar.Unsat {
			t.Errorf("%s by default: %v in %s, %v", c.name, r.Verdict, r.Arithmetic, err)
		}
	}
}

// trapTime ends the searches that could split for ever, since no replay meets their case.
const trapTime = 50 * time.Millisecond

func TestTrapsAreUnsafeInOnnxruntime(t *testing.T) {
	python := fixture.Python(t)
	const script = `import sys, numpy, onnxruntime
for path, x in zip(sys.argv[1::2], sys.argv[2::2]):
    y = onnxruntime.InferenceSession(path).run(None, {"x": numpy.float32([[float(x)]])})[0].ravel()
    print(float(y[0]), float(y[-1]))`
	args := []string{"-c", script}
	for i, c := range traps() {
		net, _ := c.build(t)
		path := filepath.Join(t.TempDir(), fmt.Sprint(i, ".onnx"))
		if err := onnx.WriteFile(path, net); err != nil {
			t.Fatal(err)
		}
		args = append(args, path, fmt.Sprint(c.x))
	}
	out, err := exec.Command(python, args...).Output()
	if err != nil {
		t.Fatal(err)
	}
	lines := bytes.NewReader(out)
	for _, c := range traps() {
		y := make([]float64, 2)
		if _, err := fmt.Fscan(lines, &y[0], &y[1]); err != nil {
			t.Fatal(err)
		}
		if _, q := c.build(t); !c.flushes && !unwantedAt(q, y) {
			t.Errorf("%s: onnxruntime gives %v, which is safe", c.name, y)
		}
	}
}

func TestDeclaredFloat32(t *testing.T) {
	net, _ := traps()[0].build(t)
	declared := func(element, limit string) *property.Query {
		return parseQuery(t, fmt.Sprintf(`(vnnlib-version <2.0>)
(declare-network f (declare-input X %[1]s [1,1]) (declare-output Y %[1]s [1,1]))
(assert (>= X[0,0] 0.5)) (assert (<= X[0,0] 1.0)) (assert (<= Y[0,0] %s))`, element, limit))
	}
	for _, c := range []struct {
		element, limit string
		asked, used    lodestar.Arithmetic
		want           lodestar.Verdict
	}{
		{"real", "0.25", "real", "real", lodestar.Unsat},
		{"real", "0.25", "", "float32", lodestar.Sat},
		{"float32", "0.25", "", "float32", lodestar.Sat},
		{"float32", "0.25", "real", "real", lodestar.Unsat},
		{"float32", "-100.0", "", "float32", lodestar.Unsat},
	} {
		var certificate bytes.Buffer
		q := declared(c.element, c.limit)
		r, err := lodestar.Verify(t.Context(), net, q, lodestar.Options{Threads: 1, Arithmetic: c.asked, Proof: &certificate})
		if err != nil || r.Verdict != c.want || r.Arithmetic != c.used {
			t.Errorf("%+v: %v in %s, %v", c, r.Verdict, r.Arithmetic, err)
		} else if r.Verdict == lodestar.Unsat {
			if s, err := lodestar.Check(t.Context(), net, q, &certificate, lodestar.Options{Arithmetic: c.used}); err != nil || s.Arithmetic != string(c.used) {
				t.Errorf("%+v: the certificate is for %q: %v", c, s.Arithmetic, err)
			}
		}
	}
}

func TestFloat32RefusesWhatItDoesNotModel(t *testing.T) {
	for want, op := range map[string]network.Op{
		"computes in float16": network.Cast{To: network.Float16},
		"runtimes differ":     network.Reduce{With: network.Mul, Axes: []int{1}},
	} {
		net, q := trap{layers: []network.Op{op}, region: "(>= X_0 0) (<= X_0 1)", unwanted: "(>= Y_0 2)"}.build(t)
		if _, err := lodestar.Verify(t.Context(), net, q, lodestar.Options{Arithmetic: lodestar.ArithmeticFloat32}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: %v", op, err)
		}
	}
}
