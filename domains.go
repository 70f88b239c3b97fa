package lodestar

import (
	"github.com/lodestar-verifier/lodestar/internal/bound/domain"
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
