package option

import (
	"errors"
	"fmt"
	"slices"
)

// A Row is a switch as users name it.
type Row struct {
	Name, Help string
	// Field is the switch itself: a *string, a *float64, a **float64, an *int or a *bool.
	Field   any
	Words   []string // that a string may be, besides the empty one
	Default float64  // of a number
}

// Table returns a row for each switch of s but the refinement, which takes several flags and a file.
func Table(s *Search) []Row {
	return []Row{
		{
			Name: "method", Field: (*string)(&s.Method),
			Words: spell(MethodInputs, MethodBaB, MethodStar, MethodInterval, MethodZonotope, MethodDeepPoly),
			Help: "input (split the box), bab (split ReLUs), star, or one pass of interval, zonotope or deeppoly " +
				"(default: by the problem)",
		},
		{
			Name: "bound", Field: (*string)(&s.Bound), Words: spell(BoundLP, BoundDual),
			Help: "how bab bounds a node: lp or dual (default: by the problem)",
		},
		{
			Name: "branch", Field: (*string)(&s.Branch), Words: spell(BranchFixed, BranchScore, BranchTrial),
			Help: "which ReLU bab splits: fixed, score or trial (default: the strongest)",
		},
		{
			Name: "order", Field: (*string)(&s.Order), Words: spell(OrderBFS, OrderGreedy, OrderAnneal, OrderMCTS),
			Help: "which node is split next: bfs, greedy, anneal or mcts (default: depth first, with jumps)",
		},
		{
			Name: "lambda", Field: &s.Lambda, Default: defaultLambda,
			Help: "weight of depth in a node's counterexample potentiality, from 0 to 1",
		},
		{
			Name: "cooling", Field: &s.Cooling, Default: defaultCooling,
			Help: "factor on the temperature of --order anneal in each round",
		},
		{Name: "restarts", Field: &s.Restarts, Help: "how often --order anneal starts afresh with a new seed"},
		{Name: "no-attack", Field: &s.NoAttack, Help: "find counterexamples only through the search"},
	}
}

func spell[S ~string](choices ...S) []string {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return words
}

// CheckWord refuses a word that is neither empty nor one of the choices.
func CheckWord[S ~string](what string, word S, choices ...S) error {
	if word == "" || slices.Contains(choices, word) {
		return nil
	}
	return fmt.Errorf("there is no %s %q; choose one of %v", what, word, slices.Sorted(slices.Values(choices)))
}

// Check refuses a switch that is out of range, or that the others would leave without effect.
func (s Search) Check() error {
	for _, row := range Table(&s) {
		if word, ok := row.Field.(*string); ok {
			if err := CheckWord(row.Name, *word, row.Words...); err != nil {
				return err
			}
		}
	}
	onNeurons := s.Bound != "" || s.Branch != ""
	switch {
	case s.Restarts < 0:
		return errors.New("restarts cannot be negative")
	case !(s.Weight() >= 0 && s.Weight() <= 1):
		return fmt.Errorf("lambda is %v; give a number from 0 to 1", s.Weight())
	case !(s.Cooling >= 0 && s.Cooling <= 1):
		return fmt.Errorf("cooling is %v; give a number above 0 and at most 1", s.Cooling)
	case s.Restarts > 0 && s.Order != OrderAnneal:
		return errors.New("restarts would repeat the same search; use them with the order anneal")
	case onNeurons && s.Method == MethodInputs:
		return errors.New("a bound or a branching rule applies only to splitting neurons; use the method bab")
	case s.Bound == BoundLP && s.Branch == BranchTrial:
		return errors.New("the branching rule trial needs the bound dual")
	case s.Refinement != nil && s.Method != MethodStar:
		return errors.New("an analysis or levels of refinement apply only to the method star")
	case !s.Method.GrowsTree() && (onNeurons || s.Order != ""):
		return errors.New("a bound, a branching rule or an order applies only to branch and bound")
	}
	return nil
}
