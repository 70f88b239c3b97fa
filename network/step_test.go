package network_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
)

func TestStepsFollowTheSpecification(t *testing.T) {
	nan, whole := math.NaN(), nn.Cast{To: nn.Int32}
	for name, c := range map[string]struct {
		layers  []nn.Op
		x, want []float64
	}{
		"a half goes to the even": {[]nn.Op{nn.Round}, []float64{0.5, 1.5, -2.5}, []float64{0, 2, -2}},
		"levels saturate":         {[]nn.Op{nn.Quantize{Min: -1, Max: 2}}, []float64{-7, 1.5, 9}, []float64{-1, 2, 2}},
		"a cast truncates":        {[]nn.Op{whole}, []float64{-1.9, 1.9, 3e9}, []float64{-1, 1, nan}},
		"an integer wraps":        {[]nn.Op{whole, nn.Cast{To: nn.Int8}}, []float64{128, -129, 5}, []float64{-128, 127, 5}},
		"the first of equals":     {[]nn.Op{nn.ArgMax{}}, []float64{1, 2, 2}, []float64{1}},
		"the last of equals":      {[]nn.Op{nn.ArgMax{Min: true, Last: true}}, []float64{1, 2, 1}, []float64{2}},
		"no such class":           {[]nn.Op{whole, nn.OneHot{Depth: 2}}, []float64{-1, 2}, []float64{0, 1, 0, 0}},
		"no such index":           {[]nn.Op{whole, nn.OneHot{Depth: 2, Strict: true}}, []float64{-2, 2}, []float64{1, 0, nan, nan}},
	} {
		got := fixture.Chain(nn.Float32, nn.Shape{len(c.x)}, c.layers...).Eval(c.x)
		if !slices.EqualFunc(got, c.want, func(a, b float64) bool { return a == b || a != a && b != b }) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestLayersOfIntegersKeepThemWhole(t *testing.T) {
	b := nn.NewBuilder(nn.Float32)
	x, flag := b.InputOf(nn.Int64, "x", nn.Shape{1}), b.InputOf(nn.Bool, "flag", nn.Shape{1})
	half := b.Add(nn.Constant{Value: nn.NewTensor(nn.Float32, nil, []float64{0.5})})
	for _, c := range []struct {
		op   nn.Op
		args []nn.Value
		want string
	}{
		{nn.Add, []nn.Value{x, half}, "not of that type"},
		{nn.And, []nn.Value{flag, half}, "not of that type"},
		{nn.Clip{Max: 0.5}, []nn.Value{x}, "not of that type"},
		{nn.Sigmoid, []nn.Value{x}, "does not take int64"},
		{nn.Reduce{Mean: true}, []nn.Value{x}, "in Lodestar ReduceMean does not take int64; cast its input"},
		{nn.Or, []nn.Value{x, x}, "does not take int64; give it booleans"},
		{nn.Less, []nn.Value{x, flag}, "mix int64 and bool"},
		{nn.Where{}, []nn.Value{x, x, x}, "its condition is int64"},
	} {
		if _, err := b.Try(c.op, c.args...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v, want %q", c.op, err, c.want)
		}
	}
}
