package cli

import (
	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/format/dataset"
)

// featuresFlag is --features, which reads its file at once.
type featuresFlag struct {
	path string
	opts *format.ModelOptions
}

func (f *featuresFlag) Type() string { return "string" }

func (f *featuresFlag) String() string { return f.path }

func (f *featuresFlag) Set(path string) (err error) {
	f.path = path
	f.opts.Features, f.opts.IgnoreFeatures = nil, path == "none"
	if !f.opts.IgnoreFeatures {
		f.opts.Features, err = dataset.ReadFeatures(path)
	}
	return err
}
