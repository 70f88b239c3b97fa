package network

// Names say what a network's inputs and outputs stand for in the data that it was trained on. Either
// list may be missing, and neither affects what the network computes.
type Names struct {
	Columns []string `json:"columns,omitempty"` // of a table, in the order of the inputs
	Classes []string `json:"classes,omitempty"` // in the order of the outputs
}
