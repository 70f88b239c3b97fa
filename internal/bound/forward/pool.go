package forward

import (
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
)

// A cellPool hands out the cells of patches, within a limit. It cuts them from slabs, and uses a slab again once
// all of its patches are done with. It is safe for concurrent use.
type cellPool struct {
	mu          sync.Mutex
	limit, held int64 // cells; those that are held include the spare slabs
	open        *slab // from which cells are being cut
	spare       []*slab
}

type slab struct {
	cells []float64 // its length is the part that has been cut
	users int
}

// A slab has room for a few patches of a wide layer, and is a small part of the limit.
const (
	slabCells  = 1 << 20
	leastSlabs = 16
)

// get returns n cells with any contents, and their slab. Past the limit it returns nil, unless it is forced.
func (p *cellPool) get(n int, force bool) ([]float64, *slab) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.open.fits(n) {
		next := p.find(n, force)
		if next == nil {
			return nil, nil
		}
		full := p.open
		p.open = next
		next.users++ // the pool counts as one while it cuts from a slab
		p.leave(full)
	}
	s, start := p.open, len(p.open.cells)
	s.cells = s.cells[:start+n]
	s.users++
	return s.cells[start:][:n:n], s
}

func (s *slab) fits(n int) bool { return s != nil && len(s.cells)+n <= cap(s.cells) }

// find returns an empty slab with room for n cells, or nil. The last one to be given back is likeliest to be cached.
func (p *cellPool) find(n int, force bool) *slab {
	for len(p.spare) > 0 {
		s := p.spare[len(p.spare)-1]
		p.spare = p.spare[:len(p.spare)-1]
		if s.fits(n) {
			return s
		}
		p.held -= int64(cap(s.cells))
	}
	size := max(2*n, int(min(slabCells, p.limit/leastSlabs)))
	if !force && (p.held+int64(size) > p.limit || !memory.Spares(8*int64(size))) {
		return nil
	}
	p.held += int64(size)
	return &slab{cells: kernel.Resize[float64](nil, size)[:0:size]}
}

// put gives back the cells of one get. The slab may be nil.
func (p *cellPool) put(s *slab) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.leave(s)
}

func (p *cellPool) leave(s *slab) {
	if s == nil {
		return
	}
	s.users--
	if s.users == 0 {
		s.cells = s.cells[:0]
		p.spare = append(p.spare, s)
	}
}
