//go:build !purego

package kernel

// simdVariants needs no test of the processor: every arm64 has NEON.
func simdVariants() []Variant { return []Variant{{"neon", setNEONF32(), setNEONF64()}} }
