package proof

import "errors"

// A short file can unpack to any number of steps, so all that outlasts a step is counted against these limits.
const (
	// maxBounds limits the neurons of all open sheets together, which then take at most 8 GiB.
	maxBounds = 1 << 29
	// maxHeld limits the bytes of all facts and forms.
	maxHeld = 1 << 31
	// maxBuilt limits the bytes of all open scopes, with the nets and allowances that they have of their own.
	maxBuilt = 1 << 34
	// maxCells limits the cells of all zonotopes and affine forms together to 16 GiB.
	maxCells = 1 << 28
)

// About what things take.
const (
	outlineBounds = 4   // an outline, in bounds
	recordBytes   = 256 // a scope, a sheet or a layer, without its lists
	entryBytes    = 16  // an entry of a list, or the allowance of a neuron
	productBytes  = 416 // the balance of one product
)

var (
	errBounds = errors.New("it keeps more parts of the region open than fit in 8 GiB; " + lessMemory)
	errHeld   = errors.New("the certificate keeps more facts than fit in 2 GiB; " + lessMemory)
	errBuilt  = errors.New("the certificate keeps more scopes than fit in 16 GiB; " + lessMemory)
	errCells  = errors.New("its zonotopes take more than 16 GiB; " + lessMemory)
)

const lessMemory = "write it again with less memory for the search"

// footprint is about the bytes of a fact or a form with so many entries.
func footprint(entries int) int { return 128 + entryBytes*entries }

func (f fact) footprint() int { return footprint(cap(f.phases) + cap(f.form)) }

// hold accounts for facts and forms that last until s closes.
func (c *checker) hold(s *scope, bytes int) { s.held, c.held = s.held+bytes, c.held+bytes }

// build accounts for any other memory that does.
func (c *checker) build(s *scope, bytes int) { s.built, c.built = s.built+bytes, c.built+bytes }

// checkRoom fails if the steps so far have gone past a limit.
func (c *checker) checkRoom() error {
	switch {
	case c.held > maxHeld:
		return errHeld
	case c.built > maxBuilt:
		return errBuilt
	case c.cells.Load() > maxCells:
		return errCells
	}
	return nil
}
