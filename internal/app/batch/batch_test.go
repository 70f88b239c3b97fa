package batch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestListsAsUsersSaveThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "instances.csv")
	for _, text := range []string{
		"a.onnx,b.vnnlib,1.5",
		"\ufeffa.onnx,b.vnnlib,1.5\r\n",
		"model,property,timeout\n\"a.onnx\", b.vnnlib , 15e-1,,\n,,\n",
		"a.onnx;b.vnnlib;1.5\r\r",
		"a.onnx\tb.vnnlib\t1.5\n",
		"# one instance\n\na.onnx,b.vnnlib,1.5\n",
	} {
		list, err := readList(write(t, path, text))
		if err != nil || len(list) != 1 || list[0].Model != "a.onnx" || list[0].Property != "b.vnnlib" || list[0].timeout != 1500*time.Millisecond {
			t.Errorf("%q: %d instances, error %v", text, len(list), err)
		}
	}
	for text, want := range map[string]string{
		"":                             "lists no instances",
		"a.onnx;b.vnnlib;1,5":          `"1,5" is not a time limit`,
		"a.onnx b.vnnlib 1":            "line 1: expected model,property,seconds with commas",
		"a.onnx,\"b.vnnlib,1":          "check its quotes",
		"\"[('f', 'a.onnx'), 3]\",b,1": "not a list of models",
	} {
		if _, err := readList(write(t, path, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want %q", text, err, want)
		}
	}
}

func TestResultsWithSpacesAroundTheirCells(t *testing.T) {
	rows, err := parseResults([]byte(" a , m.onnx , p.vnnlib , 0 , unsat , 1.5 \n"))
	if err != nil || len(rows) != 1 || claimOf(rows[0]) != (claim{"a", "m.onnx", "p.vnnlib", "unsat"}) {
		t.Errorf("rows %q, error %v", rows, err)
	}
}

func TestCounterexamplesHaveNamesOfTheirOwn(t *testing.T) {
	text := "m.onnx,a/p.vnnlib\nm.onnx,b/P.vnnlib\nm.onnx.gz,q.vnnlib.gz\nm.onnx," + strings.Repeat("é", 200)
	list, err := readList(write(t, filepath.Join(t.TempDir(), "instances.csv"), text))
	if err != nil {
		t.Fatal(err)
	}
	nameWitnesses("", list)
	if strings.EqualFold(list[0].witness, list[1].witness) || list[2].witness != "m_q.counterexample" || len(list[3].witness) > 255 {
		t.Errorf("names %s, %s, %s and %s", list[0].witness, list[1].witness, list[2].witness, list[3].witness)
	}
}

func TestResumeAfterInterruption(t *testing.T) {
	folder := t.TempDir()
	sample, _ := filepath.Abs("../../../testdata/cases/no_relu")
	list := write(t, filepath.Join(folder, "instances.csv"),
		strings.Repeat(filepath.Join(sample, "model.onnx")+","+filepath.Join(sample, "unsat.vnnlib")+",60\n", 3))
	const foreign = "other,m.onnx,p.vnnlib,0,error,1.0\n"
	config := Config{Results: write(t, filepath.Join(folder, "results.csv"), foreign), Resume: true}
	for remaining := 3; remaining > 0; remaining-- {
		b, err := Open(list, config)
		if err != nil || b.Remaining() != remaining {
			t.Fatalf("error %v, or not %d instances left", err, remaining)
		}
		ctx, cancel := context.WithCancel(t.Context())
		if err := b.Run(ctx, func(*Instance, *run.Outcome) { cancel() }); (err == nil) != (remaining == 1) {
			t.Fatalf("error %v with %d instances left", err, remaining)
		}
		cancel()
		b.Close()
		saved, _ := os.ReadFile(config.Results)
		if text := string(saved); !strings.HasPrefix(text, foreign) || strings.Count(text, ",unsat,") != 4-remaining || strings.Contains(text, "torn") {
			t.Fatalf("the results are:\n%s", text)
		}
		write(t, config.Results, string(saved)+`torn,"a row`)
	}
}

