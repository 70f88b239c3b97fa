//go:build !linux

package memory

// askHugePages does nothing on this system.
func askHugePages[T any]([]T) {}
