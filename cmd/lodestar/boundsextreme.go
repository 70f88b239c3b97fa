package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/evidence"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/objective"
	"github.com/lodestar-verifier/lodestar/property"
)

// An extreme is the answer to bounds --minimise or --maximise.
type extreme struct {
	*lodestar.Extreme
	expression string
	isLeast    bool
	names      *feature.Table
}

func (f *boundsFlags) findExtreme(cmd *cobra.Command, args []string) error {
	x := extreme{expression: cmp.Or(f.minimise, f.maximise), isLeast: cmd.Flags().Changed("minimise")}
	find := lodestar.Maximise
	if x.isLeast {
		find = lodestar.Minimise
	}
	o := lodestar.ExtremeOptions{Gap: f.opts.Gap, Threads: f.opts.Threads, Memory: f.opts.Memory}
	err := f.study(cmd, args, func(ctx context.Context, net *network.Network, q *property.Query) error {
		e, err := objective.Parse(x.expression, net)
		if err != nil {
			return err
		}
		x.names = net.Features()
		x.Extreme, err = find(ctx, net, q, e, o)
		return err
	})
	if err != nil {
		return err
	}
	if err := f.printer.Print(cmd, x.object(), x.write); err != nil {
		return err
	}
	if err := saveProperty(f.saved, x.Query); err != nil || x.Gap() <= f.opts.Gap {
		return err
	}
	return cli.Unexpected{Err: fmt.Errorf("the bound holds, but its gap is %.3g; allow more time, or a wider --gap",
		x.Gap())}
}

func (x extreme) kind() string {
	if x.isLeast {
		return "minimum"
	}
	return "maximum"
}

func (x extreme) write(w io.Writer) error {
	side, sign := "at most", 1.0
	if x.isLeast {
		side, sign = "at least", -1
	}
	_, err := fmt.Fprintf(w, "the %s of %s\n  is %s %s, and %.9g is reached\n%s", x.kind(),
		words.Printable(x.expression), side, evidence.Outward(x.Bound, sign), x.Value,
		run.Listing(x.names, x.Inputs, x.Outputs))
	return err
}

func (x extreme) object() any {
	return struct {
		Expression string          `json:"expression"`
		Kind       string          `json:"extreme"`
		Bound      *float64        `json:"bound"`
		Value      float64         `json:"value"`
		Gap        *float64        `json:"gap"`
		Inputs     []float64       `json:"inputs"`
		Outputs    []float64       `json:"outputs"`
		Named      *run.NamedPoint `json:"named,omitempty"`
	}{
		x.expression, x.kind(), nullUnlessFinite(x.Bound)[0], x.Value, nullUnlessFinite(x.Gap())[0],
		x.Inputs, x.Outputs, run.Name(x.names, x.Inputs, x.Outputs),
	}
}
