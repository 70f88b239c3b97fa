package lodestar

import (
	"context"

	"github.com/lodestar-verifier/lodestar/internal/bound/domain"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
)

// A Domain is a way to bound a network.
type Domain string

// The domains, roughly from the loosest to the tightest.
const (
	DomainInterval  Domain = "interval"
	DomainZonotope  Domain = "zonotope"
	DomainDeepPoly  Domain = "deeppoly"
	DomainOptimised Domain = "optimised" // DeepPoly with the best lines that gradient ascent finds for each bound
	DomainStar      Domain = "star"
	DomainExact     Domain = "exact" // branch and bound, down to a gap
)

// kindOf returns the number of a domain; for DomainExact, that of the domain which it starts from.
func kindOf(d Domain) (kind domain.Kind, err error) {
	err = choose(&kind, "domain", d, map[Domain]domain.Kind{
		DomainInterval: domain.Interval, DomainZonotope: domain.Zonotope, DomainDeepPoly: domain.DeepPoly,
		DomainOptimised: domain.Optimised, DomainStar: domain.Star, DomainExact: domain.Optimised,
	})
	return kind, err
}

// usesDomain reports whether the options are for verifyByDomain.
func (o *Options) usesDomain() bool {
	kind, _ := kindOf(Domain(o.Method))
	return kind != domain.None
}

func verifyByDomain(ctx context.Context, set *problem.Set, o Options, c solve.Config) (Result, error) {
	kind, _ := kindOf(Domain(o.Method))
	found, err := domain.Config{Kind: kind, Plan: o.Refinement, Threads: c.Threads, Memory: c.Memory, Monitor: c.Monitor}.Decide(ctx, set)
	if err != nil {
		return Result{}, err
	}
	result := resultOf(ctx, found)
	if kind == domain.Star {
		result.Stars = found.Nodes
	}
	return result, nil
}
