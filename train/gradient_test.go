package train

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// noise returns random images, each with one of three labels and three targets.
func noise(n int, shape ...int) *dataset.Set {
	random, set := rand.New(rand.NewPCG(2, 2)), &dataset.Set{Shape: shape, Image: true, TargetSize: 3}
	for i := range n {
		for range set.Size() {
			set.Inputs = append(set.Inputs, random.Float32())
		}
		set.Labels = append(set.Labels, i%3)
		set.Targets = append(set.Targets, random.Float32(), -random.Float32(), 2*random.Float32())
	}
	return set
}

// tensors returns a source of random tensors.
func tensors() func(shape ...int) network.Tensor {
	random := rand.New(rand.NewPCG(3, 3))
	return func(shape ...int) network.Tensor {
		t := network.Tensor{Shape: shape, F32: make([]float32, network.Shape(shape).Size())}
		for i := range t.F32 {
			t.F32[i] = 0.6 * (random.Float32() - 0.5)
		}
		return t
	}
}

// unusual has a transposed convolution in groups, a dense layer on many rows, a bias that widens what it is added
// to, and a dense layer that reads a constant.
func unusual() *network.Network {
	tensor, b := tensors(), network.NewBuilder(network.Float32)
	x := b.Input("x", network.Shape{1, 2, 6, 6})
	x = b.Add(network.Conv{Weight: tensor(2, 2, 2, 2), Bias: tensor(4), Groups: 2, Transposed: true}, x)
	x = b.Add(network.Dense{Weight: tensor(2, 7), Bias: tensor(2)}, b.Add(network.Tanh, x))
	x = b.Add(network.Dense{Weight: tensor(1, 56)}, b.Add(network.Reshape{Shape: network.Shape{1, 56}}, x))
	x = b.Add(network.Add, x, b.Add(network.Constant{Value: tensor(3)}))
	x = b.Add(network.Mul, x, b.Add(network.Constant{Value: tensor(3)}))
	fixed := b.Add(network.Dense{Weight: tensor(3, 2), Bias: tensor(3)}, b.Add(network.Constant{Value: tensor(1, 2)}))
	return fixture.Must(b.Network(b.Add(network.Add, x, fixed)))
}

// residual has what architecture strings lack: a fork, a transposed convolution, an input-major
// weight with its bias apart, a clip and a fixed shift.
func residual() *network.Network {
	tensor := tensors()
	b := network.NewBuilder(network.Float32)
	x := b.Add(network.Sub, b.Input("x", network.Shape{1, 2, 6, 6}), b.Add(network.Constant{Value: tensor(2, 1, 1)}))
	h := b.Add(network.Conv{Weight: tensor(3, 2, 3, 3), Bias: tensor(3)}, b.Add(network.ReLU, x))
	y := b.Add(network.Conv{Weight: tensor(3, 2, 3, 3), Transposed: true}, b.Add(network.ReLU, h))
	y = b.Add(network.Clip{Min: -0.2, Max: 0.6}, b.Add(network.Add, x, y))
	y = b.Add(network.Dense{Weight: tensor(72, 3), InputMajor: true}, b.Add(network.Reshape{Shape: network.Shape{1, 72}}, y))
	y = b.Add(network.Add, b.Add(network.Constant{Value: tensor(3)}), y)
	z := b.Add(network.Dense{Weight: tensor(3, 48), Bias: tensor(3)}, b.Add(network.Reshape{Shape: network.Shape{1, 48}}, h))
	return fixture.Must(b.Network(b.Add(network.Sub, y, z)))
}

// zoo has every layer that can be trained, on inputs of shape 2 × 6 × 6.
func zoo() map[string]*network.Network {
	nets := map[string]*network.Network{"residual": residual(), "unusual": unusual()}
	for _, layers := range []string{
		"3", "7,relu,5:nobias,sigmoid,4,tanh,3", "6,bn,relu,dropout:0.3,5,leakyrelu:0.1,3", "bn,dropout,relu,3",
		"conv:3:3,bn,relu,maxpool:2,3", "conv:4:3:2:1,tanh,conv:2:2:groups=2,avgpool:2,3",
		"conv:3:2:dilation=2,maxpool:3:1:1,sigmoid,globalpool",
	} {
		nets[layers] = fixture.Fresh(layers, 2, 6, 6)
	}
	return nets
}

// exact returns a learner in float64, with batch normalisation far from the identity.
func exact(net *network.Network, loss Loss, method Method, samples int) (*learner[float64], []int) {
	t := fixture.Must(newTask(net, noise(samples, 2, 6, 6), loss))
	m := fixture.Must(newMachine[float64](net, t.scores, parallel.NewTeam(1), method == Interval))
	m.random = rand.New(rand.NewPCG(4, 4))
	for which := range runningVariance + 1 {
		for _, s := range tensorsOf[network.BatchNorm](m.model, which) {
			for i := s.start; i < s.end; i++ {
				if m.values[i] = 0.5 + m.random.Float64(); which != runningVariance && i%2 == 0 {
					m.values[i] *= -1
				}
			}
		}
	}
	return &learner[float64]{machine: m, task: t, method: method, attackSteps: 3, gain: 1}, m.random.Perm(samples)
}

