package lodestar

import (
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/internal/bound/domain"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/network"
)

// A Model is a network that is ready for many questions, or several networks that queries speak of together.
// Any number of goroutines may ask at once. No answer depends on what was asked before.
type Model struct {
	networks []*network.Network
	compiler *problem.Compiler
	nets     domain.NetCache
	trunks   solve.Trunks
}

// Compile returns the model of a network, or of several in the order in which queries declare them. They must
// not change afterwards. The first question that needs a compiled form makes it, within that question's
// deadline, and later ones share it. So a network that cannot be verified is refused by the question.
func Compile(nets ...*network.Network) *Model {
	return &Model{networks: slices.Clone(nets), compiler: problem.NewCompiler()}
}

// Networks returns those that were given to [Compile].
func (m *Model) Networks() []*network.Network { return slices.Clone(m.networks) }

// of returns the model of a network: m itself, if that is its only one.
func (m *Model) of(net *network.Network) *Model {
	if len(m.networks) == 1 && m.networks[0] == net {
		return m
	}
	return Compile(net)
}

// single returns the network, for a question that is about one.
func (m *Model) single() (*network.Network, error) {
	switch {
	case slices.Contains(m.networks, nil):
		return nil, fmt.Errorf("network %d of the model is nil", slices.Index(m.networks, nil))
	case len(m.networks) != 1:
		return nil, fmt.Errorf("this question is about one network, but the model has %s; compile that one alone",
			words.Whole(len(m.networks)))
	}
	return m.networks[0], nil
}
