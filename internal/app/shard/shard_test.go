package shard

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAUnionKnowsWhatIsMissing(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join( // the file a is for two lists
		Record("a", Share{Run: "x", Index: 1, Count: 4, Rows: 3, Total: 9}, false), Record("a", Share{Run: "y", Index: 1, Count: 2, Rows: 1, Total: 1}, true),
		Record("b", Share{Run: "x", Index: 3, Count: 4, Rows: 2, Total: 9}, false),
	); err != nil {
		t.Fatal(err)
	}
	var u Union
	if err := errors.Join(u.Add("a", make([]string, 4)), u.Add("b", make([]string, 1)), u.Add("no note", make([]string, 7))); err != nil {
		t.Fatal(err)
	}
	if rows, err := u.Missing(); rows != 5 || !strings.Contains(err.Error(), "b has only 1 of its 2 rows, and x lacks shards 2 and 4 of 4;") {
		t.Errorf("%d rows are missing: %v", rows, err)
	}
	if err := Record("b", Share{Run: "x"}, true); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat("b.shard"); err == nil {
		t.Error("a whole run keeps the note of a shard")
	}
}

func TestCounterexamplesOfOneNameAreAllKept(t *testing.T) {
	t.Chdir(t.TempDir())
	var u Union
	for results, text := range map[string]string{"a.csv": "one", "b.csv": "two", "c.csv": "two"} {
		folder := Folder(results)
		if err := errors.Join(os.Mkdir(folder, 0o777), os.WriteFile(filepath.Join(folder, "p.counterexample"), []byte(text), 0o666), u.Add(results, []string{"p"})); err != nil {
			t.Fatal(err)
		}
	}
	for _, folder := range []string{"all", Folder("b.csv")} {
		found, err := u.Save("all.csv", folder, "")
		if entries, _ := os.ReadDir(folder); err != nil || found != 2 || len(entries) != 2 {
			t.Errorf("%d counterexamples in %v, and %v", found, entries, err)
		}
	}
	if own, err := os.ReadFile(filepath.Join(Folder("b.csv"), "p.counterexample")); string(own) != "two" {
		t.Errorf("a shard's own counterexample became %q (error %v)", own, err)
	}
}

func TestOtherRowsDoNotStandInForThoseThatAreOwed(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := Record("a", Share{Run: "x", Index: 1, Count: 1, Rows: 3, Total: 3, Owed: []string{"p", "q", "p"}}, false); err != nil {
		t.Fatal(err)
	}
	for rows, want := range map[string]int{"q p p": 0, "p q q": 1, "p p p": 1, "r s t u": 3, "p r q p": 0} {
		var u Union
		if err := u.Add("a", strings.Fields(rows)); err != nil {
			t.Fatal(err)
		}
		if missing, err := u.Missing(); missing != want {
			t.Errorf("with the rows %s, %d are missing (%v); want %d", rows, missing, err, want)
		}
	}
}
