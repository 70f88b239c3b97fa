// Package gate holds the results of a list against what was expected of them, and tells a CI server.
package gate

import (
	"cmp"
	"fmt"
)

// A Case is one instance, with its result.
type Case struct {
	Category   string  `json:"-"`
	Model      string  `json:"model"`
	Property   string  `json:"property"`
	Expected   string  `json:"expected,omitempty"` // sat or unsat; empty if either will do
	Result     string  `json:"result,omitempty"`   // as in a results file; empty if it has none
	Arithmetic string  `json:"-"`                  // of an unsat
	Empty      bool    `json:"empty_region,omitempty"`
	Seconds    float64 `json:"-"`
	// Fault tells of an error, or of a certificate that was asked for and is missing.
	Fault string `json:"-"`
}

// Unmet says how the result differs from the expected one, or returns nothing.
func (c Case) Unmet() string {
	switch {
	case c.Expected == "":
		return ""
	case c.Empty:
		return fmt.Sprintf("expected %s, but the input region is empty", c.Expected)
	case c.Result != c.Expected:
		return fmt.Sprintf("expected %s, but the result is %s", c.Expected, cmp.Or(c.Result, "missing"))
	}
	return ""
}

// problem says why the case's work is unfinished, or returns nothing.
func (c Case) problem() string {
	switch {
	case c.Fault != "":
		return c.Fault
	case c.Result == "":
		return "it has no result"
	case c.Result == "error":
		return "it ended in an error"
	}
	return ""
}
