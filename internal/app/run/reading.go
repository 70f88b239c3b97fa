package run

import (
	"encoding/json"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/network/arch"
)

// A Reading is [format.ModelOptions] as it is stored.
type Reading struct {
	InputShapes    []network.Shape `json:"input_shapes,omitempty"`
	Outputs        []string        `json:"outputs,omitempty"`
	Layers         string          `json:"layers,omitempty"`
	CheckpointKey  string          `json:"checkpoint_key,omitempty"`
	Physical       bool            `json:"nnet_physical,omitempty"`
	IgnoreLimits   bool            `json:"ignore_limits,omitempty"`
	Features       string          `json:"features,omitempty"` // the text of their file
	IgnoreFeatures bool            `json:"ignore_features,omitempty"`
}

// ReadingOf returns the stored form of some options.
func ReadingOf(o format.ModelOptions) Reading {
	r := Reading{
		InputShapes: o.InputShapes, Outputs: o.Outputs, CheckpointKey: o.CheckpointKey, Physical: o.Physical,
		IgnoreLimits: o.IgnoreLimits, IgnoreFeatures: o.IgnoreFeatures,
	}
	if o.Layers != nil {
		r.Layers = o.Layers.String()
	}
	if o.Features != nil {
		r.Features = string(dataset.EncodeFeatures(o.Features))
	}
	return r
}

// Options is the inverse of [ReadingOf].
func (r Reading) Options() (o format.ModelOptions, err error) {
	o = format.ModelOptions{
		InputShapes: r.InputShapes, Outputs: r.Outputs, CheckpointKey: r.CheckpointKey, Physical: r.Physical,
		IgnoreLimits: r.IgnoreLimits, IgnoreFeatures: r.IgnoreFeatures,
	}
	for _, shape := range r.InputShapes {
		if err := shape.Check(); err != nil {
			return o, err
		}
	}
	if r.Layers != "" {
		if o.Layers, err = arch.Parse(r.Layers); err != nil {
			return o, err
		}
	}
	if r.Features != "" {
		o.Features, err = dataset.ParseFeatures([]byte(r.Features))
	}
	return o, err
}

// String returns the options as JSON, or nothing if none is set.
func (r Reading) String() string {
	text, _ := json.Marshal(r) // strings and integers cannot fail
	if string(text) == "{}" {
		return ""
	}
	return string(text)
}
