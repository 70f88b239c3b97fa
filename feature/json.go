package feature

import (
	"encoding/json"
	"math"
)

// storedInput is an [Input] in JSON, which has no infinities: an open end is left out.
type storedInput struct {
	Name    string   `json:"name"`
	Unit    string   `json:"unit,omitempty"`
	Min     *float64 `json:"min,omitempty"`
	Max     *float64 `json:"max,omitempty"`
	Integer bool     `json:"integer,omitempty"`
	Group   string   `json:"group,omitempty"`
	Epsilon *float64 `json:"epsilon,omitempty"`
}

// MarshalJSON leaves out an open end of the range.
func (in Input) MarshalJSON() ([]byte, error) {
	s := storedInput{Name: in.Name, Unit: in.Unit, Integer: in.Integer, Group: in.Group, Epsilon: in.Epsilon}
	if !math.IsInf(in.Min, 0) {
		s.Min = &in.Min
	}
	if !math.IsInf(in.Max, 0) {
		s.Max = &in.Max
	}
	return json.Marshal(s)
}

// UnmarshalJSON reads what [Input.MarshalJSON] writes.
func (in *Input) UnmarshalJSON(text []byte) error {
	var s storedInput
	if err := json.Unmarshal(text, &s); err != nil {
		return err
	}
	*in = Input{s.Name, s.Unit, math.Inf(-1), math.Inf(1), s.Integer, s.Group, s.Epsilon}
	if s.Min != nil {
		in.Min = *s.Min
	}
	if s.Max != nil {
		in.Max = *s.Max
	}
	return nil
}

// Named returns values as a JSON object does: a number or a category under each name.
// A number that is not finite is nil.
func Named(values []Value) map[string]any {
	object := make(map[string]any, len(values))
	for _, v := range values {
		object[v.Name] = v.plain()
	}
	return object
}

func (v Value) plain() any {
	switch {
	case v.Category != "":
		return v.Category
	case math.Abs(v.Number) <= math.MaxFloat64:
		return v.Number
	}
	return nil
}
