package condition

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/property"
)

// A tape records nodes, and beside each the function that works it out in floating point.
type tape struct {
	nodes []Node
	eval  []func(y []float64) []float64
}

func (t *tape) add(n Node, eval func(y []float64) []float64) int {
	t.nodes, t.eval = append(t.nodes, n), append(t.eval, eval)
	return len(t.nodes) - 1
}

func (t *tape) constant(data ...float64) int {
	return t.add(Node{Op: "constant", Size: len(data), Data: data}, func([]float64) []float64 { return data })
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (t *tape) pair(op string, a, b int) int {
	size := max(t.nodes[a].Size, t.nodes[b].Size)
	return t.add(Node{Op: op, Size: size, Args: []int{a, b}}, func(y []float64) (out []float64) {
		left, right := t.eval[a](y), t.eval[b](y)
		for i := range size {
			p, q := left[i%len(left)], right[i%len(right)]
			out = append(out, map[string]float64{
				"+": p + q, "-": p - q, "*": p * q, "<": truth(p < q), "<=": truth(p <= q), "==": truth(p == q),
				"!=": truth(p != q), ">=": truth(p >= q), ">": truth(p > q),
			}[op])
		}
		return out
	})
}

func (t *tape) reduce(op string, size, a int) int {
	return t.add(Node{Op: op, Size: size, Args: []int{a}}, func(y []float64) (out []float64) {
		for part := range slices.Chunk(t.eval[a](y), t.nodes[a].Size/size) {
			sum := 0.0
			for _, x := range part {
				sum += x
			}
			most, least := slices.Max(part), slices.Min(part)
			out = append(out, map[string]float64{
				"sum": sum, "max": most, "min": least, "argmax": float64(slices.Index(part, most)),
				"all": least, "any": most, "not": 1 - sum,
			}[op])
		}
		return out
	})
}

func (t *tape) shuffle(rng *rand.Rand, size, a int) int {
	places := make([]float64, size)
	for i := range places {
		places[i] = float64(rng.IntN(t.nodes[a].Size))
	}
	return t.add(Node{Op: "take", Size: size, Args: []int{a}, Data: places}, func(y []float64) (out []float64) {
		from := t.eval[a](y)
		for _, k := range places {
			out = append(out, from[int(k)])
		}
		return out
	})
}

func pick(rng *rand.Rand, words string) string {
	list := strings.Fields(words)
	return list[rng.IntN(len(list))]
}

// number returns a random array of numbers. Node 0 is the outputs.
func (t *tape) number(rng *rand.Rand, size, depth int) int {
	switch choice := rng.IntN(4); {
	case depth == 0:
		return t.shuffle(rng, size, 0)
	case choice == 0:
		return t.pair(pick(rng, "+ - *"), t.constant(float64(rng.IntN(5)-2)), t.number(rng, size, depth-1))
	case choice == 1:
		return t.pair(pick(rng, "+ -"), t.number(rng, size, depth-1), t.number(rng, 1, depth-1))
	case choice == 2 && depth == 1:
		return t.pair("*", t.number(rng, size, 0), t.number(rng, size, 0))
	}
	return t.reduce(pick(rng, "sum max min"), size, t.number(rng, 2*size, depth-1))
}

func (t *tape) condition(rng *rand.Rand, size, depth int) int {
	relation := pick(rng, "< <= == != >= >")
	winner := func() int { return t.reduce("argmax", size, t.number(rng, 3*size, 0)) }
	switch choice := rng.IntN(4); {
	case depth > 0 && choice == 0:
		return t.reduce("not", size, t.condition(rng, size, depth-1))
	case depth > 0:
		return t.reduce(pick(rng, "all any"), size, t.condition(rng, 2*size, depth-1))
	case choice == 0:
		return t.pair(relation, winner(), winner())
	case choice == 1:
		return t.pair(relation, t.constant(float64(rng.IntN(3))), winner())
	}
	return t.pair(relation, t.number(rng, size, 1), t.number(rng, size, 1+rng.IntN(2)))
}

func TestQueryHoldsExactlyWhereTheConditionFails(t *testing.T) {
	const outputs = 4
	checked := 0
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var tape tape
		tape.add(Node{Op: "output", Size: outputs}, func(y []float64) []float64 { return y })
		holds := tape.condition(rng, 1, rng.IntN(3))
		region := tape.constant(1)
		q, err := (&Question{Nodes: tape.nodes, Region: region, Holds: &holds}).Query(property.Flat(1, outputs))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for range 12 {
			y := make([]float64, outputs)
			for i := range y {
				y[i] = float64(rng.IntN(5) - 2)
			}
			fails := tape.eval[holds](y)[0] == 0
			if q.Holds(q.Root(), property.Point{{0}, y}) != fails {
				t.Fatalf("seed %d: at %v the condition's failure is %v, and the query disagrees", seed, y, fails)
			}
			checked += int(truth(fails))
		}
	}
	if checked < 1000 || checked > 3800 {
		t.Errorf("%d of the points fail their condition, which is too one-sided", checked)
	}
}

func TestMalformedNodesAreRefused(t *testing.T) {
	for name, n := range map[string]Node{
		"unknown":        {Op: "exp", Size: 1, Args: []int{0}},
		"cycle":          {Op: "not", Size: 1, Args: []int{1}},
		"past the end":   {Op: "take", Size: 1, Args: []int{0}, Data: []float64{2}},
		"no numbers":     {Op: "constant", Size: 1},
		"one operand":    {Op: "<", Size: 1, Args: []int{0}},
		"no such run":    {Op: "input", Size: 1, Run: 1},
		"not a truth":    {Op: "sum", Size: 1, Args: []int{0}},
		"variable bound": {Op: "box", Size: 1, Args: []int{0, 0, 0}},
	} {
		question := Question{Nodes: []Node{{Op: "input", Size: 2}, n}, Region: 1}
		if _, err := question.Query(property.Flat(2, 1)); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestIntegerFeaturesDoNotBindTheRestOfAUnion(t *testing.T) {
	table := &feature.Table{Inputs: []feature.Input{{Name: "age", Max: 100, Integer: true}}}
	for op, refused := range map[string]bool{"any": true, "all": false} {
		var tape tape
		x := tape.add(Node{Op: "input", Size: 1}, nil)
		valid := tape.add(Node{Op: "features", Size: 1, Args: []int{x}}, nil)
		box := tape.add(Node{Op: "box", Size: 1, Args: []int{x, tape.constant(0.2), tape.constant(1.8)}}, nil)
		both := tape.add(Node{Op: "take", Size: 2, Args: []int{valid, box}, Data: []float64{0, 1}}, nil)
		region := tape.reduce(op, 1, both)
		question := Question{Nodes: tape.nodes, Region: region, Features: []*feature.Table{table}}
		if _, err := question.Query(property.Flat(1, 1)); (err != nil) != refused {
			t.Errorf("%s of the features and a box: error %v", op, err)
		}
	}
}

func BenchmarkBall(b *testing.B) {
	var tape tape
	x := tape.add(Node{Op: "input", Size: 784}, nil)
	centre := make([]float64, 784)
	for i := range centre {
		centre[i] = float64(i) / 784
	}
	args := []int{x, tape.constant(centre...), tape.constant(0.01), tape.constant(0), tape.constant(1)}
	ball := tape.add(Node{Op: "ball", Size: 1, Args: args, Norm: "inf"}, nil)
	for b.Loop() {
		if _, err := (&Question{Nodes: tape.nodes, Region: ball}).Query(property.Flat(784, 10)); err != nil {
			b.Fatal(err)
		}
	}
}
