package forward

import "testing"

// A small net whose inputs are all pinned expects no symbols, but its errors may still need some.
func TestTilesGrow(t *testing.T) {
	const lanes = 20
	tiled := newTiled([]int32{1, 0}, 2, 1, 1)
	for lane := range lanes {
		*tiled.cell(1, lane) = float64(lane)
	}
	for lane := range lanes {
		if got, other := *tiled.cell(1, lane), *tiled.cell(0, lane); got != float64(lane) || other != 0 {
			t.Errorf("lane %d holds %v, and %v in the other row", lane, got, other)
		}
	}
}

func TestBridgingFillsOnlyShortGaps(t *testing.T) {
	for s, want := range map[support]support{
		0: 0, 0b1100: 0b1100, 0b101100: 0b111100, 0b101 << 61: 0b111 << 61, 1<<63 | 1: 1<<63 | 1,
	} {
		if got := s.bridged(); got != want {
			t.Errorf("%b is bridged as %b, not %b", s, got, want)
		}
	}
}
