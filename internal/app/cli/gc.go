package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// quietHeap is the heap that a run may reach before any collection. Most runs end first.
const quietHeap = 64 << 20

// collectLate paces the garbage collector for short runs, unless the user has set GOGC.
func collectLate() {
	if os.Getenv("GOGC") == "" {
		pace(0)
	}
}

// pace lets the heap grow by quietHeap or double, whichever is more, and runs again after the next
// collection. The runtime never collects below 4 MiB times the percentage.
func pace(live uint64) {
	percent := max(100, 100*quietHeap/max(live, 4<<20))
	debug.SetGCPercent(int(percent))
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		var stats runtime.MemStats // runtime/metrics has the live heap itself, but slows start-up
		runtime.ReadMemStats(&stats)
		pace(stats.NextGC * 100 / (100 + percent))
	}, struct{}{})
}
