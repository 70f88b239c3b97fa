package lodestar

import (
	"fmt"
	"strings"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/question/nearby"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/perturb"
	"github.com/lodestar-verifier/lodestar/property"
)

// An Attack tells in the user's terms how a counterexample differs from its sample.
type Attack struct {
	Changes    []feature.Change `json:"changes,omitempty"` // of a sample that is no image
	Patch      *perturb.Place   `json:"patch,omitempty"`
	Brightness *float64         `json:"brightness,omitempty"`
	Contrast   *float64         `json:"contrast,omitempty"`
}

// shownChanges is the most changes that [Attack.String] spells out.
const shownChanges = 10

// String returns the attack on one line, such as "debt 0.3 → 0.35, housing own → rent".
func (a *Attack) String() string {
	var parts []string
	for _, c := range a.Changes[:min(len(a.Changes), shownChanges)] {
		parts = append(parts, c.String())
	}
	if len(a.Changes) > shownChanges {
		parts = append(parts, "and "+words.Count(len(a.Changes)-shownChanges, "more change"))
	}
	if a.Patch != nil {
		parts = append(parts, fmt.Sprintf("a patch at row %d, column %d", a.Patch.Row, a.Patch.Column))
	}
	if a.Brightness != nil {
		parts = append(parts, fmt.Sprintf("brightness %+.4g", *a.Brightness))
	}
	if a.Contrast != nil {
		parts = append(parts, fmt.Sprintf("contrast %+.4g", *a.Contrast))
	}
	return strings.Join(parts, ", ")
}

// explain gives a sample the counterexample that was found in its region, in terms of the model's own inputs.
func (r *RobustnessReport) explain(s *Sample, region *nearby.Region, found Counterexample) {
	point := found.Inputs
	found.Inputs = region.Sample(point)
	s.Counterexample, s.Attack = &found, nil
	if r.study.IsBall() && r.study.Data.Image {
		return
	}
	s.Attack = new(Attack)
	if r.study.IsBall() {
		s.Attack.Changes = r.study.Names().Changes(region.Center, point)
	}
	if r.Patch != 0 {
		s.Attack.Patch = new(region.Place(point))
	}
	if r.Brightness != 0 {
		s.Attack.Brightness = &point[0]
	}
	if r.Contrast != 0 {
		s.Attack.Contrast = &point[1]
	}
}

// Replay runs a point of a sample's [RobustnessReport.Query]. If that is a counterexample, it sets the sample's
// Counterexample and Attack, and returns true.
func (r *RobustnessReport) Replay(s *Sample, inputs []float64) bool {
	region, err := r.study.Around(s.Index)
	if err != nil || len(inputs) != region.Network.Inputs() {
		return false
	}
	q, err := region.QueryAt(r.Limit(), inputs, r.study.Unwanted(s.Index))
	if err != nil {
		return false
	}
	point, err := problem.Evaluate([]*network.Network{region.Network}, q, property.Point{inputs, nil})
	if err != nil || !q.Holds(q.Root(), point) {
		return false
	}
	r.explain(s, region, Counterexample{Inputs: point[0], Outputs: point[1], Values: point})
	return true
}
