package train

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"sync"
)

// identifier returns a way to get the fingerprint of a run that has not begun: a hash of the model, the
// data and the options that a resumed run must share. To change what it covers, the JSON of [Options]
// included, is to refuse every earlier checkpoint.
func (r *run) identifier() func() string {
	opts := r.opts
	labels := r.Labels
	layers := r.net.Layers
	spans := r.spans
	opts.Epochs = 0
	opts.Ramp = 0
	opts.Patience = 0
	opts.KeepLast = false
	numbers := [][]float32{slices.Clone(r.values), r.Inputs, r.Targets}
	return sync.OnceValue(func() string {
		hash := sha256.New()
		_ = json.NewEncoder(hash).Encode(opts) // neither the options nor a hash can fail
		fmt.Fprintln(hash, labels)
		for i, l := range layers {
			fmt.Fprintln(hash, l.Op.String(), l.Args, l.Shape)
			if spans[i] == nil && l.Parameters() > 0 {
				numbers = append(numbers, l.Tensors()[0].Float32s())
			}
		}
		var buffer []byte
		for _, list := range numbers {
			for part := range slices.Chunk(list, 1<<14) {
				buffer = appendFloats(buffer[:0], part)
				hash.Write(buffer)
			}
		}
		return fmt.Sprintf("%x", hash.Sum(nil))
	})
}

func appendFloats(data []byte, values []float32) []byte {
	start := len(data)
	data = slices.Grow(data, 4*len(values))[:start+4*len(values)]
	for i, v := range values {
		binary.LittleEndian.PutUint32(data[start+4*i:], math.Float32bits(v))
	}
	return data
}
