package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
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
	debug.SetGCPercent(int(max(100, 100*quietHeap/max(live, 4<<20))))
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		pace(sample[0].Value.Uint64())
	}, struct{}{})
}
