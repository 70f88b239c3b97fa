package torch

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// isSafetensors looks for the length of a header, and the start of a JSON object.
func isSafetensors(data []byte) bool {
	return len(data) > 9 && data[8] == '{' && binary.LittleEndian.Uint64(data) < 1<<32
}

func (d *decoder) safetensors(data []byte) (*network.Network, error) {
	size := binary.LittleEndian.Uint64(data)
	if size > uint64(len(data)-8) {
		return nil, damaged(errors.New("its header is cut short"))
	}
	var header map[string]json.RawMessage
	if err := json.Unmarshal(data[8:8+size], &header); err != nil {
		return nil, damaged(err)
	}
	delete(header, "__metadata__")
	data = data[8+size:]
	var views []namedView
	for _, name := range slices.Sorted(maps.Keys(header)) {
		var entry struct {
			Dtype   string
			Shape   network.Shape
			Offsets [2]int `json:"data_offsets"`
		}
		err := json.Unmarshal(header[name], &entry)
		start := entry.Offsets[0]
		end := entry.Offsets[1]
		t := dtypeNamed(entry.Dtype)
		if err != nil || start < 0 || start > end || end > len(data) || t != 0 &&
			end-start != entry.Shape.Size()*t.Width() {
			return nil, damaged(fmt.Errorf("the header misplaces the tensor %q", name))
		}
		views = append(views, namedView{name, view{dtype: t, data: data[start:end], shape: entry.Shape}})
	}
	return d.state(views, false)
}
