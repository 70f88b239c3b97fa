package cuda

import (
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
)

// A store holds the parameters of a program's open subproblems on the device. Moving them to the host and
// back would take longer than bounding them, and more memory than the search has.
type store struct {
	number uint64 // in its session, from 1

	mu     sync.Mutex
	chunks []lot
	vacant []address
}

const chunkBytes = 32 << 20

// take returns up to n places for lists of a length. It returns fewer once the session's room is spent.
func (s *store) take(q *queue, n, length int) []address {
	s.mu.Lock()
	defer s.mu.Unlock()
	size := ceil(4*length, 32) * 32
	for len(s.vacant) < n {
		chunk := q.session.pool.take(q, max(chunkBytes, size), true)
		if chunk.bytes == 0 {
			break
		}
		s.chunks = append(s.chunks, chunk)
		for at := 0; at+size <= chunk.bytes; at += size {
			s.vacant = append(s.vacant, chunk.at+address(at))
		}
	}
	left := max(len(s.vacant)-n, 0)
	places := slices.Clone(s.vacant[left:])
	s.vacant = s.vacant[:left]
	return places
}

// Keep implements [bound.Device].
func (s *Stream) Keep(lanes []int) []crown.Params {
	s.settle()
	slots, store := s.program.net.Free(), &s.program.store
	places := store.take(&s.queue, len(lanes), slots)
	s.turn(gather, s.rough.state, best*slots, slots, len(places),
		func(i int) (int, address) { return lanes[i], places[i] })
	kept := make([]crown.Params, len(places), len(lanes))
	for i, at := range places {
		kept[i] = crown.Params{Store: store.number, At: uint64(at)}
	}
	return append(kept, s.Best(lanes[len(places):])...)
}

// Release implements [bound.Device].
func (s *Stream) Release() {
	store, all := &s.program.store, s.batch.Params
	store.mu.Lock()
	defer store.mu.Unlock()
	for lane, p := range all {
		if p.Store == store.number && (lane == 0 || p.At != all[lane-1].At) {
			store.vacant = append(store.vacant, address(p.At))
		}
	}
}

// Best implements [bound.Bounder].
func (s *Stream) Best(lanes []int) (all []crown.Params) {
	if len(lanes) == 0 {
		return nil
	}
	s.settle()
	slots := s.program.net.Free()
	for list := range slices.Chunk(s.columns(s.rough.state, best*slots, slots, lanes), slots) {
		all = append(all, crown.Params{Values: slices.Clone(list)})
	}
	return all
}

// setParams gives a workspace the parameters of a batch. Neighbours that share a list on the host, as
// siblings do, send one copy.
func (s *Stream) setParams(w *workspace, b *crown.Batch) {
	var sent [][]float32
	numbers := make([]int, len(b.Params)) // in sent
	for lane, p := range b.Params {
		if p.Values != nil && (len(sent) == 0 || &p.Values[0] != &sent[len(sent)-1][0]) {
			sent = append(sent, p.Values)
		}
		numbers[lane] = len(sent) - 1
	}
	slots := b.Region.Free()
	flat := newParcel[float32](&s.queue, len(sent)*slots)
	for i, list := range sent {
		copy(flat.items[i*slots:], list)
	}
	s.copy(flat.twin, flat.pinned, flat.bytes)
	s.turn(spread, w.state, params*slots, slots, len(b.Params), func(lane int) (int, address) {
		switch p := &b.Params[lane]; {
		case p.Values != nil:
			return lane, nth(flat.twin, numbers[lane], slots)
		case p.Store == s.program.store.number:
			return lane, address(p.At)
		}
		return lane, s.program.starting
	})
}
