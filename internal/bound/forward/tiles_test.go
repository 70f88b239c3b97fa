package forward

import "testing"

// A small net whose inputs are all pinned expects no symbols, but its errors may still need some.
func TestTilesGrowFromNothing(t *testing.T) {
	f := newTiled(2, 0, 1)
	f.addSymbol(1, 3)
	if got := f.row(0, 1)[0]; got != 3 {
		t.Errorf("the new symbol has the weight %v", got)
	}
}
