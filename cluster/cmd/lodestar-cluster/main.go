// Command lodestar-cluster verifies neural networks on many machines, through a Temporal server.
package main

import (
	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/app/cli"
)

func main() {
	root := &cobra.Command{
		Use:   "lodestar-cluster",
		Short: "Verify neural networks on many machines, through a Temporal server",
		Example: `  temporal server start-dev --db-filename temporal.db &
  lodestar-cluster worker --store /shared/lodestar &
  lodestar-cluster verify model.onnx property.vnnlib --store /shared/lodestar`,
	}
	var c connection
	c.register(root)
	root.AddCommand(newWorkerCommand(&c), newVerifyCommand(&c), newBatchCommand(&c))
	refuseLocalCommands(root)
	cli.Main(root, func() {})
}
