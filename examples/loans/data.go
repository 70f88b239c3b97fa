//go:build ignore

// This program prints loans.csv: made-up applicants, each with the decision that a made-up rule gives.
package main

import (
	"fmt"
	"math/rand/v2"
)

func main() {
	rng := rand.New(rand.NewPCG(1, 1))
	homes := []string{"own", "rent", "family"}
	bonus := map[string]float64{"own": 0.4, "rent": 0, "family": -0.1}
	fmt.Println("income,debt,age,defaults,housing,decision")
	for range 800 {
		income := 15 + 105*rng.Float64() // in thousands
		debt := 0.9 * rng.Float64() * rng.Float64()
		age, defaults := 18+rng.IntN(55), rng.IntN(3)*rng.IntN(3)
		housing := homes[rng.IntN(len(homes))]
		score := (income-45)/25 - 4*debt + 0.02*float64(min(age, 45)-18) - 0.7*float64(defaults) + bonus[housing]
		decision := "deny"
		if score > 0 {
			decision = "approve"
		}
		fmt.Printf("%.1f,%.2f,%d,%d,%s,%s\n", income, debt, age, defaults, housing, decision)
	}
}
