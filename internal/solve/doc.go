// Package solve is the driver. It shares the boxes of a set among threads (this file), picks the arithmetic
// for each (ladder.go), and takes each through a list of passes (schedule.go) and then a strategy (choose.go),
// which by default is a portfolio of several (portfolio.go).
// Its numbers are in tuning.go. It schedules by counted work, never by the clock, so that a run on one thread
// repeats unless a GPU joins it.
//
// # Passes
//
// Each pass refutes the box, stops the search, or leaves the box open for the next. docs/how-it-works.md lists them.
// The passes that optimise bounds wait for a strategy that splits neurons if few inputs vary, since each split of the
// box bounds every neuron again. The box is halved and each half starts afresh if a function may be undefined on it,
// or if its values range so widely that the allowance for Lodestar's own rounding takes up the margin.
//
// Some cheap facts apply under every method. No bound is looser than the interval's. Abs is not negative, and softmax
// and LpNormalization lie within 1. A normalisation of n entries lies within √n, or √(n − 1) if it is centred.
// Neurons with the same weights on the same inputs are merged, also by relu(−z) = relu(z) − z, so a network minus its
// own copy is zero but for rounding. The same identity thins large sparse networks of minima and maxima.
//
// A large sparse network gets up to three sweeps, and is pruned only if they leave a case open: the zonotope alone,
// then with CROWN, then with α-CROWN. The first two stop once much of a layer is unstable. Where few inputs vary, the
// box is split after the first sweep, on the input with the largest share in the costliest bounds.
//
// Before any pass, a vast network in which few inputs vary is condensed to its unstable ReLUs (condense.go). If the
// slack of that leaves a doubt, the search starts again on the whole network.
//
// A network with products is bounded by one forward pass of affine arithmetic, and if it is large its wide layers are
// then linearised for good.
//
// # The portfolio
//
// Branch and bound runs in rounds that double, each of which starts with more attack. Every member of the portfolio
// grows its own tree over the whole box, and the first to close it or to find a counterexample decides.
//
//  1. The leader starts alone. Each rival has odds, from the counts of inputs and unstable neurons. It earns that
//     share of the leader's work, and starts once it has earned the cost of its root.
//  2. After each turn, a tree's remaining work is forecast from the share that the latter half of its work closed.
//  3. The member with the best odds for its forecast becomes the favourite, and the others earn in proportion. No
//     share falls to zero, since forecasts can be far out.
//  4. A member that gives up leaves. If it was the favourite, the others get about as much work again.
//
// The members share the root's bounds, the cases refuted there, the attack and the best input. A certificate holds
// the steps of all of them. A saved tree is that of the member which decided, or else of the favourite.
//
// # Arithmetic
//
// A box is first searched with an allowance for the model's own rounding, which is measured again as input splits
// shrink the box. If the allowance takes up the margin, this box and all later ones are searched in real arithmetic,
// and the model is run at some points of each in case one breaks the property or overflows.
//
// # Saved trees
//
// A run that starts from a saved tree first takes a few gradient steps from the old counterexample. It then goes
// straight to the saved stage of the relaxation, and follows the old splits, several levels between bounds. Leaves
// are taken by falling potentiality, λ·depth/ReLUs + (1 − λ)·rank, where the rank is by lowest old margin. This
// follows Olive ("Efficient Incremental Verification of Neural Networks Guided by Counterexample Potentiality",
// OOPSLA 2025). A split is dropped if its ReLU is now stable, its layer has changed width, or the method now makes
// the other kind of split.
package solve
