// Package cuda runs the passes of bounding and of the attack on an NVIDIA GPU. It holds no search: a
// [Stream] is a [bound.Device], with an [attack.Walker], for one thread of the usual one.
//
// The driver is loaded at run time, and only by builds with the tag cuda. After any error from it, a
// session refuses all work and its proofs are NaN, so its callers go on with the CPU.
//
// Several threads each keep a stream of batches going, so that the GPU is busy while some of them choose splits. A
// layer is cut into tiles of neurons that read nearly the same ones, and a warp multiplies one tile into many
// subproblems. The float64 pass needs no error term of its own, since the CPU's holds for any order of summation.
//
// The kernels are in kernels.cu, which go generate compiles to the committed PTX. The tests skip without a GPU, and
// .ci/run gives them a stand-in for the driver that runs the kernels' source on the CPU. It cannot show a race
// between a GPU's threads, so run these on a real card after changing a kernel:
//
//	go test -tags cuda ./internal/compute/cuda
//	go test -tags cuda ./internal/acceptance ./internal/testkit/campaign -run Device
package cuda

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sync/semaphore"

	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A Session is one query's use of the GPU. It is safe for concurrent use.
type Session struct {
	from  time.Time // before which the CPU does all the work
	least int       // multiply-adds in a pass, below which it does too

	opening sync.Once
	ready   atomic.Bool // card and memory are set
	card    *card
	memory  int // bytes for each stream
	pool    pool
	failure atomic.Pointer[error]

	hostMemory int64               // bytes for the programs being built
	building   *semaphore.Weighted // of those

	mu       sync.Mutex
	streams  []*Stream
	programs map[programKey]*program
	built    uint64 // programs so far
}

// Streams is how many threads keep a GPU busy: while some prepare a batch, others wait for theirs.
const Streams = 8

func newSession(memory int64) *Session {
	return &Session{hostMemory: memory / 2, building: semaphore.NewWeighted(memory / 2),
		programs: map[programKey]*program{}}
}

// Open returns a session that takes all the work that it can, or the reason why there is no GPU. It
// leaves to the CPU a net that would take over half of memory, in bytes, to prepare.
func Open(memory int64) (*Session, error) {
	s := newSession(memory)
	s.opening.Do(s.open)
	if err := s.failure.Load(); err != nil {
		return nil, *err
	}
	return s, nil
}

// Starting the driver, and stopping it at exit, each take some tenths of a second, and a small net
// leaves a GPU waiting for the search.
const (
	patience    = time.Second
	smallestNet = 1 << 14
)

// Auto returns a session that leaves easy queries to the CPU. Once one has run for a while, it opens
// the GPU, if there is one, while the CPU carries on.
func Auto(memory int64) *Session {
	s := newSession(memory)
	s.from, s.least = time.Now().Add(patience), smallestNet
	return s
}

func (s *Session) open() {
	var free, total uintptr
	card, err := openCard()
	if err == nil {
		err = card.call(cuMemGetInfo, uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
	}
	if err != nil {
		s.fail(err)
		return
	}
	// A quarter is for batches, and half for the pool. The rest is for buffers as they grow, and for others.
	s.card, s.memory = card, int(free/4/Streams)
	s.pool.room, s.pool.vacant = int(free/2), map[int][]address{}
	s.ready.Store(true)
}

// takes reports whether the GPU is the place for r just now. It never waits.
func (s *Session) takes(r *layered.Region) bool {
	if s.failed() || time.Now().Before(s.from) || !r.PiecewiseLinear() || r.Free() == 0 || r.Inputs() == 0 {
		return false
	}
	if !s.ready.Load() && r.Entries() >= s.least {
		s.opening.Do(func() { go s.open() })
	}
	return s.ready.Load()
}

func (s *Session) fail(err error) { s.failure.CompareAndSwap(nil, &err) }
func (s *Session) failed() bool   { return s.failure.Load() != nil }

// Close frees the session's memory, once its streams are idle. It returns the name of the GPU if that
// did any work, and why it stopped working if it did. Having no GPU is no error here.
func (s *Session) Close() (used string, err error) {
	for _, stream := range s.streams {
		if stream.handle != 0 {
			used = s.card.name
			stream.close()
		}
	}
	if used != "" {
		for _, at := range s.pool.all {
			s.streams[0].free(at)
		}
	}
	if failure := s.failure.Load(); failure != nil && !errors.Is(*failure, ErrAbsent) {
		err = fmt.Errorf("the GPU failed, so the CPU took over: %w", *failure)
	}
	return used, err
}

// Stream returns a new stream for the thread of a given number. Those from [Streams] up only rest.
func (s *Session) Stream(thread int) *Stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	stream := &Stream{queue: queue{session: s}, rests: thread >= Streams}
	s.streams = append(s.streams, stream)
	return stream
}
