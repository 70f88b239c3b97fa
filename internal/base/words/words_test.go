package words

import "testing"

func TestSpelling(t *testing.T) {
	for _, c := range [][2]string{
		{Count(0, "input"), "0 inputs"}, {Count(1, "input"), "1 input"}, {Count(int64(1002003), "node"), "1,002,003 nodes"},
		{List(nil, "or"), ""}, {List([]string{"a"}, "or"), "a"}, {List([]string{"a", "b", "c"}, "and"), "a, b and c"},
		{Printable("größe 1"), "größe 1"}, {Printable(""), `""`}, {Printable("a\n\x1b[2J"), `"a\n\x1b[2J"`}, {Printable("\x9b"), `"\x9b"`},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
