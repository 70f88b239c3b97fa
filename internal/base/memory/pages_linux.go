package memory

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// askHugePages asks the system to back a large new slice with huge pages. On a large net, a third of the time would
// otherwise go to the first touch of each small one.
func askHugePages[T any](s []T) {
	size := uintptr(len(s)) * unsafe.Sizeof(s[0])
	if size < 2*hugePage {
		return
	}
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), size)
	skip := -uintptr(unsafe.Pointer(&s[0])) % hugePage
	_ = unix.Madvise(bytes[skip:][:(size-skip)&^(hugePage-1)], unix.MADV_HUGEPAGE) // it is only advice
}
