package torch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/format/torch/internal/pickle"
	"github.com/lodestar-verifier/lodestar/network"
)

// A storage is the flat data to which a pickle's tensors refer.
type storage struct {
	dtype build.Type
	data  []byte
}

// storages holds those of one file of torch.save, by key.
type storages map[string]*storage

// resolve gives the value of a persistent id: a storage, whose data comes later, or a class.
func (s storages) resolve(id any) (any, error) {
	fields, _ := id.([]any)
	if len(fields) >= 2 && fields[0] == any("module") { // the legacy format adds the class's source
		return fields[1], nil
	}
	if len(fields) < 5 || fields[0] != any("storage") || len(fields) > 5 && fields[5] != nil {
		return nil, errors.New("a persistent id is not that of a storage")
	}
	class, _ := fields[1].(pickle.Global)
	key, _ := fields[2].(string)
	if len(key) > 64 {
		return nil, errors.New("a storage's key is too long")
	}
	if s[key] == nil {
		s[key] = &storage{dtype: dtypeNamed(strings.Replace(string(class), ".cuda.", ".", 1))}
	}
	return s[key], nil
}

// zipped reads what torch.save has written since PyTorch 1.6.
func (d *decoder) zipped(a *archive) (*network.Network, error) {
	data, err := a.read("data.pkl")
	if err != nil {
		return nil, err
	}
	stored := storages{}
	root, _, err := pickle.Load(data, stored.resolve)
	if err != nil {
		return nil, damaged(err)
	}
	for key, s := range stored {
		if s.data, err = a.read("data/" + key); err != nil {
			return nil, err
		}
	}
	return d.saved(root)
}

const legacyMagic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"

// legacy reads five pickles (a magic number, a version, the system, the object and the keys of its
// storages), and then each storage after its length.
func (d *decoder) legacy(data []byte) (_ *network.Network, err error) {
	if !bytes.Contains(data[:min(len(data), 32)], []byte(legacyMagic)) {
		return nil, errors.New("it is a pickle, but torch.save did not write it; " + exportAdvice)
	}
	stored := storages{}
	var values [5]any
	for i := range values {
		if values[i], data, err = pickle.Load(data, stored.resolve); err != nil {
			return nil, damaged(err)
		}
	}
	if object(values[2]).Get("little_endian") == any(false) {
		return nil, errBigEndian
	}
	for _, key := range elements(values[4]) {
		name, _ := key.(string)
		s := stored[name]
		if s != nil && s.dtype.Width() == 0 {
			return nil, fmt.Errorf("a tensor: %w", errElementType)
		}
		if s == nil || len(data) < 8 || binary.LittleEndian.Uint64(data) > uint64((len(data)-8)/s.dtype.Width()) {
			return nil, damaged(errors.New("its tensors are cut short"))
		}
		end := 8 + int(binary.LittleEndian.Uint64(data))*s.dtype.Width()
		s.data, data = data[8:end], data[end:]
	}
	return d.saved(values[3])
}

// object returns value if it is a list, a dict or an instance, and otherwise nil.
func object(value any) *pickle.Object {
	o, _ := value.(*pickle.Object)
	return o
}

// elements returns those of a tuple, a list or a torch.Size, and nil for anything else.
func elements(value any) []any {
	switch o := object(value); {
	case o != nil && o.Class == "list":
		return o.Args
	case o != nil && o.Class == "torch.Size" && len(o.Args) == 1:
		value = o.Args[0]
	}
	tuple, _ := value.([]any)
	return tuple
}

// items returns those of a dict, and nil for anything else.
func items(value any) []pickle.Item {
	o := object(value)
	if o == nil {
		return nil
	}
	if o.Class != "collections.OrderedDict" || len(o.Args) != 1 || object(o.Args[0]) == nil {
		return o.Items
	}
	// Python 2 wrote a list of pairs. It is converted in place, since many dicts could share it.
	list := object(o.Args[0])
	for _, pair := range list.Args {
		if pair := elements(pair); len(pair) == 2 {
			list.Items = append(list.Items, pickle.Item{Key: pair[0], Value: pair[1]})
		}
	}
	list.Args = nil
	return list.Items
}

func isTensor(value any) bool {
	o := object(value)
	return o != nil && strings.HasPrefix(string(o.Class), "torch._utils._rebuild_")
}

// viewOf returns the view that a pickled tensor or parameter describes. If it is not a plain
// tensor, reading the view fails.
func viewOf(value any) view {
	o := object(value)
	if o != nil && strings.HasPrefix(string(o.Class), "torch._utils._rebuild_parameter") && len(o.Args) > 0 {
		o = object(o.Args[0])
	}
	// A seventh argument would mark the tensor as negated or conjugated.
	if o == nil || o.Class != "torch._utils._rebuild_tensor_v2" && o.Class != "torch._utils._rebuild_tensor" ||
		len(o.Args) < 4 || len(o.Args) > 6 {
		return view{}
	}
	s, isStorage := o.Args[0].(*storage)
	offset, isOffset := o.Args[1].(int)
	shape, isShape := wholeNumbers(elements(o.Args[2]))
	strides, isStrides := wholeNumbers(elements(o.Args[3]))
	if !isStorage || !isOffset || !isShape || !isStrides {
		return view{}
	}
	return view{s.dtype, s.data, offset, shape, strides}
}

// wholeNumbers converts a short list, such as a shape or the pads of each axis.
func wholeNumbers(values []any) (numbers []int, ok bool) {
	if len(values) > 2*network.MaxRank {
		return nil, false
	}
	numbers = make([]int, len(values))
	for i, v := range values {
		numbers[i], ok = v.(int)
		if !ok {
			return nil, false
		}
	}
	return numbers, true
}
