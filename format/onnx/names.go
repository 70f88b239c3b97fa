package onnx

import (
	"encoding/json"
	"fmt"

	"github.com/lodestar-verifier/lodestar/network"
)

// namesKey is the entry of a model's metadata that holds its [network.Names], as JSON. It ends with
// the version of that form.
const namesKey = "lodestar.names.1"

// withNames appends names to a model, if there are any.
func (m message) withNames(names network.Names) message {
	if names.Columns == nil && names.Classes == nil {
		return m
	}
	text, _ := json.Marshal(names) // strings cannot fail
	return m.bytes(modelMetadata, message{}.string(entryKey, namesKey).bytes(entryValue, text))
}

// metadata reads one entry of a model's metadata.
func (d *decoder) metadata(entry field) {
	var key, value []byte
	for f := range entry.fields() {
		switch f.number {
		case entryKey:
			key = f.bytes()
		case entryValue:
			value = f.bytes()
		}
	}
	if string(key) == namesKey && json.Unmarshal(value, &d.names) != nil {
		d.err = fmt.Errorf("its metadata %s is damaged; remove that entry, or train the model again", namesKey)
	}
}
