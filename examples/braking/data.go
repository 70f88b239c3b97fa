//go:build ignore

// This program prints the training set of the braking example: random situations, each with the
// action that a rule from kinematics picks.
package main

import (
	"fmt"
	"math/rand/v2"
)

func main() {
	rng := rand.New(rand.NewPCG(1, 1))
	fmt.Println("gap,speed,lead,grip,delay,action")
	for range 8000 {
		gap := 120 * rng.Float64()
		speed := 35 * rng.Float64()
		lead := 35 * rng.Float64()
		grip, delay := 0.3+0.7*rng.Float64(), 0.2+0.8*rng.Float64()
		// The room that is left if both cars brake as hard as the road allows.
		room := gap - speed*delay - max(speed*speed-lead*lead, 0)/(2*9.81*grip)
		action := "cruise"
		if room < 10 {
			action = "brake"
		} else if room < 30 {
			action = "coast"
		}
		fmt.Printf("%.2f,%.2f,%.2f,%.3f,%.3f,%s\n", gap, speed, lead, grip, delay, action)
	}
}
