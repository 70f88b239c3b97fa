package memory

import (
	"fmt"
	"math"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// arena is the piece in which the runtime takes address space.
const arena = 64 << 20

// addressLimits returns those of ulimit -v and ulimit -d.
var addressLimits = sync.OnceValue(func() (limits [2]int64) {
	for i, resource := range []int{unix.RLIMIT_AS, unix.RLIMIT_DATA} {
		limit := unix.Rlimit{Cur: math.MaxInt64}
		_ = unix.Getrlimit(resource, &limit) // a limit that cannot be read is taken for none
		limits[i] = int64(min(limit.Cur, math.MaxInt64))
	}
	return limits
})

// AddressRoom returns how much more address space the process may take.
func AddressRoom() int64 {
	limits := addressLimits()
	if min(limits[0], limits[1]) == math.MaxInt64 {
		return math.MaxInt64
	}
	var all, data, other int64
	text, _ := os.ReadFile("/proc/self/statm") // without it, nothing counts as taken
	_, _ = fmt.Sscan(string(text), &all, &other, &other, &other, &other, &data)
	page := int64(os.Getpagesize())
	return min(limits[0]-all*page, limits[1]-data*page)
}

// addressable reports whether an array finds a place even if no hole in the heap is large enough.
func addressable(bytes int64) bool { return bytes < arena/4 || bytes+2*arena <= AddressRoom() }
