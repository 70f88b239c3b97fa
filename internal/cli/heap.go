package cli

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/lodestar-verifier/lodestar/internal/fileio"
)

// heapPerByte is about how much a short run allocates for each byte of its files.
const heapPerByte = 24

// warmHeap backs the start of the heap with huge pages, in proportion to the files among args. Page faults
// otherwise take a third of a short run. The runtime has no such setting, so this advises the kernel on a
// block that it never touches, and frees the block for later allocations to reuse.
func warmHeap(args []string) {
	if runtime.GOOS != "linux" || os.Getenv("GOGC") != "" {
		return
	}
	var size int64
	for _, path := range args {
		if info, err := os.Stat(path); err == nil {
			size += heapPerByte * min(info.Size(), quietHeap)
		}
	}
	if size < 4<<20 { // a collection would cost more than the faults
		return
	}
	go func() {
		fileio.AdviseHugePages(make([]byte, min(size, quietHeap*7/8, debug.SetMemoryLimit(-1)/8)))
		runtime.GC()
	}()
}
