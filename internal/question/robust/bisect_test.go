package robust

import "testing"

func TestBisectionClosesInOnAnUndecidedStretch(t *testing.T) {
	for first := int64(0); first <= 101; first++ { // the first step that is not safe
		for width := range int64(4) {
			s := bisection{safe: -1, unsafe: 101}
			for step, ok := s.next(); ok; step, ok = s.next() {
				switch {
				case step < first:
					s.safe = step
				case step < first+width:
					s.undecided = append(s.undecided, step)
				default:
					s.unsafe = step
				}
			}
			if s.safe != first-1 || s.unsafe != min(first+width, 101) {
				t.Fatalf("%d undecided steps from %d gave %+v", width, first, s)
			}
		}
	}
}
