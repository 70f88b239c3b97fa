// Package memory is the one budget of the process, on which its large allocations draw.
//
// Work that can do with less asks for a [Share] before it plans. An array that grows with a network or a data set
// comes from [Make], which refuses what would not fit. All that is left is covered by [Watch]. Only a program sets
// a limit, with [Hold]. Until then nothing is refused, so a library's caller sees none of this.
package memory

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// A Ceiling is the most memory that the process may have.
type Ceiling struct {
	Bytes  int64
	Source string // that sets it, such as "--memory"
}

// A Shortage is the error of work that does not fit under a ceiling.
type Shortage struct{ Ceiling }

// Error implements the error interface.
func (s Shortage) Error() string {
	return fmt.Sprintf("the work does not fit in the %d MiB that %s allows; allow more, or use fewer --threads",
		s.Bytes>>20, s.Source)
}

const (
	// small is the size below which an allocation is left to the watch.
	small = 1 << 20
	// programSize is about what the program's code takes, which the runtime does not count.
	programSize = 12 << 20
	// Of a limit, these parts are kept: for small allocations, and for the work that cannot do with less.
	marginParts  = 16
	reserveParts = 8
)

// A budget is a limit on the memory that the Go runtime holds.
type budget struct {
	ceiling Ceiling
	limit   atomic.Int64 // starts at the aim, and rises to the ceiling if it must
	pending atomic.Int64 // has been granted, and is being allocated
	turn    sync.RWMutex // is held alone to collect garbage, and shared to allocate
	due     time.Time    // see collectSparingly
}

// current returns the process's budget. It is nil until [Hold].
var current atomic.Pointer[func() *budget]

// Hold keeps the process within aim bytes where it can, and under a ceiling always. It finds that in the background.
// If work goes on past it although told to stop, Hold calls abort, which must end the process.
func Hold(aim int64, ceiling func() Ceiling, abort func(error)) {
	get := sync.OnceValue(func() *budget {
		b := &budget{ceiling: ceiling()}
		b.setLimit(aim)
		return b
	})
	current.Store(&get)
	go func() { get().watch(abort) }()
}

// budgetFor returns the budget that an allocation draws on, or nil.
func budgetFor(bytes int64) *budget {
	if bytes < small {
		return nil
	}
	if get := current.Load(); get != nil {
		return (*get)()
	}
	return nil
}

func (b *budget) setLimit(bytes int64) {
	b.limit.Store(min(bytes, b.ceiling.Bytes-min(programSize, b.ceiling.Bytes/4)))
	debug.SetMemoryLimit(b.usable())
}

func (b *budget) usable() int64 { return b.limit.Load() - b.limit.Load()/marginParts }

// held returns what the runtime has in use, garbage included. It gives back idle pages itself, as the limit nears.
func held() int64 {
	samples := [...]metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples[:])
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64() - samples[2].Value.Uint64())
}

// collectionsOfPools is how many collections it takes to empty a [sync.Pool].
const collectionsOfPools = 2

// makeRoom reports whether so many more bytes fit, if need be without the garbage or beyond the aim. It is called
// in a turn alone.
func (b *budget) makeRoom(bytes int64) bool {
	for range collectionsOfPools {
		if held()+bytes > b.usable() {
			runtime.GC()
		}
	}
	need := held() + bytes
	if need > b.usable() && need < b.ceiling.Bytes {
		b.setLimit(need + need/2)
	}
	return need <= b.usable() && addressable(bytes)
}

// draw calls allocate if so many bytes fit, and otherwise panics with a [Shortage].
func (b *budget) draw(bytes int64, allocate func()) {
	if b.drawShared(bytes, allocate) {
		return
	}
	b.turn.Lock()
	defer b.turn.Unlock()
	if !b.makeRoom(bytes) {
		panic(Shortage{b.ceiling})
	}
	allocate()
}

// drawShared is the usual case of draw, in which threads do not wait for each other.
func (b *budget) drawShared(bytes int64, allocate func()) bool {
	b.turn.RLock()
	defer b.turn.RUnlock()
	pending := b.pending.Add(bytes)
	defer b.pending.Add(-bytes)
	if held()+pending > b.usable() || !addressable(pending) {
		return false
	}
	allocate()
	return true
}

// Make is make([]T, n). If that does not fit, it panics with a [Shortage], which [Catch] turns into an error.
func Make[T any](n int) (s []T) {
	var entry T
	bytes := int64(n) * int64(unsafe.Sizeof(entry))
	b := budgetFor(bytes)
	if b == nil {
		s = make([]T, n)
	} else {
		b.draw(bytes, func() { s = make([]T, n) })
	}
	askHugePages(s)
	return s
}

// Clone is slices.Clone by [Make].
func Clone[T any](s []T) []T {
	if s == nil {
		return nil
	}
	return append(Make[T](len(s))[:0], s...)
}

// Filled returns n copies of x, by [Make].
func Filled[T any](n int, x T) []T {
	s := Make[T](n)
	for i := range s {
		s[i] = x
	}
	return s
}

// Grow is slices.Grow by [Make].
func Grow[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return regrow(s, n)
}

func regrow[T any](s []T, n int) []T {
	var entry T
	if size := len(s) + n; uintptr(size)*unsafe.Sizeof(entry) >= small {
		return append(Make[T](max(size, cap(s)+cap(s)/4))[:0], s...)
	}
	return slices.Grow(s, n)
}

// Append is append by [Make].
func Append[T any](s []T, more ...T) []T { return append(Grow(s, len(more)), more...) }

// Need panics as [Make] does unless so many bytes fit. It comes before work that takes them in many pieces.
func Need(bytes int64) {
	if b := budgetFor(bytes); b != nil {
		b.draw(bytes, func() {})
	}
}

// Share returns as many of some bytes as can be spared now, for work that can do with less.
func Share(bytes int64) int64 {
	b := budgetFor(bytes)
	if b == nil {
		return bytes
	}
	spare := func() int64 { return b.usable() - b.limit.Load()/reserveParts - held() }
	if bytes > spare() {
		b.collectSparingly()
	}
	return min(bytes, max(spare(), 0))
}

// workPerCollection is how much longer than a collection the work goes on before a plan may ask for another.
const workPerCollection = 8

func (b *budget) collectSparingly() {
	b.turn.Lock()
	defer b.turn.Unlock()
	if start := time.Now(); start.After(b.due) {
		runtime.GC()
		b.due = time.Now().Add(min(workPerCollection*time.Since(start), time.Second))
	}
}

// Spares reports whether [Share] would give all of some bytes.
func Spares(bytes int64) bool { return Share(bytes) == bytes }

// Attempt does some work that can be left out, and reports false if it was cut short for lack of memory.
func Attempt(work func()) (done bool) {
	defer Catch(func(error) { done = false })
	work()
	return true
}

// Most returns the limit that work should plan for, at most.
func Most() int64 {
	if b := budgetFor(small); b != nil {
		return b.limit.Load()
	}
	return math.MaxInt64
}

// Catch must be deferred. It stops the panic of a [Shortage], and hands that to report.
func Catch(report func(error)) {
	switch r := recover().(type) {
	case nil:
	case Shortage:
		report(r)
	default:
		panic(r)
	}
}
