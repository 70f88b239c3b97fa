package train

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
)

// momentum is the share of a batch in the running statistics.
const momentum = 0.1

// statistics is the first half of batch normalisation: it finds each channel's mean and deviation.
type statistics[T kernel.Float] struct {
	in       *tensor[T]
	spans    []span // of the layer's tensors
	area     int    // rows in a channel
	epsilon  float64
	channels []channel[T]
	centred  []T // in less its mean, and zero in the unused lanes
}

// A channel has its mean, the inverse of its deviation, and the gradient in each.
type channel[T kernel.Float] struct{ mean, inverse, dMean, dInverse T }

// batchNorm returns a rule that normalises boxes with the statistics of their samples.
func (m *machine[T]) batchNorm(from, size int, spans []span, epsilon float64) rule[T] {
	channels := spans[weight].len()
	stats := &statistics[T]{spans: spans, area: size / channels, epsilon: epsilon, channels: make([]channel[T], channels)}
	return rule[T]{linear: true, emit: func(p *program[T], arg func(int) *tensor[T], f form) *tensor[T] {
		in, out := arg(from), p.tensor(size)
		out.learned = true
		if p == &m.points {
			stats.in = in
			p.add(stats)
		}
		p.add(&normalisation[T]{stats, in, out, f})
		return out
	}}
}

func (s *statistics[T]) rows(c int) span { return span{c * s.area, (c + 1) * s.area} }

// parameter returns the index of a channel's entry in one of the layer's tensors.
func (s *statistics[T]) parameter(which, c int) int { return s.spans[which].start + c }

// count returns the number of values in a channel of this batch, or 0 if the running statistics
// stand in for the batch's own.
func (s *statistics[T]) count(m *machine[T]) T {
	if n := s.area * m.samples; m.mode == learning && n > 1 {
		return T(n)
	}
	return 0
}

func (s *statistics[T]) forward(m *machine[T]) {
	n := s.count(m)
	if n > 0 {
		s.centred = kernel.Resize(s.centred, len(s.in.value))
	}
	m.each(len(s.channels), 3*s.area, func(c int) {
		oldMean, oldVariance := &m.values[s.parameter(runningMean, c)], &m.values[s.parameter(runningVariance, c)]
		mean, variance := *oldMean, *oldVariance
		if n > 0 {
			mean = m.total(s.in.value, s.rows(c)) / n
			variance = s.centre(m, c, mean) / n
			*oldMean += momentum * (mean - *oldMean)
			*oldVariance += momentum * (variance*n/(n-1) - *oldVariance)
		}
		s.channels[c] = channel[T]{mean: mean, inverse: T(1 / math.Sqrt(float64(variance)+s.epsilon))}
	})
}

// centre fills in a channel of centred, and returns its sum of squares.
func (s *statistics[T]) centre(m *machine[T], c int, mean T) (squares T) {
	for i := c * s.area; i < (c+1)*s.area; i++ {
		row := m.row(s.centred, i)
		copy(row, m.row(s.in.value, i))
		clear(row[m.samples:])
		m.kernels.Axpy(row, m.live, -mean)
		squares += m.kernels.Dot(row, row)
	}
	return squares
}

func (s *statistics[T]) backward(m *machine[T]) {
	n := s.count(m)
	if n == 0 || !m.needs(s.in) {
		return
	}
	m.each(len(s.channels), 2*s.area, func(c int) {
		ch := s.channels[c]
		spread := -ch.inverse * ch.inverse * ch.inverse * ch.dInverse / n
		for i := c * s.area; i < (c+1)*s.area; i++ {
			m.kernels.Axpy(m.row(s.in.grad, i), m.row(s.centred, i), spread)
			m.kernels.Axpy(m.row(s.in.grad, i), m.live, ch.dMean/n)
		}
	})
}

// A normalisation is the second half of batch normalisation: a linear map of each channel.
type normalisation[T kernel.Float] struct {
	stats   *statistics[T]
	in, out *tensor[T]
	form    form
}

// line returns the map of a channel.
func (b *normalisation[T]) line(m *machine[T], c int) (slope, intercept T) {
	ch := b.stats.channels[c]
	slope = m.values[b.stats.parameter(weight, c)] * ch.inverse
	if b.form == radius {
		return abs(slope), 0
	}
	return slope, m.values[b.stats.parameter(bias, c)] - slope*ch.mean
}

func (b *normalisation[T]) forward(m *machine[T]) {
	m.each(len(b.stats.channels), 2*b.stats.area, func(c int) {
		slope, intercept := b.line(m, c)
		y := m.cells(b.out.value, b.stats.rows(c))
		m.kernels.Fill(y, []T{intercept}, len(y))
		m.kernels.Axpy(y, m.cells(b.in.value, b.stats.rows(c)), slope)
	})
}

func (b *normalisation[T]) backward(m *machine[T]) {
	s := b.stats
	m.each(len(s.channels), 3*s.area, func(c int) {
		slope, _ := b.line(m, c)
		ch, g := &s.channels[c], m.cells(b.out.grad, s.rows(c))
		if m.needs(b.in) {
			m.kernels.Axpy(m.cells(b.in.grad, s.rows(c)), g, slope)
		}
		if m.mode != learning {
			return
		}
		scale, dSlope := m.values[s.parameter(weight, c)], m.kernels.Dot(g, m.cells(b.in.value, s.rows(c)))
		if b.form == radius {
			dSlope *= sign(scale)
		} else {
			dIntercept := m.total(b.out.grad, s.rows(c))
			m.grad[s.parameter(bias, c)] += dIntercept
			dSlope -= ch.mean * dIntercept
			ch.dMean -= slope * dIntercept
		}
		m.grad[s.parameter(weight, c)] += dSlope * ch.inverse
		ch.dInverse += dSlope * scale
	})
}
