package pickle

import (
	"reflect"
	"testing"
)

func keep(id any) (any, error) { return id, nil }

func TestLoad(t *testing.T) {
	for text, want := range map[string]any{
		"\x80\x02(N\x88K\x07M\x00\x01J\xff\xff\xff\xff\x8a\x02\x00\x80G?\xf8\x00\x00\x00\x00\x00\x00t.": []any{nil, true, 7, 256, -1, -32768, 1.5},
		"\x80\x04\x8c\x01a\x94h\x00\x86.":   []any{"a", "a"},
		"}(U\x01k](K\x01K\x02eu.":           &Object{Class: "dict", Items: []Item{{"k", &Object{Class: "list", Args: []any{1, 2}}}}},
		"cbuiltins\nprint\nU\x02hi\x85RNb.": &Object{Class: "builtins.print", Args: []any{"hi"}}, // recorded, not called
		"K\x05Q.":                           5,
	} {
		got, rest, err := Load([]byte(text+"more"), keep)
		if err != nil || !reflect.DeepEqual(got, want) || string(rest) != "more" {
			t.Errorf("%q: got %#v, %q, %v", text, got, rest, err)
		}
	}
}

func TestBadPickles(t *testing.T) {
	for _, text := range []string{"", ".", "N", "N(.", "h\x00.", "Nt.", "NNa.", "}(Nu.", "NNR.", "X\xff\xff\xff\xff.", "cos", "I1\n."} {
		if value, _, err := Load([]byte(text), keep); err == nil {
			t.Errorf("%q gives %v", text, value)
		}
	}
}
