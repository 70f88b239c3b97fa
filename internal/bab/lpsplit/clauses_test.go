package lpsplit

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// randomNogoods draws sets of three literals of distinct variables.
func randomNogoods(rng *rand.Rand, variables, count int) (sets [][]literal) {
	for range count {
		var set []literal
		for _, v := range rng.Perm(variables)[:3] {
			set = append(set, newLiteral(v, rng.IntN(2) == 1))
		}
		sets = append(sets, set)
	}
	return sets
}

// meets reports whether all literals hold where bit v of bits is the value of variable v.
func meets(bits int, literals []literal) bool {
	return !slices.ContainsFunc(literals, func(l literal) bool { return bits>>l.variable()&1 == 1 != l.value() })
}

// modelsOf enumerates the assignments that meet none of the sets.
func modelsOf(variables int, sets [][]literal) (models []int) {
	for bits := range 1 << variables {
		if !slices.ContainsFunc(sets, func(set []literal) bool { return meets(bits, set) }) {
			models = append(models, bits)
		}
	}
	return models
}

// satisfiable searches with a theory that names a set only once all of it is on the trail.
func satisfiable(g *logic, rng *rand.Rand, sets [][]literal) bool {
	onTrail := func(set []literal) bool {
		return !slices.ContainsFunc(set, func(l literal) bool { return !g.holds[l] })
	}
	for {
		var conflict []literal
		if n := g.propagate(); n != nil {
			conflict = n.literals
		} else if i := slices.IndexFunc(sets, onTrail); i >= 0 {
			conflict = sets[i]
		} else if len(g.trail) == len(g.levels) {
			return true
		} else if v := rng.IntN(len(g.levels)); !g.assigned(v) {
			g.decide(newLiteral(v, rng.IntN(2) == 1))
		}
		if conflict != nil && !g.learn(conflict) {
			return false
		}
	}
}

func TestLogicAgreesWithEnumeration(t *testing.T) {
	const variables = 11
	rng, answers := rand.New(rand.NewPCG(1, 0)), map[bool]int{}
	for trial := range 150 {
		sets := randomNogoods(rng, variables, 25+rng.IntN(25))
		models, g := modelsOf(variables, sets), newLogic(variables)
		for _, assumed := range randomNogoods(rng, variables, 8) { // what one run learns, the next uses
			g.assume(assumed)
			want := slices.ContainsFunc(models, func(bits int) bool { return meets(bits, assumed) })
			if answers[want]++; satisfiable(g, rng, sets) != want {
				t.Fatalf("trial %d: satisfiable under %v should be %v", trial, assumed, want)
			}
		}
		for _, n := range g.nogoods {
			if slices.ContainsFunc(models, func(bits int) bool { return meets(bits, n.literals) }) {
				t.Fatalf("trial %d: nogood %v excludes a model", trial, n.literals)
			}
		}
	}
	if min(answers[false], answers[true]) < 200 {
		t.Errorf("the answers are lopsided: %v", answers)
	}
}

func TestLogicForgetsTheLongestNogoods(t *testing.T) {
	g := newLogic(3)
	x, y, z := newLiteral(0, true), newLiteral(1, true), newLiteral(2, true)
	for range maxNogoods {
		g.watch(&nogood{literals: []literal{x, y, z}})
	}
	g.watch(&nogood{literals: []literal{x, z}})
	g.assume([]literal{x})
	if g.propagate(); len(g.nogoods) > maxNogoods/2 || !g.holds[z^1] {
		t.Errorf("%d nogoods are left, and imply %v", len(g.nogoods), g.trail)
	}
}
