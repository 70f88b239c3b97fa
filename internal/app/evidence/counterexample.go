package evidence

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"path/filepath"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/perturb"
	"github.com/lodestar-verifier/lodestar/property"
)

func fileName(s lodestar.Sample) string {
	return fmt.Sprintf("sample_%d_label_%d_rival_%d", s.Index, s.Label, s.Rival)
}

// saveCounterexample writes a sample's exact values as a VNN-COMP result file, if the study keeps them.
// It adds the attack in words and, for an image, a PNG of 16 bits, since a small epsilon would vanish in 8.
func (l *Log) saveCounterexample(s lodestar.Sample) error {
	folder := l.study.Counterexamples
	if folder == "" || s.Counterexample == nil {
		return nil
	}
	err := save(folder, fileName(s)+".counterexample", func(w *bytes.Buffer) error {
		return vnnlib.WriteResult(w, lodestar.Sat.String(), l.variables(), s.Counterexample.Values)
	})
	if err == nil && s.Attack != nil {
		err = fileio.WriteFile(filepath.Join(folder, fileName(s)+".txt"), []byte(l.inWords(s)))
	}
	layout := l.question.Layout()
	if err != nil || layout.Size() == 0 {
		return err
	}
	return save(folder, fileName(s)+".png", func(w *bytes.Buffer) error {
		return png.Encode(w, picture(layout, s.Counterexample.Inputs))
	})
}

// variables returns a query that declares what those of the study do, and says nothing.
func (l *Log) variables() *property.Query {
	inputs := l.study.Network.Inputs()
	if o := l.study.Options; o.Brightness != 0 || o.Contrast != 0 {
		inputs = perturb.LitInputs
	}
	return &property.Query{Declarations: property.Flat(inputs, l.study.Network.Outputs())}
}

func (l *Log) inWords(s lodestar.Sample) string {
	text := describeAttack(l.question, s) + "\n"
	if l.study.Data.Image {
		return text
	}
	return text + run.Listing(l.question.Names(), s.Counterexample.Inputs, s.Counterexample.Outputs)
}

func describeAttack(r *lodestar.RobustnessReport, s lodestar.Sample) string {
	return fmt.Sprintf("sample %d: %s is taken for %s with %v", s.Index, words.Printable(r.Class(s.Label)),
		words.Printable(r.Class(s.Rival)), s.Attack)
}

// readCounterexample gives a sample its saved counterexample, if that is there and replays.
func (l *Log) readCounterexample(folder string, s *lodestar.Sample) {
	text, err := fileio.ReadText(filepath.Join(folder, fileName(*s)+".counterexample"))
	if err != nil {
		return
	}
	if point, err := vnnlib.ParseInputs(string(text), l.variables()); err == nil {
		l.question.Replay(s, point[0])
	}
}

// picture draws inputs as an image.
func picture(l perturb.Layout, inputs []float64) image.Image {
	level := func(channel, pixel int) uint16 {
		return uint16(math.Round(inputs[l.Index(channel, pixel/l.Width, pixel%l.Width)] * math.MaxUint16))
	}
	bounds := image.Rect(0, 0, l.Width, l.Height)
	if l.Channels < 3 {
		grey := image.NewGray16(bounds)
		for i := range l.Height * l.Width {
			grey.SetGray16(i%l.Width, i/l.Width, color.Gray16{Y: level(0, i)})
		}
		return grey
	}
	colour := image.NewRGBA64(bounds)
	for i := range l.Height * l.Width {
		colour.SetRGBA64(i%l.Width, i/l.Width, color.RGBA64{
			R: level(0, i), G: level(1, i), B: level(2, i), A: math.MaxUint16,
		})
	}
	return colour
}
