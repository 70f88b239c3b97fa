//go:build !amd64 || purego

package kernel

func simdVariants() []Variant { return nil }
