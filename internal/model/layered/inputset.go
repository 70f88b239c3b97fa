package layered

import "github.com/lodestar-verifier/lodestar/internal/model/inputset"

// InputSet returns the inputs that r is about. Its box is a view of r's bounds.
func (r *Region) InputSet() inputset.Set {
	n := r.Inputs()
	return inputset.Set{Lo: r.Lo[:n], Hi: r.Hi[:n], Origin: r.Origin[:n], Shape: r.Shape}
}
