package cuda

import (
	"math/bits"
	"sync"
)

// A pool keeps the device memory that programs and stores have finished with, for the next ones. Giving
// it back to the driver would stall every stream.
type pool struct {
	mu     sync.Mutex
	room   int // bytes that may still be allocated
	all    []address
	vacant map[int][]address // by size
}

// A lot is memory from a pool. Its size is a power of two.
type lot struct {
	at    address
	bytes int
}

// take returns a lot of at least some bytes. If it is optional and there is no room, its size is 0.
func (p *pool) take(q *queue, bytes int, optional bool) lot {
	l := lot{bytes: max(1<<bits.Len(uint(bytes-1)), 1<<20)}
	p.mu.Lock()
	defer p.mu.Unlock()
	if list := p.vacant[l.bytes]; len(list) > 0 {
		l.at, p.vacant[l.bytes] = list[len(list)-1], list[:len(list)-1]
		return l
	}
	if optional && l.bytes > p.room {
		return lot{}
	}
	l.at, p.room = q.allocate(l.bytes), p.room-l.bytes
	p.all = append(p.all, l.at)
	return l
}

// give returns lots that no stream is using.
func (p *pool) give(lots ...lot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range lots {
		p.vacant[l.bytes] = append(p.vacant[l.bytes], l.at)
	}
}