func TestRunsThatShareAResultsFile(t *testing.T) {
	folder := t.TempDir()
	results := filepath.Join(folder, "results.csv")
	run := func(category, model, verdict string, resume bool) (rows string, witnesses int) {
		suite := filepath.Join(folder, category)
		if err := errors.Join(os.RemoveAll(suite), os.CopyFS(suite, os.DirFS("../../../testdata/cases/no_relu")),
			os.Rename(filepath.Join(suite, verdict+".vnnlib"), filepath.Join(suite, "p.vnnlib"))); err != nil {
			t.Fatal(err)
		}
		b, err := Open(write(t, filepath.Join(suite, "instances.csv"), model+",p.vnnlib"), Config{Results: results, Resume: resume, Overwrite: !resume})
		if err != nil {
			t.Fatal(err)
		}
		_ = b.Run(t.Context(), func(*Instance, *run.Outcome) {}) // the rows tell
		b.Close()
		saved, _ := os.ReadFile(results)
		files, _ := os.ReadDir(b.Counterexamples)
		return string(saved), len(files)
	}
	run("a", "typo.onnx", "sat", true)
	if rows, _ := run("a", "model.onnx", "sat", true); strings.Contains(rows, "typo") {
		t.Errorf("a mended row left its error behind:\n%s", rows)
	}
	if rows, witnesses := run("b", "model.onnx", "sat", true); witnesses != 2 {
		t.Errorf("%d counterexamples for:\n%s", witnesses, rows)
	}
	if _, witnesses := run("a", "model.onnx", "unsat", false); witnesses != 1 {
		t.Errorf("%d counterexamples are left after one instance was proved, want 1", witnesses)
	}
}

// oneInstance returns a list in a new folder, whose one row is unsat.
func oneInstance(t *testing.T) (list string, config Config) {
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS("../../../testdata/cases/no_relu")); err != nil {
		t.Fatal(err)
	}
	list = write(t, filepath.Join(folder, "instances.csv"), "model.onnx,unsat.vnnlib")
	return list, Config{Results: filepath.Join(folder, "results.csv"), Resume: true}
}

func TestOneRunAtATimeHasAResultsFile(t *testing.T) {
	list, config := oneInstance(t)
	first := fixture.Must(Open(list, config))
	if _, err := Open(list, config); err == nil || !strings.Contains(err.Error(), "another run is writing") {
		t.Errorf("the second run gets %v", err)
	}
	first.Close()
	fixture.Must(Open(list, config)).Close()
	if _, err := os.Stat(config.Results + ".lock"); err == nil {
		t.Error("the lock is left behind")
	}
}

func TestAFileThatChangesDuringItsRowIsNotVouchedFor(t *testing.T) {
	list, config := oneInstance(t)
	config.Start = func(ctx context.Context, j *run.Job) func(context.Context) *run.Outcome {
		out := j.Run(ctx)
		write(t, j.Property, "; now it is another")
		return func(context.Context) *run.Outcome { return out }
	}
	b := fixture.Must(Open(list, config))
	if err := b.Run(t.Context(), func(*Instance, *run.Outcome) {}); err != nil {
		t.Fatal(err)
	}
	b.Close()
	b = fixture.Must(Open(list, config))
	defer b.Close()
	if b.Remaining() != 1 {
		t.Error("the verdict on the old property is kept")
	}
}

func TestAKilledRunMayLeaveTheRowThatItReplaced(t *testing.T) {
	list, config := oneInstance(t)
	var rows string
	for _, remaining := range []int{1, 0} {
		b := fixture.Must(Open(list, config))
		if err := b.Run(t.Context(), func(*Instance, *run.Outcome) {}); err != nil || b.Remaining() != remaining {
			t.Fatalf("error %v; %d instances ran, want %d", err, b.Remaining(), remaining)
		}
		b.Close()
		rows = string(fixture.Must(os.ReadFile(config.Results)))
		write(t, config.Results, strings.Replace(rows, ",unsat,", ",sat,", 1)+rows)
	}
	if strings.Count(rows, "\n") != 1 || !strings.Contains(rows, ",unsat,") {
		t.Errorf("the results are:\n%s", rows)
	}
}
