package onnx

import (
	"encoding/json"
	"fmt"

	"github.com/lodestar-verifier/lodestar/network"
)

// The entries of a model's metadata that hold its [network.Names] and [network.Limits], as JSON. Each
// key ends with the version of its form.
const (
	namesKey    = "lodestar.names.1"
	featuresKey = "lodestar.features.1"
	limitsKey   = "lodestar.limits.1"
)

// withMetadata appends a network's names and limits to a model, if it has any.
func (m message) withMetadata(net *network.Network) message {
	names := net.Names
	names.Features = nil // they have an entry of their own
	if names.Columns != nil || names.Classes != nil || names.Pixels != "" {
		m = m.withEntry(namesKey, names)
	}
	if net.Names.Features != nil {
		m = m.withEntry(featuresKey, net.Names.Features)
	}
	if net.Limits != nil {
		m = m.withEntry(limitsKey, net.Limits)
	}
	return m
}

func (m message) withEntry(key string, value any) message {
	text, _ := json.Marshal(value) // strings and finite numbers cannot fail
	return m.bytes(modelMetadata, message{}.string(entryKey, key).bytes(entryValue, text))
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
	var err error
	switch string(key) {
	case namesKey:
		err = json.Unmarshal(value, &d.names)
	case featuresKey:
		err = json.Unmarshal(value, &d.names.Features)
	case limitsKey:
		err = json.Unmarshal(value, &d.limits)
	}
	if err != nil {
		d.err = damagedEntry(string(key))
	}
}

// annotate gives net what the metadata said of it. What it said of the outputs holds only for the model's own.
func (d *decoder) annotate(net *network.Network, ownOutputs bool) error {
	if !ownOutputs {
		d.names.ForgetOutputs()
	}
	for _, l := range d.limits {
		if l.Input < 0 || l.Input >= net.Inputs() {
			return damagedEntry(limitsKey)
		}
	}
	if d.names.Features != nil && d.names.Features.Fits(net.Inputs(), net.Outputs()) != nil {
		return damagedEntry(featuresKey)
	}
	net.Names, net.Limits = d.names, d.limits
	return nil
}

func damagedEntry(key string) error {
	return fmt.Errorf("its metadata %s is damaged; remove that entry, or write the model again", key)
}
