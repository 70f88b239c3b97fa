package cli

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/network/arch"
)

// AddModelFlags registers the flags of every command that reads a model.
func AddModelFlags(cmd *cobra.Command, opts *format.ModelOptions) {
	defer Section(cmd, modelSection)()
	flags := cmd.Flags()
	flags.Func("input-shape", "the `shape` of the input, such as 1,3,32,32, where the model's file leaves it open",
		func(text string) error {
			shape, err := ParseShape(text)
			opts.InputShapes = append(opts.InputShapes, shape)
			return err
		})
	flags.StringArrayVar(&opts.Outputs, outputFlag(cmd), nil,
		"the `name` of a tensor that is to be the model's output; repeat it for several")
	flags.Func("layers", "the `architecture`, where a file holds only weights; "+arch.Syntax,
		func(text string) (err error) {
			opts.Layers, err = arch.Parse(text)
			return err
		})
	flags.StringVar(&opts.CheckpointKey, "checkpoint-key", "",
		"the `key` of the model in a PyTorch checkpoint that holds several")
	flags.BoolVar(&opts.Physical, "nnet-physical", false, "apply the limits and normalisation in a .nnet file's header")
	flags.BoolVar(&opts.IgnoreLimits, "ignore-limits", false,
		"allow a region outside the normalised range that a .nnet file's header implies")
	flags.Var(&featuresFlag{opts: opts}, "features",
		"a CSV `file` with the name, range and kind of each input, or none (default: the model's own)")
}

// outputFlag names the flag that picks a model's outputs. Some commands take --output for the file to write, and all
// take --output-tensor.
func outputFlag(cmd *cobra.Command) string {
	if slices.Contains([]string{"reach", "train", "prune"}, cmd.Name()) {
		return "output-tensor"
	}
	AcceptAliases(cmd, map[string]string{"output-tensor": "output"})
	return "output"
}

// ParseShape reads 1,3,32,32 or 1x3x32x32, with or without brackets.
func ParseShape(text string) (shape network.Shape, err error) {
	for field := range strings.SplitSeq(strings.ReplaceAll(strings.Trim(text, "[](), "), "x", ","), ",") {
		size, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || size < 1 {
			return nil, errors.New("give positive sizes between commas, such as 1,3,32,32")
		}
		shape = append(shape, size)
	}
	return shape, shape.Check()
}
