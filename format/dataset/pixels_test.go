package dataset

import (
	"image/color"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/network"
)

// trainedOn returns a model with an input of the given shape, and a record of its pixels.
func trainedOn(t *testing.T, record Pixels, shape ...int) *network.Network {
	b := network.NewBuilder(network.Float32)
	net, err := b.Network(b.Add(network.ReLU, b.Input("x", shape)))
	if err != nil {
		t.Fatal(err)
	}
	net.Names.Pixels = string(record)
	return net
}

func TestValuesNeverMakePixels(t *testing.T) {
	dir := files{
		"counts.npy":   npy("|u1", "False", "1, 2, 2", []byte{0, 51, 255, 0}),
		"shares.npy":   npy("<f4", "False", "1, 2, 2", []float32{0, 0.5, 1, 0}),
		"signed.npy":   npy("<f4", "False", "1, 2, 1, 3", []float32{-1, 2, 3, 4, 5, 6}),
		"colour.npy":   npy("<f4", "False", "1, 2, 1, 3", []float32{0, 0.5, 1, 0, 0.5, 1}),
		"bare.npy":     npy("|u1", "False", "2, 2", []byte{0, 51, 255, 0}),
		"1023.csv":     []byte(strings.Repeat("51,", 1022) + "51"),
		"1024.csv":     []byte(strings.Repeat("51,", 1023) + "51"),
		"12.csv":       []byte(strings.Repeat("51,", 11) + "51"),
		"3072.csv":     []byte(strings.Repeat("1,", 3071) + "1"),
		"images-ubyte": idx([]byte{0, 1}, 1, 1, 2),
		"white.png":    onePixel(color.Gray{255}),
	}.write(t)
	const (
		asked    = "may or may not be images; set the option Pixels"
		counts   = "[2 2] [0 51 255 0] [] [] false"
		pictures = "[1 2 2] [0 0.2 1 0] [] [] true"
	)
	for _, c := range []struct {
		file string
		opts Options
		want string // in the summary, or in the error
	}{
		{"counts.npy", Options{}, asked},
		{"counts.npy", Options{Unperturbed: true}, asked},
		{"counts.npy", Options{Pixels: NoPixels}, counts},
		{"counts.npy", Options{Pixels: BytePixels}, pictures},
		{"counts.npy", Options{Pixels: UnitPixels}, "sample 0 holds 51, which is no pixel from 0 to 1"},
		{"counts.npy", Options{Pixels: "256"}, "give 255, 1 or none"},
		{"counts.npy", Options{Model: trainedOn(t, "", 4)}, asked},
		{"counts.npy", Options{Model: trainedOn(t, NoPixels, 4)}, counts},
		{"counts.npy", Options{Model: trainedOn(t, BytePixels, 4)}, pictures},
		{"counts.npy", Options{Model: trainedOn(t, BytePixels, 4), Pixels: NoPixels}, counts},
		{"counts.npy", Options{Model: trainedOn(t, UnitPixels, 4)}, "trained on pixels from 0 to 1, but"},
		{"shares.npy", Options{}, asked},
		{"shares.npy", Options{Unperturbed: true}, "[0 0.5 1 0]"},
		{"shares.npy", Options{Model: trainedOn(t, BytePixels, 4)}, "trained on pixels from 0 to 255, but"},
		{"signed.npy", Options{}, "[2 1 3] [-1 2 3 4 5 6] [] [] false"},
		{"colour.npy", Options{Unperturbed: true, Model: trainedOn(t, "", 6)}, asked},
		{"colour.npy", Options{Pixels: UnitPixels}, "[3 2 1] [0 0 0.5 0.5 1 1] [] [] true"},
		{"bare.npy", Options{Model: trainedOn(t, "", 4)}, asked},
		{"bare.npy", Options{Model: trainedOn(t, BytePixels, 4)}, pictures},
		{"1023.csv", Options{}, "[1023] [51 51"},
		{"1024.csv", Options{}, asked},
		{"1024.csv", Options{Shape: []int{1024}}, "[1024] [51 51"},
		{"1024.csv", Options{Pixels: BytePixels}, "[1 32 32] [0.2 0.2"},
		{"3072.csv", Options{Unperturbed: true}, asked},
		{"3072.csv", Options{Pixels: UnitPixels}, "set the option Shape to 3,32,32"},
		{"12.csv", Options{Model: trainedOn(t, BytePixels, 1, 3, 2, 2)}, "set the option Shape to 3,2,2"},
		{"images-ubyte", Options{}, "[1 1 2] [0 0.003921569] [] [] true"},
		{"images-ubyte", Options{Pixels: NoPixels}, "[1 2] [0 1] [] [] false"},
		{"white.png", Options{Pixels: NoPixels}, "leave out the option Pixels"},
		{"white.png", Options{Model: trainedOn(t, NoPixels, 1)}, "not read as pixels"},
		{"white.png", Options{Model: trainedOn(t, NoPixels, 1), Pixels: BytePixels}, "[1 1 1] [1] [] [] true"},
	} {
		c.opts.Unlabelled = true
		set, err := ReadTest(filepath.Join(dir, c.file), c.opts)
		got := summary(set)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s with %+v: got %s, want %s", c.file, c.opts, got, c.want)
		}
	}
}

func TestOnlyImagesHaveTheirLabelFirst(t *testing.T) {
	text := "7," + strings.Repeat("0,", 783) + "0\n2," + strings.Repeat("0,", 783) + "0"
	_, err := parseTable([]byte(text), Options{Pixels: NoPixels})
	if err == nil || !strings.Contains(err.Error(), "the option Target to 1 or 785") {
		t.Errorf("got %v", err)
	}
}

func TestFloat64IsKept(t *testing.T) {
	dir := files{
		"table.csv":  []byte("1,0.5,3\n1700000035,0.1,0.3\n"),
		"matrix.npy": npy("<f8", "True", "2, 3", []float64{1, 1700000035, 0.5, 0.1, 3, 0.3}),
	}.write(t)
	for _, name := range []string{"table.csv", "matrix.npy"} {
		set, err := ReadTest(filepath.Join(dir, name), Options{Target: "3"})
		if err != nil {
			t.Fatal(err)
		}
		if got := set.InputFor(network.Float64, 0); !slices.Equal(got, []float64{1, 0.5}) {
			t.Errorf("%s: the first sample is %v", name, got)
		}
		set = set.Slice(1, 2)
		for typ, want := range map[network.Type][]float64{
			network.Float64: {1700000035, 0.1},
			network.Float32: {1700000000, float64(float32(0.1))},
		} {
			if got := set.InputFor(typ, 0); !slices.Equal(got, want) || set.Targets64[0] != 0.3 {
				t.Errorf("%s in %v: got %v with target %v", name, typ, got, set.Targets64)
			}
		}
	}
}

func TestFitMovesChannelsToTheFront(t *testing.T) {
	var inputs vector
	for i := range 12 {
		inputs.add(float64(i) + 0.1)
	}
	got, err := numberSet([]int{2, 2, 3}, inputs).Fit([]int{1, 3, 2, 2})
	if err != nil || got.Inputs[1] != 3.1 || got.Inputs64[1] != 3.1 || inputs.double[1] != 1.1 {
		t.Errorf("got %+v, %v", got, err)
	}
}
