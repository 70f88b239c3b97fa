package network

import "github.com/lodestar-verifier/lodestar/feature"

// Names say what a network's inputs and outputs stand for in the data that it was trained on. Any
// field may be missing, and none affects what the network computes.
type Names struct {
	Columns []string `json:"columns,omitempty"` // of a table, in the order of the inputs
	Classes []string `json:"classes,omitempty"` // in the order of the outputs
	// Categories lists, by the name of each column that holds text, the values for which it takes 0, 1 and so on.
	Categories map[string][]string `json:"categories,omitempty"`
	// Pixels tells how the data stored its inputs: "255" or "1" for pixels up to that number, which
	// the network takes in [0, 1], and "none" for numbers that it takes as they are written.
	Pixels string `json:"pixels,omitempty"`
	// Features describes each input and output. Questions about samples keep to its ranges and kinds.
	Features *feature.Table `json:"features,omitempty"`
}

// ForgetOutputs drops the names of the outputs, for a network that now yields other tensors.
func (n *Names) ForgetOutputs() {
	n.Classes = nil
	if n.Features != nil {
		table := *n.Features
		table.Outputs = nil
		n.Features = &table
	}
}
