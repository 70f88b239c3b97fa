package campaign

import (
	"testing"

	nn "github.com/lodestar-verifier/lodestar/network"
)

// normalised is a layer normalisation or an RMS normalisation, at a point where one entry is as far out as any can be.
func normalised(m *maker, in *instance) (*site, trap) {
	in.name = "normalised"
	m.regime = plain
	m.Builder, m.unit = nn.NewBuilder(m.typ), 1
	size := 2 + m.IntN(4)
	s := &site{input: m.Input("x", nn.Shape{1, size}), width: 1}
	for range size {
		s.lo, s.hi = append(s.lo, -1), append(s.hi, 1)
		s.point = append(s.point, 0)
	}
	s.point[0] = 1
	x, mean := s.input, nn.Reduce{Mean: true, KeepDims: true, Axes: []int{1}}
	switch m.IntN(3) {
	case 0:
		x = m.Add(nn.Sub, x, m.Add(mean, x))
	case 1: // this only looks centred
		x = m.Add(nn.Sub, x, m.Add(mean, m.Add(nn.Mul, x, m.Add(nn.Constant{Value: m.values(0)}))))
	}
	variance := m.Add(nn.Add, m.Add(mean, m.Add(nn.Power{Exponent: 2}, x)), m.Add(nn.Constant{Value: m.values(0x1p-20)}))
	if m.chance(2) {
		x = m.Add(nn.Div, x, m.Add(nn.Sqrt, variance))
	} else {
		x = m.Add(nn.Mul, m.Add(nn.Power{Exponent: -0.5}, variance), x)
	}
	s.features = m.Add(nn.Select{Kind: "Gather", Shape: nn.Shape{1, 1}, Index: []int32{0}}, x)
	return s, highest
}

// twinned takes a network from its own copy. As they run, the two may round differently.
func twinned(m *maker, in *instance) (*site, trap) {
	if m.chance(2) {
		m.ownType(in)
	}
	in.name = "twinned"
	s := m.site(1 + m.IntN(3))
	f := pick(m, nn.ReLU, nn.ReLU, nn.Tanh, nn.Gelu)
	other := pick(m, f, f, f, nn.Sigmoid)
	width := 1 + m.IntN(3)
	first := nn.Dense{Weight: m.tensor(1/m.unit, width, len(s.point)), Bias: m.tensor(1, width)}
	turned := m.Add(first, s.features)
	if m.chance(3) {
		turned = m.Add(nn.Neg, turned)
	}
	s.features, m.unit = m.Add(nn.Sub, m.Add(f, m.Add(first, s.features)), m.Add(other, turned)), 1
	return s, m.trapOf("level", "corner")
}

// magnitudes ends in Abs, whose bounds do not come from its ReLU.
func magnitudes(m *maker, in *instance) (*site, trap) {
	if m.chance(3) {
		m.ownType(in)
	}
	in.name = "magnitudes"
	s := m.site(1 + m.IntN(2))
	s.features = m.Add(nn.Abs, m.dense(s.features, 1+m.IntN(2), m.scale()))
	return s, m.trapOf("level", "corner")
}

// someMethods are those that use the cheap facts, each in a way of its own.
func someMethods() []method {
	return []method{
		searching(brancher{name: "default"})[0], passing("interval", nil), passing("deeppoly", nil),
		passing("star adaptive", nil),
	}
}

func TestPlantedInNormalisations(t *testing.T) { hunt(t, 24, normalised, someMethods()...) }

func TestPlantedInMagnitudes(t *testing.T) { hunt(t, 100, magnitudes, someMethods()...) }

func TestPlantedInTwins(t *testing.T) { hunt(t, 200, twinned, someMethods()...) }

func init() {
	mutate("centring", TestPlantedInNormalisations, 1, replace("isMean && of == layer.Args[0] &&", "isMean && of >= 0 &&"))
	mutate("magnitude", TestPlantedInMagnitudes, 4,
		replace("max(x.lo, -x.hi, 0), max(-x.lo, x.hi)", "max(x.lo, -x.hi, 0), math.Abs(x.hi)"))
	mutate("unlike twins", TestPlantedInTwins, 10, replace("t.r.LayerOf(twin)].Func == l.Func", "t.r.LayerOf(twin)].Free > 0"))
	mutate("smooth opposites", TestPlantedInTwins, 0, replace("found && l.IsReLU() && z.equals", "found && z.equals"))
}
