//go:build !linux

package fileio

// AdviseHugePages does nothing on this system.
func AdviseHugePages([]byte) {}
