package network

import "testing"

func TestAMixOfProbabilitiesIsNoLogit(t *testing.T) {
	for name, c := range map[string]struct {
		first, second Activation
		join          Binary
		isLogit       bool
	}{
		"a sum of sigmoids":        {Sigmoid, Sigmoid, Add, false},
		"a product of sigmoids":    {Sigmoid, Sigmoid, Mul, false},
		"a difference of sigmoids": {Sigmoid, Sigmoid, Sub, true},
		"a gated tanh":             {Sigmoid, Tanh, Mul, true},
	} {
		b := NewBuilder(Float32)
		x := b.Input("x", Shape{1})
		net, err := b.Network(b.Add(c.join, b.Add(c.first, x), b.Add(c.second, b.Add(Neg, x))))
		if err != nil {
			t.Fatal(err)
		}
		if threshold, ok := net.Threshold(); ok != c.isLogit {
			t.Errorf("%s: threshold %v, %v", name, threshold, ok)
		}
	}
}
