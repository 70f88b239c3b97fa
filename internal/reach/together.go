package reach

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/layered"
)

// boundTogether shares the neurons of one star's layer with the idle walkers, which solve on copies.
func (w *walker) boundTogether(s *star, l *layered.Layer) error {
	var next atomic.Int64
	work := func(pr *prober, p *predicate) error {
		for i := int(next.Add(1) - 1); i < len(s.neurons); i = int(next.Add(1) - 1) {
			if err := w.bound(pr, p, s, l, i); err != nil {
				return err
			}
		}
		return nil
	}
	var helpers sync.WaitGroup
	errs := make([]error, cap(w.idle))
	for k := 1; k < len(errs); k++ {
		helper := w.recruit()
		if helper == nil {
			break
		}
		helper.leaf.trial.copyFrom(&s.predicate)
		helpers.Go(func() {
			errs[k] = work(&helper.prober, &helper.leaf.trial)
			w.idle <- helper
		})
	}
	errs[0] = work(&w.prober, &s.predicate)
	helpers.Wait()
	return cmp.Or(errs...)
}
