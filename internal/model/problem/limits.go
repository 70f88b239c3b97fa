package problem

import (
	"cmp"
	"context"
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// checkLimits refuses a box that does not fit the [network.Limits] of a network.
func (s *Set) checkLimits(ctx context.Context) error {
	if !slices.ContainsFunc(s.Networks, func(net *network.Network) bool { return net.Limits != nil }) {
		return nil
	}
	for i := range s.Len() {
		if err := cmp.Or(s.At(i).checkLimits(), context.Cause(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (p *Problem) checkLimits() error {
	columns := p.columns
	for _, net := range p.Networks {
		err := net.Limits.Check(func(input int) (lower, upper float64) {
			return p.Lo[columns[input]], p.Hi[columns[input]]
		})
		if err != nil {
			return err
		}
		columns = columns[net.Inputs():]
	}
	return nil
}
