package graph

import (
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/network"
)

// conv emits the layer without its bias. It counts against the limit as [linear.WriteOut] would give it,
// since pruning can come to that.
func (l *lowering) conv(op network.Conv, x vector, in, out network.Shape) vector {
	inputs, outputs := op.GroupChannels()
	kernel, outArea := network.Shape(op.Kernel).Size(), out[2:].Size()
	taps := outArea * kernel
	if op.Transposed {
		taps = min(taps, in[2:].Size()*kernel)
	}
	if !l.reserve(in[0] * op.Groups * (taps*inputs + outArea*outputs)) {
		return vector{size: out.Size()}
	}
	patterns := 0
	for p := range op.Patches(in, out) {
		if p.Pattern < patterns {
			continue
		}
		patterns++
		if !l.reserve(op.Groups * outputs * inputs * len(p.Kernel)) {
			return vector{size: out.Size()}
		}
	}
	return l.mapped(out.Size(), linear.NewConv(op, in, out), x, nil, 0)
}
