package lodestar

import (
	"errors"
	"fmt"

	"github.com/lodestar-verifier/lodestar/internal/solve"
)

// Validate returns the error that [Verify] would give for options that are out of range or at odds, so
// that a caller can learn of it before loading any file.
func (o Options) Validate() error {
	config, err := o.config()
	if err != nil {
		return err
	}
	finish, err := o.useDevice(&config)
	finish()
	return err
}

func checkRanges(c solve.Config) error {
	switch {
	case c.Threads < 0 || c.Memory < 0 || c.Restarts < 0:
		return errors.New("threads, memory and restarts cannot be negative")
	case !(c.Lambda >= 0 && c.Lambda <= 1):
		return fmt.Errorf("lambda is %v; give a number from 0 to 1", c.Lambda)
	case !(c.Cooling > 0 && c.Cooling <= 1):
		return fmt.Errorf("cooling is %v; give a number above 0 and at most 1", c.Cooling)
	}
	return nil
}

// checkCombination refuses an option that the others would leave without effect.
func (o *Options) checkCombination() error {
	onNeurons := o.Bound != "" || o.Branch != ""
	switch {
	case o.Restarts > 0 && o.Order != OrderAnneal:
		return errors.New("restarts would repeat the same search; use them with the order anneal")
	case onNeurons && o.Method == MethodInputs:
		return errors.New("a bound or a branching rule applies only to splitting neurons; use the method bab")
	case o.Bound == BoundLP && o.Branch == BranchTrial:
		return errors.New("the branching rule trial needs the bound dual")
	case o.Refinement != nil && o.Method != MethodStar:
		return errors.New("an analysis or levels of refinement apply only to the method star")
	case !o.usesDomain():
		return nil
	case o.Proof != nil:
		return errors.New("only branch and bound writes certificates; use the default method, input or bab")
	case o.FromTree != nil || o.SaveTree:
		return errors.New("only branch and bound has a search tree; use the default method, input or bab")
	case onNeurons || o.Order != "":
		return errors.New("a bound, a branching rule or an order applies only to branch and bound")
	}
	return nil
}
