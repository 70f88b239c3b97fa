package dataset

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/feature"
)

func TestFeaturesAsPeopleSaveThem(t *testing.T) {
	want := &feature.Table{
		Inputs: []feature.Input{
			{Name: "debt, net", Unit: "k€", Min: -0.5, Max: 1500, Epsilon: new(0.25)},
			{Name: "=age", Min: 18, Max: math.Inf(1), Integer: true},
			{Name: "own", Max: 1, Group: "home"}, {Name: "rent", Max: 1, Group: "home"},
		},
		Outputs: []feature.Output{{Name: "risk"}},
	}
	for name, text := range map[string]string{
		"written": string(EncodeFeatures(want)),
		"typed": "# The loans\nname, min, max, kind, eps, unit\n\"debt, net\", -.5, 1.5e3, Real, 0.25, k€\n\n" +
			"=age, 18, inf, int\nown,,, home\nrent, 0, 1, home\nrisk,,, output\n",
		"German": "\ufeffLoans;;\r\nKind;Name;Min;Max;Unit;Epsilon;Note\r\nreal;debt, net;-0,5;1.500;k€;0,25;net\r\n" +
			"integer;=age;18;;;;\r\nhome;own;0;1;;;\r\nhome;rent;0;1;;;\r\noutput;risk;;;;;\r\n;;;;;;\r\n",
	} {
		if got, err := ParseFeatures([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestBadFeaturesAreRefused(t *testing.T) {
	const header = "name,min,max,kind,epsilon\n"
	for text, want := range map[string]string{
		"a,0,1,real\n":        "no header",
		header:                "no inputs",
		"name,min,max\na,0,1": "no column kind",
		"name,min,max,kind,epsilom\na,0,1,real,2": `"epsilom" holds numbers`,
		header + "a,0,1,real,NaN":                 "is not a number",
		header + "a,,,g\nb,,,g\nc,,,G\nd,,,G":     "look like one",
		"name;min;max;kind\na;0;1.500;real":       "line 2: the max \"1.500\" may have",
		header + "a,0,5 m,real":                   "is not a number",
		header + "a,2,1,real":                     "no number lies",
		header + "a,0.2,0.8,integer":              "no whole number",
		header + "a,0,9,interger":                 "mend the kind",
		header + "a,0,1,sex":                      "no other input",
		header + "a,0,1,one-hot\nb,0,1,one-hot":   "the name of the one-hot group",
		header + "a,0,0,g\nb,0,0,g":               "exactly one",
		header + "a,0,1,real,-1":                  "epsilon is -1",
		header + "y,,,output\na,,,real\na,,,int":  "line 4: feature \"a\": the name is taken",
		header + "X_1,0,1,real":                   "another variable",
		header + "a,0,1,real\ny,0,1,output":       "an output has no min",
		header + "a,0,1,5,real,0":                 "6 cells",
	} {
		if _, err := ParseFeatures([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestDraftAndCategories(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.csv")
	write := func(rows string) {
		if err := os.WriteFile(path, []byte("price,home,age,day_a,day_b,has_x,has_y,debt\n"+rows), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	write("1.5,rent,30,1,0,1,1,0.1\n2.5,own,41,0,1,0,1,0.7\n")
	draft, err := DraftFeatures(path, Options{Target: "price"})
	const want = "name,min,max,kind,epsilon,unit\nhome=own,0,1,home,,\nhome=rent,0,1,home,,\nage,30,41,integer,,\n" +
		"day_a,0,1,day,,\nday_b,0,1,day,,\nhas_x,0,1,integer,,\nhas_y,1,1,integer,,\ndebt,0.1,0.7,real,,\nprice,,,output,,\n"
	if err != nil || string(EncodeFeatures(draft)) != want {
		t.Fatalf("got %+v, %v", draft, err)
	}
	set, err := ReadTest(path, Options{Features: draft})
	if err != nil || !slices.Equal(set.Input(1), []float32{1, 0, 41, 0, 1, 0, 1, 0.7}) || set.Targets[1] != 2.5 {
		t.Errorf("got %+v, %v", set, err)
	}
	write("1.5,Rent,30,1,0,1,1,0.1\n")
	if _, err := ReadTest(path, Options{Features: draft}); err == nil || !strings.Contains(err.Error(), `"Rent" is not among`) {
		t.Errorf("an unknown category gave %v", err)
	}
}
