package dataset

import (
	"bytes"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/bmp"
)

func TestImageFormats(t *testing.T) {
	encoders := map[string]func(io.Writer, image.Image) error{
		"a/1.jpg": func(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, &jpeg.Options{Quality: 100}) },
		"a/1.gif": func(w io.Writer, m image.Image) error { return gif.Encode(w, m, nil) },
		"a/1.bmp": bmp.Encode,
	}
	// A darker lower half shows the order of rows, and the sizes that of the axes.
	palette := color.Palette{color.RGBA{255, 102, 51, 255}, color.RGBA{51, 0, 102, 255}}
	img := image.NewPaletted(image.Rect(0, 0, 16, 32), palette)
	for i := len(img.Pix) / 2; i < len(img.Pix); i++ {
		img.Pix[i] = 1
	}
	for name, encode := range encoders {
		var data bytes.Buffer
		if err := encode(&data, img); err != nil {
			t.Fatal(err)
		}
		set, err := ReadTest(files{name: data.Bytes(), "b" + name[1:]: data.Bytes()}.write(t), Options{})
		if err != nil || !slices.Equal(set.Shape, []int{3, 32, 16}) {
			t.Fatalf("%s: got %s, %v", name, summary(set), err)
		}
		for i, got := range set.Input(0) {
			if want := [...]float64{1, 0.2, 0.4, 0, 0.2, 0.4}[i/256]; math.Abs(float64(got)-want) > 0.01 {
				t.Fatalf("%s: value %d is %v, want %v", name, i, got, want)
			}
		}
	}
}

func TestADecoderThatPanicsGivesAnError(t *testing.T) {
	image.RegisterFormat("faulty", "FAULTY", func(io.Reader) (image.Image, error) { panic("out of range") },
		func(io.Reader) (image.Config, error) { return image.Config{Width: 2, Height: 2}, nil })
	var sound bytes.Buffer
	if err := bmp.Encode(&sound, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		t.Fatal(err)
	}
	dir := files{"a/1.bmp": sound.Bytes(), "a/2.bmp": sound.Bytes(), "b/3.bmp": []byte("FAULTY")}.write(t)
	_, err := ReadTest(dir, Options{})
	if err == nil || !strings.Contains(err.Error(), "3.bmp: not a sound") {
		t.Errorf("got the error %v", err)
	}
}
