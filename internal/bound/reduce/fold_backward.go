package reduce

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// A backwardFold folds a region whose bounds are known, by substituting back from the neurons that stay.
// The slack of a substituted neuron then counts by its true coefficient. Carried forward, it would pass
// through the magnitudes of the weights, and grow exponentially with depth.
type backwardFold struct {
	layered.Lanes[float64]
	from, out *layered.Region
	kept      []int       // the neuron of from behind each neuron of out
	rows      [][]float64 // the weights of each, on the variables before its layer
	sizes     []float64   // of what each variable passes on
	bias, err []float64   // of each lane; err is negated
	zeros     []float64
}

// foldLanes is the most neurons that one pass expresses.
const foldLanes = 32

// fold returns the folded form of r, or nil if ctx ends.
func (f *backwardFold) fold(ctx context.Context, r *layered.Region) *layered.Folded {
	f.layOut(r)
	f.Load(r.Net)
	f.zeros = kernel.Zeros(f.zeros, r.Size())
	for first := r.Inputs(); first < len(f.kept); first += foldLanes {
		if ctx.Err() != nil {
			return nil
		}
		f.express(first, min(first+foldLanes, len(f.kept)))
	}
	for _, l := range f.out.Layers[1:] { // one of two runs reads nothing of the other
		l.Terms[0].Matrix.(*linear.Dense).FindGap()
	}
	return &layered.Folded{Region: f.out}
}

// layOut makes the result, with the inputs, the unstable neurons and the outputs of r, and no weights yet.
func (f *backwardFold) layOut(r *layered.Region) {
	f.from = r
	f.out = r.Blank(len(r.Layers), r.Inputs()+r.Unstable()+r.Output().Size)
	f.out.Folded = true
	f.kept = f.kept[:0]
	f.rows = f.rows[:0]
	f.sizes = f.sizes[:0]
	for k := range r.Layers {
		l, variables := &r.Layers[k], len(f.kept)
		whole := k == 0 || l == r.Output()
		for j := l.Start; j < l.End(); j++ {
			if whole || r.State(l, j) == layered.Unstable {
				lo, hi := r.Range(l, j)
				f.kept = append(f.kept, j)
				f.sizes = append(f.sizes, max(-lo, hi))
				f.out.Adopt(r, j, 0, 0)
			}
		}
		layer := layered.Layer{Size: len(f.kept) - variables, Func: l.Func}
		if !whole {
			layer.Free = layer.Size
		}
		if k == 0 {
			f.rows = append(f.rows, make([][]float64, layer.Size)...)
		} else {
			layer.Terms = []layered.Term{{Matrix: f.block(layer.Size, variables)}}
		}
		if whole || layer.Size > 0 {
			f.out.Push(layer)
		}
	}
}

// block returns a dense matrix of zeros, and notes its rows.
func (f *backwardFold) block(rows, cols int) *linear.Dense {
	m := linear.NewDense(rows, cols, make([]float64, rows*cols))
	for i := range rows {
		f.rows = append(f.rows, m.Row(i))
	}
	return m
}

// express finds the weights, the biases and the slack of the result's neurons from first to end.
func (f *backwardFold) express(first, end int) {
	r := f.from
	top := r.LayerOf(f.kept[end-1])
	f.SetLanes(end - first)
	clear(f.Rows(f.Values, 0, r.Layers[top].End()))
	f.bias = kernel.Zeros(f.bias, f.Width)
	f.err = kernel.Zeros(f.err, f.Width)
	for k := top; k >= 0; k-- {
		l := &r.Layers[k]
		lowest, _ := slices.BinarySearch(f.kept, l.Start)
		above, _ := slices.BinarySearch(f.kept, l.End())
		if above <= first && f.IsZero(l) {
			continue
		}
		for variable := lowest; variable < above; variable++ {
			coefficients := f.Rows(f.Values, f.kept[variable], 1)
			for n := max(first, above); n < end; n++ {
				f.rows[n][variable] = coefficients[n-first]
			}
		}
		if k == 0 {
			break
		}
		for j := l.Start; j < l.Start+l.Free; j++ {
			state := r.State(l, j)
			if state == layered.Constant {
				f.addConstant(l, j)
			}
			if state != layered.Linear {
				clear(f.Rows(f.Values, j, 1))
			}
		}
		for n := max(first, lowest); n < min(end, above); n++ {
			f.Values[f.kept[n]*f.Width+n-first] = 1
		}
		own := f.Rows(f.Values, l.Start, l.Size)
		f.Kernels.Collect(own, f.bias, r.Bias[l.Start:], f.zeros, f.Width)
		f.Kernels.Collect(own, f.err, f.zeros, r.Slack[l.Start:], f.Width)
		f.Substitute(f.Values, k)
	}
	rounding := forward.Rounding{Relative: r.Rounding, Underflow: r.Underflow}
	for n := first; n < end; n++ {
		bias, row := f.bias[n-first], f.rows[n]
		inherited := rounding.Sum(0, 0, -f.err[n-first]) // the slack of r has allowed for this pass
		size := math.Abs(bias) + f.Kernels.DotAbs(row, f.sizes[:len(row)])
		f.out.Bias[n] = bias
		f.out.Slack[n] = rounding.Margin(forward.Fit{Err: inherited + r.Underflow, Size: size})
	}
}

// addConstant moves what a constant neuron passes on into the biases. That is zero for a dead ReLU, but not for a step
// function between two jumps.
func (f *backwardFold) addConstant(l *layered.Layer, j int) {
	centre, radius := roundoff.Ball(f.from.Range(l, j))
	if centre == 0 && radius == 0 {
		return
	}
	radius += f.from.Rounding * math.Abs(centre)
	for lane, coefficient := range f.Rows(f.Values, j, 1) {
		f.bias[lane] += coefficient * centre
		f.err[lane] -= math.Abs(coefficient) * radius
	}
}
