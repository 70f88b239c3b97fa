package vnnlib

import (
	"fmt"
	"io"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/property"
)

var escape = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`)

// writeConstants writes the declarations of VNN-LIB 1.0.
func writeConstants(out io.Writer, q *property.Query) {
	for k, t := range q.Tensors {
		for i := range t.Size() {
			sort := "Real"
			if q.IsInteger(property.Var{Tensor: int32(k), Index: int32(i)}) {
				sort = "Int"
			}
			fmt.Fprintf(out, "(declare-const %s_%d %s)", t.Name, i, sort)
			if i < len(t.Entries) {
				fmt.Fprintf(out, " ; %s", words.Printable(t.Entries[i]))
			}
			fmt.Fprintln(out)
		}
		fmt.Fprintln(out)
	}
}

// writeNetworks writes the declarations of VNN-LIB 2.0.
func writeNetworks(out io.Writer, d *property.Declarations) {
	fmt.Fprint(out, "(vnnlib-version <2.0>)\n\n")
	for k, n := range d.Networks {
		fmt.Fprintf(out, "(declare-network %s\n", n.Name)
		if n.EqualTo != "" {
			fmt.Fprintf(out, "  (equal-to %s)\n", n.EqualTo)
		} else if n.IsomorphicTo != "" {
			fmt.Fprintf(out, "  (isomorphic-to %s)\n", n.IsomorphicTo)
		}
		for _, role := range []property.Role{property.Input, property.Hidden, property.Output} {
			for _, t := range d.Tensors {
				if t.Network == k && t.Role == role {
					writeTensor(out, t)
				}
			}
		}
		fmt.Fprint(out, ")\n\n")
	}
}

func writeTensor(out io.Writer, t property.Tensor) {
	fmt.Fprintf(out, "  (declare-%v %s %s %s", t.Role, t.Name, t.Type, property.Brackets(t.Shape))
	if t.Role == property.Hidden {
		fmt.Fprintf(out, ` "%s"`, escape.Replace(t.Node))
	} else if t.Initialized {
		fmt.Fprint(out, " initialized")
	}
	fmt.Fprint(out, ")\n")
}
