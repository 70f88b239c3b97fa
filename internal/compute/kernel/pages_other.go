//go:build !linux

package kernel

// AskHugePages does nothing on this system.
func AskHugePages[T any]([]T) {}
