package cuda

import (
	"context"
	"runtime"
	"unsafe"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	simd "github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A program is a region on the device. Streams that work on one region share it. It keeps the bounds
// that the region had when it was built, which stay true: a region's bounds only ever narrow.
type program struct {
	region *layered.Region
	net    *layered.Net
	users  int // guarded by the session
	built  memory.Once[bool]

	memory                   lot
	forward, backward, exact direction
	slots, starting          address
	store                    store
}

// A direction is a tiling on the device, in one precision.
type direction struct {
	tiles, index, weights, neurons address
	first                          []int
	size                           int // of a number
}

// use returns the program of r, in place of one that the queue had, which may be nil.
func (q *queue) use(old *program, r *layered.Region) *program {
	if old != nil && old.region == r && old.net == r.Net {
		return old
	}
	q.open()
	q.wait()
	unused, p := q.session.swap(old, r)
	if unused {
		q.session.pool.give(append(old.store.chunks, old.memory)...)
	}
	p.built.Get(func() bool {
		p.build(q)
		return true
	})
	return p
}

// swap counts one user less of old and one more of r's program, and reports whether old has none left.
func (s *Session) swap(old *program, r *layered.Region) (unused bool, p *program) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old != nil {
		old.users--
		if old.users == 0 {
			unused = true
			delete(s.programs, programKey{old.region, old.net})
		}
	}
	key := programKey{r, r.Net}
	if s.programs[key] == nil {
		s.built++
		s.programs[key] = &program{region: r, net: r.Net, store: store{number: s.built}}
	}
	s.programs[key].users++
	return unused, s.programs[key]
}

type programKey struct {
	region *layered.Region
	net    *layered.Net
}

// A program has a weight for each multiply-add, even where a convolution shares them. These are the
// bytes for each, on the device and on the host while it is built.
const (
	deviceBytes = 24
	hostBytes   = 48
)

func (p *program) build(q *queue) {
	r, s := p.region, q.session
	bytes := min(hostBytes*int64(r.Entries()), s.hostMemory)
	_ = s.building.Acquire(context.Background(), bytes) // it fails only with its context
	defer s.building.Release(bytes)

	var both [2]*tiling
	parallel.For(2, 2, func(_, i int) { both[i] = newTiling(r.Net, i == 1) })
	forward, backward := both[0], both[1]

	var image image
	narrow := func(list []float64) address { return put(&image, simd.Convert[float32](nil, list)) }
	neurons := neuronRecords(r)
	p.exact = direction{put(&image, backward.tiles), put(&image, backward.index), put(&image, backward.weights),
		put(&image, neurons), backward.first, 8}
	p.backward = direction{p.exact.tiles, p.exact.index, narrow(backward.weights), narrow(neurons), backward.first, 4}
	p.forward = direction{put(&image, forward.tiles), put(&image, forward.index), narrow(forward.weights),
		p.backward.neurons, forward.first, 4}
	p.slots, p.starting = put(&image, slotRecords(r)), put(&image, crown.StartingParams(r))

	p.memory = image.upload(q)
	base := p.memory.at
	for _, d := range []*direction{&p.forward, &p.backward, &p.exact} {
		d.tiles += base
		d.index += base
		d.weights += base
		d.neurons += base
	}
	p.slots, p.starting = p.slots+base, p.starting+base
}

// neuronRecords returns the bias, the slack and the two bounds of each neuron, as the kernels want them.
func neuronRecords(r *layered.Region) []float64 {
	records := make([]float64, 0, 4*r.Size())
	for j := range r.Size() {
		if j < r.Inputs() {
			centre, radius := roundoff.Ball(r.Lo[j], r.Hi[j])
			records = append(records, centre, radius, r.Lo[j], r.Hi[j])
		} else {
			records = append(records, r.Bias[j], r.Slack[j], min(r.Lo[j], 0), max(r.Hi[j], 0))
		}
	}
	return records
}

func slotRecords(r *layered.Region) []slotRecord {
	records, cuts := make([]slotRecord, r.Free()), crown.CutSlots(r.Net)
	for slot, j := range r.Slots {
		records[slot] = slotRecord{lo: float32(min(r.Lo[j], 0)), hi: float32(max(r.Hi[j], 0)), cut: int32(cuts[slot])}
		if cuts[slot] > 0 {
			records[slot].cutScale = float32(r.Cuts[cuts[slot]-r.Free()+len(r.Cuts)].Scale)
		}
	}
	return records
}

// An image is lists that go to the device in one allocation.
type image struct {
	lists   [][]byte
	offsets []int
	bytes   int
}

// put adds a list to an image, and returns its offset.
func put[E any](m *image, list []E) address {
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(list))), len(list)*int(unsafe.Sizeof(*new(E))))
	m.lists, m.offsets = append(m.lists, bytes), append(m.offsets, m.bytes)
	m.bytes += ceil(len(bytes), 256) * 256
	return address(m.offsets[len(m.offsets)-1])
}

// upload returns once any stream can use the image.
func (m *image) upload(q *queue) lot {
	memory := q.session.pool.take(q, m.bytes, false)
	for i, list := range m.lists {
		if len(list) > 0 {
			q.do(cuMemcpyAsync, uintptr(memory.at)+uintptr(m.offsets[i]),
				uintptr(unsafe.Pointer(&list[0])), uintptr(len(list)), q.handle)
		}
	}
	q.wait()
	runtime.KeepAlive(m)
	return memory
}

// sweep queues a kernel on each layer in turn. The direction tells the order.
func (p *program) sweep(q *queue, k kernel, d *direction, args passArgs, lanes int, scales []float32) {
	args.index = d.index
	args.weights = d.weights
	args.neurons = d.neurons
	args.slots = int32(p.net.Free())
	for i := range p.net.Layers {
		if d != &p.forward {
			i = len(p.net.Layers) - 1 - i
		}
		l, tiles := &p.net.Layers[i], d.first[i+1]-d.first[i]
		args.tiles, args.count = d.tiles+address(d.first[i])*address(unsafe.Sizeof(tile{})), int32(tiles)
		args.start = int32(l.Start)
		args.free = int32(l.Free)
		args.slot = int32(l.Slot)
		if scales != nil {
			args.scale = scales[i]
		}
		launch(q, k, args, ceil(tiles, warps), ceil(lanes, group)*d.size/4, 32, warps)
	}
}
