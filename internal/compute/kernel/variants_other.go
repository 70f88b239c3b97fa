//go:build !(amd64 || arm64) || purego

package kernel

func simdVariants() []Variant { return nil }
