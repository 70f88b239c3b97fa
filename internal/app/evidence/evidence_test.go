package evidence

import (
	"errors"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/app/shard"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// The model takes its channels last, and its two scores are nearly tied, so the counterexample
// must look like the sample.
func TestAPictureShowsTheSampleInItsOwnLayout(t *testing.T) {
	data := &dataset.Set{Shape: []int{3, 2, 4}, Image: true, Labels: []int{0}}
	for i := range data.Size() {
		data.Inputs = append(data.Inputs, float32(i+1)/32)
	}
	weight := network.Tensor{Shape: network.Shape{2, 24}, F32: make([]float32, 48)}
	weight.F32[0] = 1
	b := network.NewBuilder(network.Float32)
	flat := b.Add(network.Reshape{Shape: network.Shape{1, 24}}, b.Input("x", network.Shape{1, 2, 4, 3}))
	net, _ := b.Network(b.Add(network.Dense{Weight: weight, Bias: network.Tensor{Shape: network.Shape{2}, F32: []float32{0, 0.03}}}, flat))
	folder := t.TempDir()
	study := &Study{Network: net, Data: data, Options: lodestar.RobustnessOptions{Epsilon: 0.005}, Counterexamples: folder}
	log := fixture.Must(Open(study))
	if err := log.Add(fixture.Must(lodestar.Robustness(t.Context(), net, data, study.Options)).Samples[0]); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(filepath.Join(folder, "sample_0_label_0_rival_1.png"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	img, err := png.Decode(file)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range data.Inputs {
		r, g, b, _ := img.At(i%4, i/4%2).RGBA()
		if got := float64([]uint32{r, g, b}[i/8]) / math.MaxUint16; math.Abs(got-float64(want)) > 0.0051 {
			t.Errorf("value %d is %v, want about %v", i, got, want)
		}
	}
	if _, err := Open(study); err == nil {
		t.Error("a folder with files in it was accepted")
	}
}

// newStudy has four samples, of which the odd ones can be attacked.
func newStudy(t *testing.T) *Study {
	t.Chdir(t.TempDir())
	b := network.NewBuilder(network.Float32)
	net, _ := b.Network(b.Add(network.Reshape{Shape: network.Shape{2}}, b.Input("x", network.Shape{1, 2})))
	data := &dataset.Set{Shape: []int{2}, Inputs: []float32{9, 0, 1, 0, 0, 9, 0, 1}, Labels: []int{0, 0, 1, 1}}
	return &Study{Network: net, Data: data, Options: lodestar.RobustnessOptions{Epsilon: 1}, Spare: "spare.csv"}
}

func TestAStudyWithNoResultsFileKeepsASpareUntilItEnds(t *testing.T) {
	study := newStudy(t)
	whole := fixture.Must(lodestar.Robustness(t.Context(), study.Network, study.Data, study.Options))
	open := func(done int) *Log {
		t.Helper()
		log := fixture.Must(Open(study))
		if len(log.Done) != done {
			t.Fatalf("resumed %d samples, want %d", len(log.Done), done)
		}
		return log
	}
	lasting := open(0)
	if lasting.Add(whole.Samples[0]); lasting.Path != "" {
		t.Error("a short run wrote a file")
	}
	lasting.spareDue = time.Time{}
	lasting.Add(whole.Samples[1])
	lasting.Add(whole.Samples[2])
	lasting.table.Close() // killed
	open(3).Finish(nil)

	study.Options.Epsilon = 0.75
	interrupted := open(0)
	interrupted.Add(whole.Samples[0])
	interrupted.Finish(&lodestar.RobustnessReport{Samples: whole.Samples[:1]})
	if err := open(1).Finish(whole); err != nil || len(fixture.Must(os.ReadDir("."))) > 0 {
		t.Errorf("files are left, or %v", err)
	}
}

// A run that is killed never reaches Finish.
func TestAKilledStudyKeepsItsRowsAndCounterexamples(t *testing.T) {
	study := newStudy(t)
	study.Results, study.Counterexamples, study.Resume = "rows.csv", "found", true
	net, data := study.Network, study.Data
	whole := fixture.Must(lodestar.Robustness(t.Context(), net, data, study.Options)).Samples
	killed := fixture.Must(Open(study))
	_, err := Merge("none.csv", []string{"rows.csv"}, new(shard.Union))
	if err := errors.Join(err, killed.Add(whole[3]), killed.Add(whole[0])); err != nil {
		t.Fatal(err)
	}
	if totals, err := Merge("all.csv", []string{"rows.csv"}, new(shard.Union)); err != nil || totals.Samples != 2 || totals.Missing != 2 {
		t.Errorf("the file gives %+v, %v", totals, err)
	}
	killed.table.WriteString("1,0,0,certified,,1,0.0") // a line that was cut short
	killed.table.Close()

	log := fixture.Must(Open(study))
	log.Finish(nil)
	if len(log.Done) != 2 || log.Done[1].Status != lodestar.Certified || !reflect.DeepEqual(log.Done[0].Counterexample, whole[3].Counterexample) {
		t.Fatalf("resumed with %+v", log.Done)
	}
	var examined []int
	o := study.Options
	o.Threads, o.Done, o.Progress = 1, log.Done, func(s lodestar.Sample) { examined = append(examined, s.Index) }
	if r := fixture.Must(lodestar.Robustness(t.Context(), net, data, o)); !slices.Equal(examined, []int{1, 2}) || r.CertifiedAccuracy != 0.5 || len(r.Samples) != 4 {
		t.Errorf("examined %v, and got %+v", examined, r)
	}

	if err := os.WriteFile("found/sample_3_label_1_rival_0.counterexample", []byte("sat\n((X_0 0) (X_1 1))"), 0o666); err != nil {
		t.Fatal(err)
	}
	log = fixture.Must(Open(study))
	if log.Finish(nil); len(log.Done) != 1 {
		t.Errorf("a counterexample that does not replay was believed: %+v", log.Done)
	}
	data.Inputs[0]++
	if _, err := Open(study); err == nil || !strings.Contains(err.Error(), "other weights, data") {
		t.Errorf("resuming with other data gave %v", err)
	}
}
