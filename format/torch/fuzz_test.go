package torch

import (
	"bytes"
	"context"
	"encoding/binary"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/network"
)

// exercise runs a small network that was accepted, which must not panic either.
func exercise(net *network.Network, err error) {
	if err == nil && !slices.ContainsFunc(net.Layers, func(l network.Layer) bool { return l.Shape.Size() > 1<<12 }) {
		net.Eval(make([]float64, net.Inputs()))
	}
}

func FuzzDecode(f *testing.F) {
	for _, name := range []string{"mlp.legacy_state.pt", "mlp.safetensors", "views.state.pt", "views.full.pt", "operators/double.pt2"} {
		f.Add(readTestFile(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		exercise(Decode(data, Options{}))
		exercise(Decode(data, Options{Layers: architectureOf("mlp")}))
	})
}

// A specimen is an unpacked archive, one member of which a fuzzer replaces. That gets past the
// checksums, at which changes to a whole file stop.
type specimen struct {
	archive *archive
	member  string
}

func specimens(f *testing.F, member string) (all []specimen) {
	for _, name := range modelFiles(f) {
		a, err := openArchive(readTestFile(f, name), newBudget(f.Context(), spareEntries))
		if err != nil || !a.has(member) {
			continue
		}
		for name := range a.files {
			a.read(name)
		}
		all = append(all, specimen{a, member})
	}
	return all
}

func (s specimen) content() []byte { return s.archive.contents[s.member] }

func (s specimen) decode(content []byte, opts Options) {
	d := &decoder{Options: opts, budget: newBudget(context.Background(), spareEntries)}
	a := *s.archive
	a.contents, a.budget = maps.Clone(a.contents), d.budget
	a.contents[s.member] = content
	exercise(d.archive(&a))
}

func FuzzPickle(f *testing.F) {
	all := specimens(f, "data.pkl")
	for i, s := range all {
		f.Add(uint8(i), s.content())
	}
	shapes := []network.Shape{nil, {1, 2, 5, 4}, {1, 1, 12, 13}, {1, 24}, {1, 1, 3, 3}, {1, 2, 8, 10}}
	f.Fuzz(func(t *testing.T, which uint8, content []byte) {
		s := all[int(which)%len(all)]
		s.decode(content, Options{Layers: architectureOf("mlp")})
		for _, shape := range shapes {
			s.decode(content, Options{InputShape: shape})
		}
	})
}

// FuzzProgram changes numbers and names in a program's JSON, five bytes of edits for each.
func FuzzProgram(f *testing.F) {
	all := specimens(f, "models/model.json")
	token := regexp.MustCompile(`-?\b\d+\b|"torch\.ops[^"]*"|\{"name": "\w+"\}|"name": "\w+", "arg"|true|false`)
	places := make([][][]int, len(all))
	words := map[string][]string{} // by how they start
	for i, s := range all {
		places[i] = token.FindAllIndex(s.content()[:bytes.Index(s.content(), []byte(`"signature"`))], -1)
		for _, at := range places[i] {
			if word := string(s.content()[at[0]:at[1]]); len(word) > 5 && !slices.Contains(words[word[:2]], word) {
				words[word[:2]] = append(words[word[:2]], word)
			}
		}
		f.Add(uint8(i), []byte{9, 0, 1, 0, 0})
	}
	f.Fuzz(func(t *testing.T, which uint8, edits []byte) {
		i := int(which) % len(all)
		content, replacements := all[i].content(), map[int][]byte{}
		for ; len(edits) >= 5; edits = edits[5:] {
			replacements[int(binary.LittleEndian.Uint16(edits))%len(places[i])] = edits[2:5]
		}
		var changed []byte
		end := 0
		for _, k := range slices.Sorted(maps.Keys(replacements)) {
			at, edit := places[i][k], replacements[k]
			old, word := string(content[at[0]:at[1]]), strconv.Itoa(int(int8(edit[0]))<<(edit[1]%64))
			if pool := words[(old + " ")[:2]]; !strings.ContainsAny(old[:1], "-0123456789") && pool != nil {
				word = pool[int(binary.LittleEndian.Uint16(edit))%len(pool)]
			} else if old == "true" || old == "false" {
				word = strconv.FormatBool(old == "false")
			}
			changed, end = append(append(changed, content[end:at[0]]...), word...), at[1]
		}
		all[i].decode(append(changed, content[end:]...), Options{})
	})
}
