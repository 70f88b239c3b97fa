package fileio

import (
	"os"
	"syscall"
)

// adviseHugePages spares a large buffer that is about to be filled most of its page faults.
func adviseHugePages(b []byte) {
	if len(b) >= 4<<20 {
		// Large allocations start on a page. It is only advice, so failure does not matter.
		_ = syscall.Madvise(b[:len(b)&^(os.Getpagesize()-1)], syscall.MADV_HUGEPAGE)
	}
}
