package attack

import (
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
)

// A PGD takes the steps of projected gradient descent (Madry et al., "Towards Deep Learning Models Resistant to
// Adversarial Attacks", ICLR 2018), for the attack and for adversarial training. It has a point in each lane, laid
// out as [input][lane], and its caller finds the gradients. The zero value is ready, for one goroutine.
type PGD[T kernel.Float] struct {
	set             inputset.Lanes[T]
	lo, hi          []T
	width           int
	momentum        T
	average         []T // of the gradients so far
	targets, shares []T // of a step in a ball
}

// Begin starts a descent within a set. momentum is the share of each new gradient in their average.
func (p *PGD[T]) Begin(set inputset.Set, width int, momentum T) {
	p.set.Load(set)
	p.lo = kernel.Convert(p.lo, set.Lo)
	p.hi = kernel.Convert(p.hi, set.Hi)
	p.width = width
	p.momentum = momentum
	p.average = kernel.Zeros(p.average, len(set.Lo)*width)
}

// Project moves the points x, which are in the set's box, into the set.
func (p *PGD[T]) Project(x []T) { p.set.Project(x, p.width) }

// Step moves each point against the sign of its average gradient, by its lane's step times the sides of the box,
// and then back into the set. In a ball, where signs mislead, it moves towards the lowest point of that gradient.
func (p *PGD[T]) Step(x, gradient, step []T) {
	if p.set.IsRound() {
		p.stepInBall(x, gradient, step)
		return
	}
	kernel.Active[T]().Descend(x, p.average, gradient, step, p.lo, p.hi, p.momentum, p.width)
	p.Project(x)
}

// stepInBall is the step of Frank and Wolfe, which never leaves the set. A side of the box is two radii long.
func (p *PGD[T]) stepInBall(x, gradient, step []T) {
	k := kernel.Active[T]()
	p.shares = kernel.Resize(p.shares, p.width)
	for lane := range p.shares {
		p.shares[lane] = p.momentum
	}
	k.Blend(p.average, gradient, p.shares, p.width)
	p.targets = append(p.targets[:0], p.average...)
	p.set.Minimise(p.targets, p.width)
	for lane := range p.shares {
		p.shares[lane] = min(2*step[lane], 1)
	}
	k.Blend(x, p.targets, p.shares, p.width)
}
