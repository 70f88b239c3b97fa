package campaign

import (
	"flag"
	"iter"
	"testing"
)

// usualInstances is the size of the campaign in an ordinary run of the tests.
const usualInstances = 2000

var (
	first     = flag.Int("first", 0, "the seed of the first instance")
	instances = flag.Int("instances", usualInstances, "the size of the main family; the others grow with it")
)

// seeds yields the seeds of a family's instances until t fails. An ordinary run has so many of them.
func seeds(t *testing.T, usual int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range max(*instances*usual/usualInstances, 1) {
			more := yield(*first + i)
			if t.Failed() {
				t.Logf("to repeat it: -first %d -instances 1", *first+i)
			}
			if !more || t.Failed() {
				return
			}
		}
	}
}

// full reports whether a family has run enough instances to be held to its controls.
func full(t *testing.T) bool { return *instances >= usualInstances && !t.Failed() }
