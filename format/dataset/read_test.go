package dataset

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type files map[string][]byte

func (f files) write(t *testing.T) string {
	dir := t.TempDir()
	for name, data := range f {
		path := filepath.Join(dir, name)
		if strings.HasSuffix(name, ".gz") {
			var packed bytes.Buffer
			w := gzip.NewWriter(&packed)
			w.Write(data)
			w.Close()
			data = packed.Bytes()
		}
		os.MkdirAll(filepath.Dir(path), 0o777)
		if err := os.WriteFile(path, data, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func (f files) zipped() []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, data := range f {
		w, _ := archive.Create(name)
		w.Write(data)
	}
	archive.Close()
	return out.Bytes()
}

func npy(descr, fortran, shape string, values any) []byte {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", descr, fortran, shape)
	var order binary.ByteOrder = binary.LittleEndian
	if descr[0] == '>' {
		order = binary.BigEndian
	}
	data, _ := binary.Append(append([]byte("\x93NUMPY\x01\x00"), byte(len(header)), 0), order, []byte(header))
	data, _ = binary.Append(data, order, values)
	return data
}

func idx(values []byte, shape ...uint32) []byte {
	data, _ := binary.Append([]byte{0, 0, 8, byte(len(shape))}, binary.BigEndian, shape)
	return append(data, values...)
}

func onePixel(c color.Color) []byte {
	var img interface {
		image.Image
		Set(x, y int, c color.Color)
	} = image.NewNRGBA(image.Rect(0, 0, 1, 1))
	if _, grey := c.(color.Gray); grey {
		img = image.NewGray(img.Bounds())
	}
	img.Set(0, 0, c)
	var out bytes.Buffer
	png.Encode(&out, img)
	return out.Bytes()
}

func summary(s *Set) string {
	if s == nil {
		return "none"
	}
	return fmt.Sprint(s.Shape, s.Inputs[:min(8, len(s.Inputs))], s.Labels, s.Classes, s.Image)
}

func TestRead(t *testing.T) {
	record := func(label, pixel byte) []byte {
		return append([]byte{label}, bytes.Repeat([]byte{pixel}, cifarPixels)...)
	}
	white, red := onePixel(color.Gray{255}), onePixel(color.NRGBA{255, 0, 51, 128})
	labels := npy("<i8", "False", "2,", []int64{1, 0})
	for name, c := range map[string]struct {
		files       files
		path        string
		train, test string
	}{
		"IDX, nested, with a gzipped twin": {files{
			"raw/train-images-idx3-ubyte": idx([]byte{0, 51, 255, 0}, 2, 1, 2), "raw/train-images-idx3-ubyte.gz": nil,
			"raw/train-labels-idx1-ubyte.gz": idx([]byte{3, 1}, 2),
			"raw/t10k-images.idx3-ubyte":     idx([]byte{255, 255}, 1, 1, 2),
			"raw/t10k-labels.idx1-ubyte":     idx([]byte{2}, 1),
		}, "", "[1 1 2] [0 0.2 1 0] [3 1] [] true", "[1 1 2] [1 1] [2] [] true"},
		"CIFAR": {files{
			"data_batch_1.bin": record(1, 0), "data_batch_2.bin.gz": record(0, 9),
			"test_batch.bin": record(1, 255), "batches.meta.txt": []byte("ship\ncat\n"),
		}, "", "[3 32 32] [0 0 0 0 0 0 0 0] [1 0] [ship cat] true", "[3 32 32] [1 1 1 1 1 1 1 1] [1] [ship cat] true"},
		"CIFAR-100": {files{
			"train.bin": append([]byte{0}, record(2, 51)...), "test.bin": append([]byte{2}, record(1, 255)...),
			"fine_label_names.txt":   []byte("apple\nbear\nbee\n"),
			"coarse_label_names.txt": []byte("fruit\nbeast\ninsect\n"),
		}, "", "[3 32 32] [0.2 0.2 0.2 0.2 0.2 0.2 0.2 0.2] [2] [apple bear bee] true",
			"[3 32 32] [1 1 1 1 1 1 1 1] [1] [apple bear bee] true"},
		"Fortran order": {files{
			"X.npy": npy(">f8", "True", "2, 2, 2", []float64{-1, 5, 3, 7, 2, 6, 4, 8}), "y.npy": labels,
		}, "X.npy", "[2 2] [-1 2 3 4 5 6 7 8] [1 0] [] false", "none"},
		"npz, channels last, one-hot and named": {files{"d.npz": files{
			"x_train.npy": npy("|u1", "False", "1, 2, 1, 3", []byte{0, 51, 102, 153, 204, 255}),
			"y_train.npy": npy("<f2", "False", "1, 2", []uint16{0, 0x3c00}),
			"x_test.npy":  npy("<i2", "False", "1, 2, 1, 3", []int16{255, 0, 0, 0, 0, 0}),
			"y_test.npy":  npy("<U3", "False", "1,", []rune("ox\x00")),
		}.zipped()}, "d.npz", "[3 2 1] [0 0.6 0.2 0.8 0.4 1] [1] [] true", "[3 2 1] [1 0 0 0 0 0] [0] [ox] true"},
		"images, one class called train": {files{
			"car/a.png": white, "train/b.PNG": red, "train/.DS_Store": nil, "labels.csv": nil,
		}, "", "[3 1 1] [1 1 1 1 0 0.2] [0 1] [car train] true", "none"},
		"images in parts, a class missing": {files{
			"train/a/1.png": white, "train/b/1.png": white, "val/b/1.png": white,
		}, "", "[1 1 1] [1 1] [0 1] [a b] true", "[1 1 1] [1] [1] [a b] true"},
		"numbered classes": {files{"10/a.png": white, "2/a.png": white}, "", "[1 1 1] [1 1] [10 2] [] true", "none"},
		"tables": {files{"train.csv": []byte("1,b\n2,a\n"), "test.tsv.gz": []byte("3\tb\n")}, "",
			"[1] [1 2] [1 0] [a b] false", "[1] [3] [1] [a b] false"},
	} {
		path := filepath.Join(c.files.write(t), c.path)
		var opts Options
		if c.path == "d.npz" {
			opts.Pixels = BytePixels
		}
		train, test, err := Read(path, opts)
		if err != nil || summary(train) != c.train || summary(test) != c.test {
			t.Errorf("%s: got %s and %s, %v", name, summary(train), summary(test), err)
		}
		if test == nil {
			test = train
		}
		if alone, err := ReadTest(path, opts); err != nil || summary(alone) != summary(test) {
			t.Errorf("%s: the test part alone is %s, %v", name, summary(alone), err)
		}
	}
}

func TestRefusals(t *testing.T) {
	x := npy("<f4", "False", "2, 1", []float32{1, 2})
	for want, f := range map[string]files{
		"no data set here":             {"notes.md": nil},
		"name one file":                {"a.csv": nil, "b.csv": nil},
		"it has no labels":             {"x.npy": x},
		"y.npy: it has 1 labels for 2": {"x.npy": x, "y.npy": npy("|u1", "False", "1,", []byte{0})},
		"not plain numbers":            {"x.npy": npy("|O", "False", "1,", []byte{0})},
		"element 0 is NaN":             {"x.npy": npy("<f4", "False", "1,", []uint32{0x7fc00000}), "y.npy": x},
		"cut short":                    {"images-ubyte": idx([]byte{1}, 60000, 28, 28)},
		"limit":                        {"images-ubyte": idx(nil, 1<<31, 1<<31, 1<<31)},
		"CIFAR records":                {"test_batch.bin": {1, 2, 3}},
		"1.png: not a sound":           {"a/1.png": {1}, "b/1.png": {1}},
		"input columns are not those":  {"train.csv": []byte("a,b,y\n1,2,0\n"), "test.csv": []byte("b,a,y\n1,2,0\n")},
		"images need labels":           {"1.png": onePixel(color.Gray{})},
		`class "c" is not among`:       {"train.csv": []byte("1,a\n2,b\n"), "test.csv": []byte("1,c\n")},
	} {
		dir := f.write(t)
		_, _, err := Read(dir, Options{})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), dir) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMatrixWithTargets(t *testing.T) {
	dir := files{"arm.npy": npy("<f4", "False", "2, 3", []float32{1, 2, 3, 4, 5, 6})}.write(t)
	set, err := ReadTest(dir, Options{Target: "2-"})
	if err != nil || !slices.Equal(set.Inputs, []float32{1, 4}) ||
		!slices.Equal(set.Slice(1, 2).Target(0), []float32{5, 6}) {
		t.Errorf("got %+v, %v", set, err)
	}
}

func TestFit(t *testing.T) {
	set := &Set{Shape: []int{3, 2, 2}, Inputs: []float32{0, 1, 2, 3, 10, 11, 12, 13, 20, 21, 22, 23}}
	for _, c := range []struct {
		shape  []int
		second float32
	}{{[]int{1, 12}, 1}, {[]int{1, 3, 2, 2}, 1}, {[]int{1, 2, 2, 3}, 10}} {
		if got, err := set.Fit(c.shape); err != nil || got.Inputs[1] != c.second {
			t.Errorf("%v: got %v, %v", c.shape, got, err)
		}
	}
	for _, shape := range [][]int{{1, 11}, {1, 6, 2}} {
		if _, err := set.Fit(shape); err == nil {
			t.Errorf("%v fits", shape)
		}
	}
}

func FuzzArray(f *testing.F) {
	f.Add(idx([]byte{0, 51, 255, 0}, 2, 1, 2))
	f.Add(npy(">f8", "True", "2, 1, 2", []float64{1, 2, 3, 4}))
	f.Add(npy("<U1", "False", "2,", []rune("ab")))
	f.Fuzz(func(t *testing.T, data []byte) {
		a, err := parseArray(data)
		if err != nil {
			return
		}
		set, err := a.samples(Options{})
		if err != nil {
			set = &Set{Shape: []int{1}, Inputs: make([]float32, a.shape[0])}
		}
		if a.label(set) == nil {
			checkConsistent(t, set)
		}
	})
}

func TestOnlyTablesHaveColumns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "batch.bin")
	if err := os.WriteFile(path, make([]byte, cifarPixels+1), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, opts := range []Options{{Target: "3"}, {Ignore: "1"}} {
		if _, err := ReadTest(path, opts); err == nil || !strings.Contains(err.Error(), "has no columns") {
			t.Errorf("%+v: got %v", opts, err)
		}
	}
}
