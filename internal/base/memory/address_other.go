//go:build !linux

package memory

import "math"

// AddressRoom returns how much more address space the process may take.
func AddressRoom() int64 { return math.MaxInt64 }

func addressable(int64) bool { return true }
