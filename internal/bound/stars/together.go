package stars

import (
	"cmp"

	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
)

// tightenTogether deals the queued tasks out among the idle walkers, which solve on copies of p.
func (w *walker) tightenTogether(p *predicate) error {
	crew := []*walker{w}
	for len(crew) < len(w.tasks)/2 {
		helper := w.recruit()
		if helper == nil {
			break
		}
		helper.leaf.trial.copyFrom(p)
		crew = append(crew, helper)
	}
	tasks := w.tasks
	w.tasks = tasks[:0]
	for i, t := range tasks {
		member := crew[i%len(crew)]
		member.tasks = append(member.tasks, t)
	}
	errs := make([]error, len(crew))
	parallel.For(len(crew), len(crew), func(_, k int) {
		if k == 0 {
			errs[k] = w.tighten(w.ctx, p)
			return
		}
		errs[k] = crew[k].tighten(w.ctx, &crew[k].leaf.trial)
		w.idle <- crew[k]
	})
	return cmp.Or(errs...)
}
