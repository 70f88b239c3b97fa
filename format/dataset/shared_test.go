package dataset_test

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
)

func shared(tb testing.TB, name string) string {
	return fixture.Shared(tb, "datasets", name)
}

var interleaved = dataset.Options{Pixels: dataset.BytePixels, Shape: []int{32, 32, 3}}

func TestPublicData(t *testing.T) {
	for _, c := range []struct {
		name          string
		count         int
		shape, labels []int
	}{
		{"mnist", 10000, []int{1, 28, 28}, []int{7, 2, 1, 0, 4}},
		{"mnist/t10k-images-idx3-ubyte.gz", 10000, []int{1, 28, 28}, []int{7, 2, 1, 0, 4}},
		{"fashion-mnist", 900, []int{1, 28, 28}, nil},
		{"cifar10/cifar10_test_first100.csv.gz", 100, []int{3, 32, 32}, []int{3, 8, 8, 0, 6}},
		{"cifar10/jpeg_test.bin.gz", 1000, []int{3, 32, 32}, nil},
	} {
		var opts dataset.Options
		if strings.Contains(c.name, ".csv") {
			opts = interleaved
		}
		set, err := dataset.ReadTest(shared(t, c.name), opts)
		if err != nil {
			t.Fatal(err)
		}
		if set.Len() != c.count || !slices.Equal(set.Shape, c.shape) ||
			!slices.Equal(set.Labels[:len(c.labels)], c.labels) ||
			!set.Image || slices.Max(set.Inputs) != 1 || set.ClassCount() != 10 {
			t.Errorf("%s: %d samples of shape %v, labels %v...", c.name, set.Len(), set.Shape, set.Labels[:5])
		}
	}
}

func TestInterleavedTableBecomesPlanar(t *testing.T) {
	set, err := dataset.ReadTest(shared(t, "cifar10/cifar10_test_first100.csv.gz"), interleaved)
	if err != nil {
		t.Fatal(err)
	}
	for at, want := range map[int]float64{0: 158, 1024: 112, 2048: 49, 1: 159} {
		if got := math.Round(255 * float64(set.Inputs[at])); got != want {
			t.Errorf("value %d is %v/255, want %v/255", at, got, want)
		}
	}
}

func BenchmarkMNIST(b *testing.B) {
	dir := shared(b, "mnist")
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			if _, _, err := dataset.Read(dir, dataset.Options{}); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("gunzip", func(b *testing.B) {
		files, _ := filepath.Glob(filepath.Join(dir, "*.gz"))
		for b.Loop() {
			for _, file := range files {
				if _, err := fileio.ReadFile(file); err != nil {
					b.Fatal(err)
				}
			}
		}
	})
}
