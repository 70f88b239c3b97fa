package kernel

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// hugePage is the size of one on most processors.
const hugePage = 2 << 20

// preferHugePages asks the system to back a large new array with huge pages. Faulting it in by small ones costs
// more than a pass over it, and a pass that gathers rows misses the TLB on each. It is only advice.
func preferHugePages[T Float](s []T) {
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), len(s)*int(unsafe.Sizeof(s[0])))
	if len(bytes) < 2*hugePage {
		return
	}
	whole := bytes[-uintptr(unsafe.Pointer(&bytes[0]))%hugePage:]
	_ = unix.Madvise(whole[:len(whole)/hugePage*hugePage], unix.MADV_HUGEPAGE)
}
