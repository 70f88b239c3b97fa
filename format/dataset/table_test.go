package dataset

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func sameData(a, b Set) bool {
	a.InputColumns, a.TargetColumns, a.TargetPlaces = nil, nil, nil
	b.Pixels = NoPixels
	return reflect.DeepEqual(a, b)
}

func TestSpreadsheetsGiveTheCleanData(t *testing.T) {
	const clean = "a,b,label\n1.5,-2,0\n1200,0.25,2\n7,8,1\n"
	want := &Set{Shape: []int{2}, Inputs: []float32{1.5, -2, 1200, 0.25, 7, 8},
		Labels: []int{0, 2, 1}, Targets: []float32{0, 2, 1}, TargetSize: 1}
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	utf16, _ := encoder.String(strings.ReplaceAll(clean, ",", "\t"))
	for name, text := range map[string]string{
		"clean":     clean,
		"no header": clean[10:],
		"CR":        strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":    utf16,
		"German": "\ufeffsep=;\r\nMessung, 2024;;\r\n;;\r\na;b;label\r\n" +
			"1,5;−2;0\r\n;;\r\n1.200,0;0,25;2\r\n7;8;1\r\n;;\r\n",
		"quoted":        "\"a\",\"b\",\"label\"\n\"1.5\",\"-2\",\"0\"\n\"1,200\",\"2.5E-1\",\"2\"\n7, 8 ,1",
		"margin":        ",Results,,,\n,,,,\n,a,b,label,\n,1.5,-2,0,\n,1200,.25,2,\n,7,8,1,\n",
		"title only":    "Results\n\n" + clean[10:],
		"dated title":   "Year,2024\n" + clean,
		"label first":   "Label,a,b\n0,1.5,-2\n2,1200,0.25\n1,7,8\n",
		"pandas index":  ",a,b,label\n0,1.5,-2,0\n1,1200,0.25,2\n2,7,8,1\n",
		"pandas counts": ",0,1,2\n0,1.5,-2,0\n1,1200,0.25,2\n2,7,8,1\n",
		"savetxt":       "# a b label\n1.5e+00  -2 0\n1.2e+03 0.25 2\n 7 8 1\n",
		"joined":        "a,b,label\n1.5,-2,0\na,b,label\n1200,0.25,2\n7,8,1\n",
	} {
		if got, err := parseTable([]byte(text), Options{}); err != nil || !sameData(*got, *want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestTableRefusalsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "no samples",
		"a,b\n":                               "no samples",
		"1\n2\n":                              "no column is left",
		"a,b,y\n1,,0\n3,4,1\n":                `line 2, column 2 ("b") is empty`,
		"1,,0\n3,4,1\n5,6,1\n":                "line 1, column 2 is empty",
		"1,x,0\n3,4,1\n5,6,1\n":               `line 1, column 2: "x" is not a number`,
		"NA,NA,NA\n3,4,1\n":                   "line 1, column 1: \"NA\" marks a missing value",
		"a,b,y\n1,2,0\n3,4,1\nTotal,6,1\n":    `line 4, column 1 ("a"): "Total" is not a number`,
		"a,b,y\n1,2,0\n3,4,1\n1,5,2,0\n":      "line 4 has 4 cells",
		"a,y\n1,10%\n2,20%\n":                 `"10%" is not a number`,
		"a,y\n1,1e99\n2,3\n4,5\n":             `"1e99" is not a number`,
		"a,y\n#DIV/0!,0\n3,1\n4,1\n":          `line 2, column 1 ("a"): "#DIV/0!" is not`,
		"a,y\n1,cat\n2,Cat.\n":                `"cat" and "Cat." look like one`,
		"a,y\n1,cat\n2,\"dog\n3,cat\n4,dog\n": `line 3, column 2 ("y"): "dog\n3,cat\n4,dog" opens a quote`,
		"a;y\n1.234;0\n2.500;1\n":             "the option Decimal",
		"a;y\n1.5;0\n2,5;1\n":                 "decimal mark of the other numbers",
		"day,a,y\n2024-01-02,1,0\n3/4,2,1\n":  "the option Ignore",
		"\x00\x01\x02":                        "not text",
	} {
		if _, err := parseTable([]byte(text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestTableOptions(t *testing.T) {
	const text = "id;u;v;kind\nr1;1.250;3;dog\nr2;2.500;4;cat\n"
	for _, c := range []struct {
		opts Options
		want Set
	}{
		{Options{Ignore: "id", Decimal: '.'},
			Set{Shape: []int{2}, Inputs: []float32{1.25, 3, 2.5, 4}, Labels: []int{1, 0}, Classes: []string{"cat", "dog"}}},
		{Options{Ignore: "1,kind", Target: "U", Decimal: '.'},
			Set{Shape: []int{1}, Inputs: []float32{3, 4}, Targets: []float32{1.25, 2.5}, TargetSize: 1}},
		{Options{Ignore: "1,3-", Unlabelled: true, Decimal: ','}, Set{Shape: []int{1}, Inputs: []float32{1250, 2500}}},
	} {
		if got, err := parseTable([]byte(text), c.opts); err != nil || !sameData(*got, c.want) {
			t.Errorf("%+v: got %+v, %v", c.opts, got, err)
		}
	}
	_, err := parseTable([]byte(text), Options{Target: "w"})
	if err == nil || !strings.Contains(err.Error(), `no column "w"`) {
		t.Errorf("got %v", err)
	}
}

func TestAHeaderOfNumbersMustBeDeclared(t *testing.T) {
	const rows = "50.5,2,0\n0,1,2\n7,8,1\n"
	for _, text := range []string{
		"0,1,2\n" + rows, "Results\n\n0,1,2\n" + rows, "0,1,2,3,4,5\n1.5,2.5,3.5,4.5,5.5,0\n",
		"0,1,kind\n3,4,cat\n5,6,dog\n", "0,1,2,0\n4,5,6,1\n",
	} {
		_, err := parseTable([]byte(text), Options{})
		if err == nil || !strings.Contains(err.Error(), "the option Header") {
			t.Errorf("%q: got %v", text, err)
		}
	}
	for _, c := range []struct {
		first  string
		header Header
		labels []int
	}{
		{"0,1,2", WithHeader, []int{0, 2, 1}}, // the sample that equals the header stays
		{"0,1,2", NoHeader, []int{2, 0, 2, 1}},
		{"400,410,420", WithHeader, []int{0, 2, 1}},
		{"a,b,c", WithHeader, []int{0, 2, 1}},
		{"0,1,label", "", []int{0, 2, 1}},
		{"0,1,0", "", []int{0, 0, 2, 1}},
	} {
		set, err := parseTable([]byte(c.first+"\n"+rows), Options{Header: c.header})
		if err != nil || !slices.Equal(set.Labels, c.labels) {
			t.Errorf("%s with header %q: got %s, %v", c.first, c.header, summary(set), err)
		}
	}
}

func TestAccentsComposeAndColumnsAreNamed(t *testing.T) {
	set, err := parseTable([]byte("a,kind\n1,caf\u00e9\n2,cafe\u0301\n"), Options{})
	if err != nil || !slices.Equal(set.Labels, []int{0, 0}) || !slices.Equal(set.TargetColumns, []string{"kind"}) {
		t.Errorf("got %+v, %v", set, err)
	}
}

func TestImageTablesFindTheirLabel(t *testing.T) {
	pixels := strings.Repeat("0,", 400) + "255" + strings.Repeat(",0", 383)
	for _, text := range []string{"7," + pixels + "\n2," + pixels, pixels + ",7\n" + pixels + ",2"} {
		set, err := parseTable([]byte(text), Options{Pixels: BytePixels})
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(set.Labels, []int{7, 2}) || !slices.Equal(set.Shape, []int{1, 28, 28}) ||
			set.Input(1)[400] != 1 {
			t.Errorf("got labels %v and shape %v", set.Labels, set.Shape)
		}
	}
}

func TestImageTablesMayBeSortedByClass(t *testing.T) {
	inner := strings.Repeat("0,", 400) + "255" + strings.Repeat(",0", 382)
	for _, layout := range []string{"%d,%s,%d\n", "%[3]d,%[2]s,%[1]d\n"} {
		var text []byte
		for i := range 4 * sampleRows {
			corner := map[int]int{5: 3, 50: 12}[i] // dark, but not always black
			text = fmt.Appendf(text, layout, i/(2*sampleRows), inner, corner)
		}
		set, err := parseTable(text, Options{Pixels: BytePixels})
		if err != nil {
			t.Fatal(err)
		}
		if set.ClassCount() != 2 || set.Labels[2*sampleRows] != 1 {
			t.Errorf("%q: column %v was taken for the label", layout, set.TargetPlaces)
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add([]byte("title\n\n,a;b;y\r\n1,5;\"2\";cat\n# c\n"))
	f.Add([]byte(",0,1\n0,1.5,2\n1,\"1,200\",3\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if set, err := parseTable(data, Options{}); err == nil {
			checkConsistent(t, set)
		}
	})
}

func checkConsistent(t *testing.T, s *Set) {
	n := s.Len()
	if n == 0 || n*s.Size() != len(s.Inputs) || s.Labels != nil && len(s.Labels) != n ||
		len(s.Targets) != n*s.TargetSize {
		t.Errorf("inconsistent set %+v", s)
	}
}
