package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// choicesOf returns the words that a flag takes, or "" if they cannot be listed.
func choicesOf(command, flag string) string {
	choices := map[string]string{
		"expect": "sat unsat", "method": "input bab star interval zonotope deeppoly", "prune method": "weights slim",
		"bound": "lp dual", "branch": "fixed score trial", "order": "bfs greedy anneal mcts",
		"analysis": "adaptive complete mixed overapprox", "reach analysis": "complete mixed overapprox", "bounds analysis": "complete mixed overapprox",
		"domain": "interval zonotope deeppoly optimised star exact", "arithmetic": "real float32",
		"loss": "cross-entropy mse mae", "optimizer": "adam sgd", "schedule": "plateau cosine constant", "robust": "interval adversarial",
	}
	return cmp.Or(choices[command+" "+flag], choices[flag])
}

// completeValues teaches shell completion the words that flags take, and that numbers are no files.
// Only a shell's request pays for it.
func completeValues(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			choices := strings.Fields(choicesOf(cmd.Name(), f.Name))
			if len(choices) > 0 || !strings.HasPrefix(f.Value.Type(), "string") {
				_ = cmd.RegisterFlagCompletionFunc(f.Name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // each flag once
			}
		})
	}
}
