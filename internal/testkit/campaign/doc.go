// Package campaign hunts for false proofs. It plants a counterexample where only a sound search can keep
// it, and gives each instance to the next method and kernel variant in turn, with the attack off.
//
// An instance is a small network, a point, and a query that the point meets with no margin. For real arithmetic the
// outputs at the point are exact, so any unsat is false. For float32 and float64 they come from a run with shuffled
// sums, fused or not and flushed or not, so any unsat that claims the execution is false. As a control, some limits
// are moved out of the point's reach, and some of those instances must be proved.
//
// TestCampaign draws the layers, the kind of weights, the shape of the trap, the form of the query and the method. A
// new operator is a row of operators. Searches get few nodes, so that cuts and refinement start early, and some have
// two threads, little memory, an interruption, or a misleading saved tree. The families named TestPlanted reach what
// those networks do not. To run one instance again:
//
//	go test -v ./internal/testkit/campaign -run Campaign -first 4711 -instances 1
//
// # Mutants
//
// A mutant is the verifier with one fault, most often a missing error term, and some family must catch it. Mutants
// are built from changed copies of the sources, so the program holds none of them. A new inference gets a family and
// a mutant, in a file of their own:
//
//	func TestPlantedWidgets(t *testing.T) {
//		for seed := range seeds(t, 100) {
//			// Draw an instance from the seed alone, and fail if it is proved.
//		}
//	}
//
//	func init() {
//		mutate("widgets", TestPlantedWidgets, 0, replace("bound - w.slack", "bound"))
//	}
//
// An edit is found by its text, which must occur once in the module, and an ordinary test fails when it no longer
// does. The number is the seed at which the hunt starts. With -reseed, the command below writes down the seeds that
// caught the mutants, which keeps the next run short.
//
//	go test ./internal/testkit/campaign -run 'Mutants$' -mutants .
package campaign