// checkSlopes compares a gradient with central differences of f in x.
func checkSlopes(t *testing.T, x, gradient []float64, f func() float64) {
	t.Helper()
	const h = 1e-6
	if slices.Max(gradient) == slices.Min(gradient) {
		t.Fatal("the gradient is constant")
	}
	for i := 0; i < len(x); i += 1 + i/150 {
		old := x[i]
		x[i] = old + h
		above := f()
		x[i] = old - h
		slope := (above - f()) / (2 * h)
		if x[i] = old; !(math.Abs(slope-gradient[i]) <= 1e-7+1e-6*math.Abs(slope)) {
			t.Fatalf("entry %d has gradient %v, but the differences give %v", i, gradient[i], slope)
		}
	}
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	for name, net := range zoo() {
		for _, loss := range []Loss{CrossEntropy, SquaredError, AbsoluteError} {
			for _, method := range []Method{Plain, Interval} {
				t.Run(fmt.Sprint(name, "/", loss, "/", method), func(t *testing.T) {
					l, batch := exact(net, loss, method, 5)
					f := func() float64 {
						l.random = rand.New(rand.NewPCG(5, 5))
						return l.run(batch, learning, hardship{0.02, 0.4}).mean().Loss
					}
					f()
					checkSlopes(t, l.values, slices.Clone(l.grad), f)
				})
			}
		}
	}
}

func TestInputGradientsMatchFiniteDifferences(t *testing.T) {
	for name, net := range zoo() {
		t.Run(name, func(t *testing.T) {
			l, batch := exact(net, CrossEntropy, Plain, 5)
			l.load(batch)
			l.onPoints(batch, attacking, 1)
			l.backward(&l.points)
			checkSlopes(t, l.input.value, slices.Clone(l.input.grad), func() float64 {
				loss, _ := l.onPoints(batch, inferring, 0)
				return loss
			})
		})
	}
}

func TestLanesMatchTheReferenceEvaluation(t *testing.T) {
	for name, net := range zoo() {
		l, batch := exact(net, SquaredError, Plain, 21)
		l.run(batch, inferring, hardship{})
		exported := l.export(l.values)
		for lane, sample := range batch {
			for j, want := range exported.Eval(network.Tensor{F32: l.Input(sample)}.Float64s()) {
				if got := l.row(l.output.value, j)[lane]; !(math.Abs(got-want) < 1e-5) {
					t.Fatalf("%s: output %d of sample %d is %v, want %v", name, j, sample, got, want)
				}
			}
		}
	}
}

// An attack must raise the loss, stay in its ball, and so stay within the boxes.
func TestAttacksStayInsideTheBoxes(t *testing.T) {
	const epsilon = 0.05
	for name, net := range zoo() {
		l, batch := exact(net, CrossEntropy, Interval, 9)
		l.run(batch, inferring, hardship{epsilon, 1})
		clean, _ := l.onPoints(batch, inferring, 0)
		l.attack(batch, l.ball(epsilon))
		if attacked, _ := l.onPoints(batch, inferring, 0); attacked <= clean {
			t.Errorf("%s: the attack took the loss from %v to %v", name, clean, attacked)
		}
		for i, x := range l.input.value {
			if x < 0 || x > 1 || math.Abs(x-l.adversary.samples[i]) > epsilon+1e-12 {
				t.Fatalf("%s: the attack moved %v to %v", name, l.adversary.samples[i], x)
			}
		}
		for i, y := range l.output.value {
			if centre, r := l.outBox[point].value[i], l.outBox[radius].value[i]; !(math.Abs(y-centre) <= r+1e-12) {
				t.Fatalf("%s: %v lies outside %v ± %v", name, y, centre, r)
			}
		}
	}
}

func TestDropoutKeepsTheMean(t *testing.T) {
	const n = 1 << 14
	x, y, slopes := slices.Repeat([]float64{1}, n), make([]float64, n), make([]float64, n)
	drop[float64](0.25)(&machine[float64]{mode: learning}, 7, x, y, slopes)
	var sum, zeros float64
	for _, v := range y {
		sum, zeros = sum+v, zeros+1-sign(v)
	}
	if math.Abs(sum/n-1) > 0.02 || math.Abs(zeros/n-0.25) > 0.02 {
		t.Errorf("the mean is %v, and a share of %v is zero", sum/n, zeros/n)
	}
}
