package branch

import "github.com/lodestar-verifier/lodestar/internal/model/layered"

// A Meter counts its work, so that different branchers can be compared without a clock. The unit is about a
// nanosecond of a core with AVX2, and the counts are good to a factor of two.
type Meter interface{ Work() float64 }

// What the parts of a node cost.
const (
	boxWork, boxNeuronWork = 3000, 150
	boxLanes, boxEntryWork = 60, 0.08 // the lanes that clipping adds to one for each free neuron

	cellWork, cellNeuronWork, cellEntryWork = 500, 25, 0.6
	pieceFactor, pieceWork                  = 3, 25000 // where neurons other than ReLUs are split

	programWork, pivotWork, tableauWork = 2000, 400, 0.25
	programPivots                       = 4 // what starting and checking a solve cost
	phaseWork, phaseEntryWork           = 6, 0.1

	stepRowWork, stepEntryWork, stepProductWork = 150, 4, 0.08
	quadraticSteps                              = 3 // what posing a semidefinite program and proving its bound cost
)

// BoxWork returns the work of bounding every neuron of r, and then its cases.
func BoxWork(r *layered.Region) float64 {
	return boxWork + boxNeuronWork*float64(r.Size()) + boxEntryWork*float64(r.Entries())*float64(r.Free()+boxLanes)
}

// CellWork returns the work of β-CROWN on one node of r.
func CellWork(r *layered.Region) float64 {
	work := cellWork + cellNeuronWork*float64(r.Size()) + cellEntryWork*float64(r.Entries())
	if !r.PiecewiseLinear() {
		return pieceFactor*work + pieceWork
	}
	return work
}

// ProgramWork returns the work of a solve of a linear program.
func ProgramWork(rows, variables, pivots int) float64 {
	return programWork + float64(pivots+programPivots)*(pivotWork+tableauWork*float64(rows*variables))
}

// QuadraticWork returns the work of a second-order bound whose solver takes so many steps.
func QuadraticWork(variables, constraints, steps int) float64 {
	n, m := float64(variables), float64(constraints)
	return float64(steps+quadraticSteps) * (stepRowWork*(n+m) + stepEntryWork*m*m + stepProductWork*(n+m)*n*m)
}

// PhaseWork returns the work of trying so many phases of a group of ReLUs that read so many variables.
func PhaseWork(phases, variables int) float64 {
	return float64(phases) * (phaseWork + phaseEntryWork*float64(variables))
}
