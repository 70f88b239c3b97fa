//go:build ignore

// This program writes bare.onnx: one time step of an inverted pendulum under a small neural controller.
package main

import (
	"log"

	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/network"
)

const (
	step    = 0.05 // in seconds
	gravity = 9.81 // over the length, in 1/s²
)

func main() {
	b := network.NewBuilder(network.Float32)
	dense := func(x network.Value, outputs int, weights ...float64) network.Value {
		for i, w := range weights {
			weights[i] = network.Float32.Round(w)
		}
		shape := network.Shape{outputs, len(weights) / outputs}
		return b.Add(network.Dense{Weight: network.NewTensor(network.Float32, shape, weights)}, x)
	}
	state := b.Input("state", network.Shape{1, 2}) // the angle and its rate
	hidden := b.Add(network.Tanh, dense(state, 4, 1.5, 0.3, 1, 0.5, 2, 0.2, 0.6, 0.8))
	torque := dense(hidden, 1, -4, -3, -2.5, -2.5)
	pull := dense(b.Add(network.Sin, dense(state, 1, 1, 0)), 1, gravity)

	// The outputs are the next angle, the next rate and the torque.
	coasting := dense(state, 3, 1, step, 0, 1, 0, 0)
	forced := b.Add(network.Add, dense(pull, 3, step*step, step, 0), dense(torque, 3, step*step, step, 1))
	net, err := b.Network(b.Add(network.Add, coasting, forced))
	if err == nil {
		err = onnx.WriteFile("bare.onnx", net)
	}
	if err != nil {
		log.Fatal(err)
	}
}
