package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
)

// The most outputs that get a chart, the most samples in one, and the most samples that are drawn as maps.
const (
	maxCharts = 8
	maxBars   = 400
	maxMaps   = 6
)

// Ranges is a run of lodestar.SampleBounds.
type Ranges struct {
	*lodestar.SampleBoundsReport
	Subject string // names the model and the data
	Network *network.Network
	Rows    [][]string // the start of its table
	Widths  []float64  // of each sample's widest range
}

// Page returns the run's page.
func (r Ranges) Page() []byte {
	widths := slices.Sorted(slices.Values(r.Widths))
	h := heading{
		subject: r.Subject, title: "The range of each output within " + r.Within(),
		meaning: "However a sample moves within that, each output stays in its range. " +
			"The ranges are proved in real arithmetic, and may be wider than the model's true ones.",
		facts: []string{
			"Samples", words.Whole(len(r.Samples)), "Outputs", words.Whole(r.Network.Outputs()),
			"Time", duration(r.Seconds),
		},
	}
	if len(widths) > 0 {
		h.facts = append(h.facts, "Median width", number(widths[(len(widths)-1)/2]),
			"Widest", number(widths[len(widths)-1]))
	}
	return build(h, func(p *page) {
		if maps, ok := mapsOf(r.Network); ok {
			p.section("The maps", func() { r.maps(p, maps) })
		} else {
			p.section("The outputs", func() { r.charts(p) })
		}
		p.section("The table", func() { p.table(r.Rows) })
	})
}

func (r Ranges) charts(p *page) {
	outputs := r.Network.Outputs()
	if outputs > maxCharts {
		p.note(fmt.Sprintf("These are the first %d of %s.", maxCharts, words.Count(outputs, "output")))
	}
	p.grid(func() {
		for j := range min(outputs, maxCharts) {
			r.chart(p, j)
		}
	})
}

// chart draws the range of one output at each sample, in order of its value there.
func (r Ranges) chart(p *page, j int) {
	samples := slices.Clone(r.Samples)
	slices.SortStableFunc(samples, func(a, b lodestar.SampleRange) int { return cmp.Compare(a.Outputs[j], b.Outputs[j]) })
	samples = thin(samples, maxBars)
	name := r.Network.Features().OutputName(j)
	c := &chart{x: axis{label: "samples, in order of their value", integers: true}, y: axis{label: name}}
	c.x.include(-0.5, float64(len(samples))-0.5)
	var values, targets []point
	for i, s := range samples {
		c.y.include(s.Lower[j], s.Upper[j])
		values = append(values, point{float64(i), s.Outputs[j]})
		if s.Targets != nil {
			targets = append(targets, point{float64(i), s.Targets[j]})
		}
	}
	c.include(targets...)
	c.line("c0", "at the sample", values)
	caption := "Each bar is the range around one sample."
	if targets != nil {
		caption += " The dots are the targets."
	}
	if len(samples) < len(r.Samples) {
		caption += fmt.Sprintf(" %d samples of %s are shown, evenly spaced.", len(samples), words.Whole(len(r.Samples)))
	}
	p.figure("ranges", name, caption, func() {
		p.draw(c, func() {
			for i, s := range samples {
				low, high := point{float64(i), max(s.Lower[j], c.y.lo)}, point{float64(i), min(s.Upper[j], c.y.hi)}
				p.add(`<path class="span c0" d="%s"/>`, c.path(low, high))
			}
			for _, target := range targets {
				p.dot(c, "c1", target)
			}
		})
	})
}

// mapsOf reads a network's output as maps over an image, as in segmentation: one for each class, or just one.
func mapsOf(net *network.Network) (l layout, ok bool) {
	image, isImage := layoutOf(net.Layers[net.In[0]].Shape)
	shape := slices.DeleteFunc(slices.Clone(net.Layers[net.Out[0]].Shape), func(d int) bool { return d == 1 })
	switch {
	case !isImage || len(net.Out) != 1:
	case len(shape) == 2:
		l = layout{1, shape[0], shape[1], false}
	case len(shape) == 3 && shape[0] == image.height && shape[1] == image.width && shape[2] != image.width:
		l = layout{shape[2], shape[0], shape[1], true}
	case len(shape) == 3:
		l = layout{shape[0], shape[1], shape[2], false}
	}
	return l, min(l.height, l.width) > 1
}

func (r Ranges) maps(p *page, l layout) {
	if len(r.Samples) > maxMaps {
		p.note(fmt.Sprintf("These are the first %d of %s.", maxMaps, words.Count(len(r.Samples), "sample")))
	}
	p.grid(func() {
		for _, s := range r.Samples[:min(len(r.Samples), maxMaps)] {
			p.mapsOfSample(l, s)
		}
	})
}

// mapsOfSample draws at each pixel the top class, the widest range, and whether the ranges keep that class on top.
// Of a single map it draws the value and the range.
func (p *page) mapsOfSample(l layout, s lodestar.SampleRange) {
	area := l.height * l.width
	tops, widths := make([]float64, area), make([]float64, area)
	kept := make([]float64, area)
	var topShades, widthShades axis
	count := 0
	for pixel := range area {
		top, keeps := l.top(s, pixel)
		tops[pixel] = float64(top)
		if l.channels == 1 {
			tops[pixel] = s.Outputs[pixel]
		}
		if keeps {
			kept[pixel] = 1
			count++
		}
		for c := range l.channels {
			i := l.index(c, pixel)
			widths[pixel] = min(max(widths[pixel], s.Upper[i]-s.Lower[i]), math.MaxFloat32)
		}
	}
	topShades.include(tops...)
	widthShades.include(0, slices.Max(widths))
	topShades.pad(0)
	widthShades.pad(0)
	caption := fmt.Sprintf("In the map of widths, black is 0 and white is %.4g.", widthShades.hi)
	if l.channels > 1 {
		caption += fmt.Sprintf(" %s of the pixels, in white, are proved to keep their class.",
			percent(float64(count)/float64(area)))
	}
	grey := layout{1, l.height, l.width, false}
	p.figure("maps", fmt.Sprint("Sample ", s.Index), caption, func() {
		p.add(`<div class="pictures">`)
		p.picture("output", grey.encode(tops, []axis{topShades}))
		p.picture("width", grey.encode(widths, []axis{widthShades}))
		if l.channels > 1 {
			p.picture("proved", grey.encode(kept, []axis{{hi: 1}}))
		}
		p.add("</div>")
	})
}

// top returns the class with the highest score at a pixel, and whether its range lies above all the others.
func (l layout) top(s lodestar.SampleRange, pixel int) (top int, keeps bool) {
	for c := range l.channels {
		if s.Outputs[l.index(c, pixel)] > s.Outputs[l.index(top, pixel)] {
			top = c
		}
	}
	for c := range l.channels {
		if c != top && !(s.Upper[l.index(c, pixel)] < s.Lower[l.index(top, pixel)]) {
			return top, false
		}
	}
	return top, true
}
