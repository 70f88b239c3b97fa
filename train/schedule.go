package train

import "math"

// The plateau schedule multiplies the rate by plateauFactor after each stretch without improvement
// of at least plateauEpochs and plateauBatches. A small data set's epochs are too noisy to judge by.
const (
	plateauEpochs  = 2
	plateauBatches = 500
	plateauFactor  = 0.3
)

// boxShare is the part of the loss of interval training that comes from the boxes, once they are full.
const boxShare = 0.5

// rate returns the learning rate of the next epoch.
func (r *run) rate() float64 {
	if r.opts.Schedule == Cosine {
		return r.opts.Rate * (1 + math.Cos(math.Pi*float64(len(r.History))/float64(r.opts.Epochs))) / 2
	}
	return r.Rate
}

// hardship returns that of robust training after some epochs.
func (r *run) hardship(epochs float64) hardship {
	part := 1.0
	if epochs < float64(r.Ramp) {
		part = epochs / float64(r.Ramp)
	}
	return hardship{part * r.opts.Epsilon, part * boxShare}
}

// metric is what an epoch is judged by. Lower is better.
func (e Epoch) metric() float64 {
	if e.Validation.Samples > 0 {
		return e.Validation.Loss
	}
	return e.Training.Loss
}

// record adds an epoch to the history. While epsilon still grows, each counts as an improvement.
func (r *run) record(e Epoch) {
	r.History = append(r.History, e)
	if r.Best <= r.Ramp && len(r.held) == 0 || r.Best < max(r.Ramp, 1) || e.metric() < r.History[r.Best-1].metric() {
		r.Best = e.Number
		copy(r.best, r.values)
	} else if r.opts.Schedule == Plateau && r.stale()%max(plateauEpochs, (plateauBatches-1)/r.batches()+1) == 0 {
		r.Rate *= plateauFactor
	}
}

// batches returns the number in an epoch.
func (r *run) batches() int { return (len(r.used)-1)/r.opts.BatchSize + 1 }

// stale returns the number of epochs since the last improvement.
func (r *run) stale() int { return len(r.History) - r.Best }
