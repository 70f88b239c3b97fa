package train

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
)

// A learner finds the loss of batches, and its gradient.
type learner[T kernel.Float] struct {
	*machine[T]
	task
	method      Method
	reach       []float64
	attackSteps int
	gain        float64 // a factor on the gradient, which undoes the units of the targets
	adversary   adversary[T]
}

// A hardship tells how far robust training has come in.
type hardship struct {
	epsilon float64
	share   float64 // of the boxes in the loss
}

// run returns the sums of a batch's scores. In learning mode it adds the gradient of the mean loss
// to the model's.
func (l *learner[T]) run(batch []int, how mode, h hardship) Score {
	s, scale := Score{Samples: len(batch)}, 0.0
	if how == learning {
		scale = l.gain / float64(len(batch))
	}
	l.load(batch)
	switch l.method {
	case Adversarial:
		_, s.Accuracy = l.onPoints(batch, inferring, 0)
		l.attack(batch, l.ball(h.epsilon))
		s.Loss, s.RobustAccuracy = l.onPoints(batch, how, scale)
	case Interval:
		var worst float64
		s.Loss, s.Accuracy = l.onPoints(batch, how, scale*(1-h.share))
		worst, s.RobustAccuracy = l.onBoxes(batch, l.ball(h.epsilon), scale*h.share)
		s.Loss += h.share * (worst - s.Loss)
	default:
		s.Loss, s.Accuracy = l.onPoints(batch, how, scale)
	}
	if how == learning {
		l.backward(&l.points) // after the boxes, whose gradient reaches the batch's statistics
	}
	return s
}

// onPoints runs the samples forward, and leaves scale times the loss's gradient in the output.
func (l *learner[T]) onPoints(batch []int, how mode, scale float64) (loss, correct float64) {
	l.mode = how
	l.forward(&l.points)
	if how != inferring {
		l.clearGradients(&l.points)
	}
	return score(l.machine, l.task, batch, box[T]{point: l.output}, scale)
}

// onBoxes follows onPoints with the worst case in a ball, and sends its gradient back.
func (l *learner[T]) onBoxes(batch []int, b ball[T], scale float64) (loss, correct float64) {
	l.enclose(b)
	l.forward(&l.boxes)
	if scale == 0 {
		return score(l.machine, l.task, batch, l.outBox, 0)
	}
	l.clearGradients(&l.boxes)
	loss, correct = score(l.machine, l.task, batch, l.outBox, scale)
	l.backward(&l.boxes)
	return loss, correct
}

func (l *learner[T]) ball(epsilon float64) ball[T] {
	if l.Image {
		return ball[T]{T(epsilon), 0, 1, l.reach}
	}
	return ball[T]{T(epsilon), T(math.Inf(-1)), T(math.Inf(1)), l.reach}
}

// load transposes the samples into the input, eight at a time so that it writes runs of a row.
func (l *learner[T]) load(batch []int) {
	l.setLanes(len(batch))
	const run = 8
	line := kernel.Width[T](1)
	l.share(l.width/line, 2*line*l.input.rows, func(s span) {
		for lane := line * s.start; lane < line*s.end; lane += run {
			var x [run][]float32
			for i := range x {
				x[i] = l.Input(batch[min(lane+i, len(batch)-1)])
			}
			n := len(x[0]) // slicing to it spares the loop its checks
			a, b := x[0][:n], x[1][:n]
			c, d := x[2][:n], x[3][:n]
			e, f := x[4][:n], x[5][:n]
			g, h := x[6][:n], x[7][:n]
			cells, width := l.input.value[lane:], l.width
			for j := range a {
				y := (*[run]T)(cells[j*width:])
				y[0], y[1] = T(a[j]), T(b[j])
				y[2], y[3] = T(c[j]), T(d[j])
				y[4], y[5] = T(e[j]), T(f[j])
				y[6], y[7] = T(g[j]), T(h[j])
			}
		}
	})
}
