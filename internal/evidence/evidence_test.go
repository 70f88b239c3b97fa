package evidence

import (
	"image/png"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/shard"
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
	report, err := lodestar.Robustness(t.Context(), net, data, lodestar.RobustnessOptions{Epsilon: 0.005})
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	if err := SaveCounterexamples(folder, net, data, report); err != nil {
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
	if MakeFolder(folder) == nil {
		t.Error("a folder with files in it was accepted")
	}
}

func TestALogSavesAsItGoes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.csv")
	o := lodestar.RobustnessOptions{Target: new(1), Shard: lodestar.Shard{Index: 1, Count: 2}}
	l := NewLog(path, "", "a study", &dataset.Set{Labels: []int{0, 0, 1, 0, 0}}, o)
	l.next = time.Time{}
	l.Add(lodestar.Sample{Index: 4, Status: lodestar.Certified, Rival: -1})
	totals, err := Merge(path+".all", []string{path}, new(shard.Union))
	if err != nil || l.Due() != 2 || totals.Samples != 1 || totals.Missing != 3 {
		t.Errorf("%d samples are due, and the file gives %+v, %v", l.Due(), totals, err)
	}
}
