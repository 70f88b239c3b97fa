package main

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
)

// A capability is a question of the VNN-LIB standard, and the lines that answer it.
type capability struct {
	flag, alias, help string
	answer            func() []string
}

func capabilities() []capability {
	lines := func(items ...string) func() []string { return func() []string { return items } }
	return []capability{
		{
			"onnx-opset-versions", "", "the oldest and newest ONNX opset",
			lines(strconv.Itoa(onnx.MinOpset), strconv.Itoa(onnx.MaxOpset)),
		},
		{"onnx-element-types", "", "the element types that a query may declare", lines("real", "float32")},
		{"onnx-operators", "", "the ONNX operators", onnx.Operators},
		{"vnnlib-versions", "", "the oldest and newest VNN-LIB version", lines("1.0", "2.0")},
		{"hidden-node-theories", "", "whether queries may read hidden nodes", lines("NH", "H")},
		{
			"multiple-input-output-theories", "multiple-inputs-output-theories",
			"whether networks may have several inputs and outputs", lines("SIO", "MIO"),
		},
		{
			"multiple-network-theories", "", "whether queries may have several networks",
			lines("SNET", "MENET", "MINET", "MNET"),
		},
		{"multiple-node-comparison-theories", "", "whether a comparison may span tensors", lines("SNC", "MNC")},
		{
			"arithmetic-complexity-theories", "", "the arithmetic allowed in comparisons",
			lines("BND", "OUTC", "LIN", "POLY"),
		},
		{"optimised-disjunctive-reasoning", "", "whether alternatives share their work", lines("true")},
		{"serialise-assignments", "assignments", "whether counterexamples can be saved as tensors", lines("true")},
	}
}

func newSupportsCommand() *cobra.Command {
	printer := cli.Printer{Bare: true}
	cmd := &cobra.Command{
		Use:     "supports --CAPABILITY",
		Aliases: []string{"capabilities"},
		Short:   "Report a capability, as the VNN-LIB standard asks",
		Example: "  lodestar supports --onnx-operators",
		Args:    cli.Arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			asked := slices.DeleteFunc(capabilities(), func(c capability) bool { return !cmd.Flags().Changed(c.flag) })
			if len(asked) != 1 {
				return errors.New("name exactly one capability; lodestar supports --help lists them")
			}
			answer := asked[0].answer()
			return printer.Print(cmd, map[string][]string{asked[0].flag: answer},
				cli.Line("%s", strings.Join(answer, "\n")))
		},
	}
	printer.Register(cmd)
	aliases := map[string]string{}
	for _, c := range capabilities() {
		cmd.Flags().Bool(c.flag, false, c.help)
		if c.alias != "" {
			aliases[c.alias] = c.flag
		}
	}
	cli.AcceptAliases(cmd, aliases)
	return cmd
}
