package solve

import "math"

// A forecast estimates the work that a tree has left, from the share of the problem that it closed lately. The share
// takes each split to halve a node, as in Knuth's estimate of the size of a tree. Easy parts close first, so only
// the latter half of the work counts.
type forecast struct {
	tree    *tree
	samples []sample // of that tree, oldest first
	last    float64  // the estimate, or 0 for none; that of an earlier tree stands until this one has its own
}

// A sample is the state after a turn.
type sample struct{ work, closed float64 }

// observe takes the state of a strategy that has done so much work, and now grows t.
func (f *forecast) observe(t *tree, work float64) {
	if t != f.tree {
		f.tree, f.samples = t, f.samples[:0]
	}
	now := sample{work, t.Stats().Closed}
	f.samples = append(f.samples, now)
	if len(f.samples) == 1 || float64(t.counted) < matureTree*t.technique.grain() {
		return
	}
	start, spent := f.samples[0].work, work-f.samples[0].work
	then := f.samples[0]
	for _, earlier := range f.samples {
		if earlier.work <= start+spent/2 {
			then = earlier
		}
	}
	f.last = math.Inf(1)
	if gain := now.closed - then.closed; gain > 0 {
		f.last = max((1-now.closed)/gain*(now.work-then.work), 1)
	}
}

func (f *forecast) ready() bool { return f.last > 0 }

// left returns the estimate, which is +Inf if there is none or nothing has closed lately.
func (f *forecast) left() float64 {
	if !f.ready() {
		return math.Inf(1)
	}
	return f.last
}
