// Package lodestar verifies neural networks: it decides whether any input in a region drives a
// network into an unwanted one.
//
// Read a network with package format, or build one with package network. [Compile] makes it a [Model], which
// answers any number of questions, from any number of goroutines:
//
//   - [Model.Verify] proves a query's unwanted case impossible, or finds a counterexample.
//   - [Model.Check] checks the certificate of such a proof.
//   - [Model.Bounds] bounds the outputs or the neurons on a region, and [Model.SampleBounds] around each sample.
//   - [Model.Minimise] and [Model.Maximise] find the extremes of an expression.
//   - [Model.Robustness] measures a classifier's certified accuracy, and [Model.Radius] how far one input can move.
//
// Each is also a function, for a single question. Queries come from package format/vnnlib, or are built with
// package property. The zero value of each kind of options needs no tuning.
package lodestar

import (
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Verdict answers whether the unwanted case that a query describes can happen.
type Verdict uint8

// The verdicts.
const (
	Unknown  = Verdict(solve.Unknown)  // the search gave up, for the Result's Reason; the zero value
	Unsat    = Verdict(solve.Unsat)    // proved impossible: the network is safe, unless the Result is Empty
	Sat      = Verdict(solve.Sat)      // a counterexample was found and replayed
	TimedOut = Verdict(solve.TimedOut) // the context ended first
)

// String returns "unknown", "unsat", "sat" or "timed-out".
func (v Verdict) String() string { return [...]string{"unknown", "unsat", "sat", "timed-out"}[v] }

// A Result is the outcome of a verification.
type Result struct {
	Verdict    Verdict
	Arithmetic Arithmetic // in which an Unsat holds
	Reason     string     // why there is no answer, if the verdict is Unknown
	// Empty says which constraints clash, if the verdict is Unsat because no input is in the region.
	// Such a verdict says nothing of the network.
	Empty string
	// Margin is the best lower bound proved so far on how far the network stays from the unwanted
	// case; a positive one would be a proof. It is -Inf if nothing was bounded.
	Margin float64
	// Proved is the share of the problem that a run with no verdict has ruled out, as in [Progress].
	Proved         float64
	Nearest        *Approach       // of such a run, if it tried any input
	Nodes          int64           // subproblems bounded
	Stars          int64           // output stars checked, by MethodStar
	GPU            string          // the name of the one that did some of the work, if any did
	Counterexample *Counterexample // if the verdict is Sat
	Trace          *Trace          // if Options.Trace is set
	Tree           *Tree           // if Options.SaveTree is set
}

// Safe reports whether the unwanted case was proved impossible on a region that has inputs in it.
func (r Result) Safe() bool { return r.Verdict == Unsat && r.Empty == "" }

// An Approach is the input that came nearest to the unwanted case.
type Approach struct {
	Inputs []float64 // of all networks, flattened and joined
	Margin float64   // by which it misses that case, as far as the search's own arithmetic tells
}

// A Counterexample is a point at which the query holds, with the networks run as loaded.
type Counterexample struct {
	Inputs, Outputs []float64      // of all networks, flattened and joined
	Values          property.Point // of every tensor that the query declares, hidden ones too
}
