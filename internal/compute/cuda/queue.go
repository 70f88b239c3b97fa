package cuda

import (
	"unsafe"
)

// A queue runs copies and kernels in order, while its thread goes on. Once the session has failed it
// does nothing, and leaves zeros where results should be.
type queue struct {
	session *Session
	handle  uintptr
	owned   []*buffer

	// Parcels are cut from a block of pinned memory, which has a twin on the device.
	block   block
	used    int
	spent   bool    // no parcel is in flight
	outworn []block // too small, but perhaps in flight

	args    [32]uint64 // of a launch
	argList [1]unsafe.Pointer
}

type block struct {
	pinned []byte
	twin   address
}

// do calls the driver.
//
//go:uintptrescapes
func (q *queue) do(f function, args ...uintptr) {
	if !q.session.failed() {
		q.always(f, args...)
	}
}

// always is do for calls that must be made after a failure too, to wait for memory or to free it.
//
//go:uintptrescapes
func (q *queue) always(f function, args ...uintptr) {
	if err := q.session.card.call(f, args...); err != nil {
		q.session.fail(err)
	}
}

func (q *queue) open() {
	const nonBlocking = 1
	if q.handle == 0 {
		q.do(cuStreamCreate, uintptr(unsafe.Pointer(&q.handle)), nonBlocking)
	}
}

func (q *queue) close() {
	q.always(cuStreamSynchronize, q.handle)
	for _, b := range q.owned {
		q.free(b.at)
	}
	q.outworn = append(q.outworn, q.block)
	q.freeBlocks()
	q.always(cuStreamDestroy, q.handle)
	*q = queue{session: q.session}
}

// wait returns when all is done. Parcels can then be read, until the next is made.
func (q *queue) wait() {
	q.do(cuStreamSynchronize, q.handle)
	q.spent = true
}

func (q *queue) allocate(bytes int) (at address) {
	q.do(cuMemAlloc, uintptr(unsafe.Pointer(&at)), uintptr(max(bytes, 1)))
	return at
}

func (q *queue) free(at address) {
	if at != 0 {
		q.always(cuMemFree, uintptr(at))
	}
}

// A buffer is device memory that grows as needed.
type buffer struct {
	at    address
	bytes int
}

// reserve makes room in b, which loses its contents if it grows. It grows in large steps, since that
// stalls every stream.
func (q *queue) reserve(b *buffer, bytes int) address {
	if bytes > b.bytes {
		if b.bytes == 0 {
			q.owned = append(q.owned, b)
		}
		q.do(cuStreamSynchronize, q.handle)
		q.free(b.at)
		b.bytes = max(bytes, min(16*bytes, 64<<20, q.session.memory/16), min(2*b.bytes, q.session.memory/2))
		b.at = q.allocate(b.bytes)
	}
	return b.at
}

// array reserves some rows of whole groups of lanes, in numbers of the given size.
func (q *queue) array(b *buffer, rows, lanes, size int) array {
	return array{q.reserve(b, rows*ceil(lanes, group)*group*size), int64(rows)}
}

func (q *queue) copy(to, from address, bytes int) {
	if bytes > 0 {
		q.do(cuMemcpyAsync, uintptr(to), uintptr(from), uintptr(bytes), q.handle)
	}
}

func (q *queue) zero(at address, bytes int) {
	q.do(cuMemsetD32Async, uintptr(at), 0, uintptr(bytes/4), q.handle)
}

// A parcel is a list on its way to the device or back.
type parcel[E any] struct {
	items        []E
	pinned, twin address
	bytes        int
}

// newParcel returns a parcel whose items are undefined.
func newParcel[E any](q *queue, n int) parcel[E] {
	if q.spent {
		q.spent, q.used = false, 0
		q.freeBlocks()
	}
	bytes := n * int(unsafe.Sizeof(*new(E)))
	room := (bytes/256 + 1) * 256
	if q.used+room > len(q.block.pinned) {
		q.grow(max(2*room, 2*len(q.block.pinned), 4<<20))
	}
	if q.session.failed() {
		return parcel[E]{items: make([]E, n)}
	}
	start := unsafe.Pointer(&q.block.pinned[q.used])
	p := parcel[E]{unsafe.Slice((*E)(start), n), address(uintptr(start)), q.block.twin + address(q.used), bytes}
	q.used += room
	return p
}

func (q *queue) grow(bytes int) {
	var start *byte
	q.outworn = append(q.outworn, q.block)
	q.block, q.used = block{twin: q.allocate(bytes)}, 0
	q.do(cuMemHostAlloc, uintptr(unsafe.Pointer(&start)), uintptr(bytes), 0)
	if start != nil {
		q.block.pinned = unsafe.Slice(start, bytes)
	}
}

func (q *queue) freeBlocks() {
	for _, b := range q.outworn {
		q.free(b.twin)
		if b.pinned != nil {
			q.always(cuMemFreeHost, uintptr(unsafe.Pointer(&b.pinned[0])))
		}
	}
	q.outworn = nil
}

// direct is the most bytes that a kernel reads or writes in pinned memory itself, which saves a copy.
const direct = 32 << 10

// at returns where kernels find the parcel.
func (p parcel[E]) at() address {
	if p.bytes <= direct {
		return p.pinned
	}
	return p.twin
}

// send queues what makes the items appear at the address that it returns.
func (p parcel[E]) send(q *queue) address {
	if p.bytes > direct {
		q.copy(p.twin, p.pinned, p.bytes)
	}
	return p.at()
}

// receive waits, and returns what kernels have written to the parcel.
func (p parcel[E]) receive(q *queue) []E {
	if p.bytes > direct {
		q.copy(p.pinned, p.twin, p.bytes)
	}
	return p.arrived(q)
}

func (p parcel[E]) arrived(q *queue) []E {
	q.wait()
	if q.session.failed() {
		return make([]E, len(p.items))
	}
	return p.items
}

// pack returns a parcel with a copy of a list.
func pack[E any](q *queue, list []E) parcel[E] {
	p := newParcel[E](q, len(list))
	copy(p.items, list)
	return p
}

// upload queues a copy of a list to the device.
func upload[E any](q *queue, to address, list []E) {
	p := pack(q, list)
	q.copy(to, p.pinned, p.bytes)
}

// download waits, and returns n items from the device as it would a parcel's.
func download[E any](q *queue, from address, n int) []E {
	p := newParcel[E](q, n)
	q.copy(p.pinned, from, p.bytes)
	return p.arrived(q)
}

// launch queues a kernel on a grid of blocks.
func launch[Args any](q *queue, k kernel, args Args, gridX, gridY, blockX, blockY int) {
	if gridX > 0 && gridY > 0 {
		q.argList[0] = unsafe.Pointer(&q.args)
		*(*Args)(q.argList[0]) = args
		q.do(cuLaunchKernel, q.session.card.kernels[k],
			uintptr(gridX), uintptr(gridY), 1, uintptr(blockX), uintptr(blockY), 1, 0,
			q.handle, uintptr(unsafe.Pointer(&q.argList)), 0)
	}
}

// ceil returns n/unit, rounded up.
func ceil(n, unit int) int { return (n + unit - 1) / unit }
