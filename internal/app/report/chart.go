package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

type point = [2]float64

// An axis maps values to the interval from 0 to 1.
type axis struct {
	label    string
	log      bool
	integers bool                 // ticks only at whole numbers
	format   func(float64) string // of a tick; nil for a plain number
	lo, hi   float64
	used     bool
}

func (a *axis) takes(x float64) bool { return math.Abs(x) < 1e100 && (x > 1e-100 || !a.log) }

// include widens the axis to hold values.
func (a *axis) include(values ...float64) {
	for _, x := range values {
		if a.takes(x) && a.used {
			a.lo, a.hi = min(a.lo, x), max(a.hi, x)
		} else if a.takes(x) {
			a.lo = x
			a.hi = x
			a.used = true
		}
	}
}

// pad widens the axis by a share of its length on both sides, and gives a length to one that has none.
func (a *axis) pad(share float64) {
	switch room := share * (a.hi - a.lo); {
	case a.log && !a.used:
		a.lo, a.hi = 1, 10
	case a.log:
		factor := max(math.Pow(a.hi/a.lo, share), math.Sqrt(4*a.lo/a.hi))
		a.lo, a.hi = a.lo/factor, a.hi*factor
	case a.hi-a.lo > 1e-12*math.Abs(a.hi)+1e-200:
		a.lo, a.hi = a.lo-room, a.hi+room
	case a.lo == 0:
		a.hi = 1
	default:
		a.lo, a.hi = a.lo-max(math.Abs(a.lo)/10, 1e-200), a.hi+max(math.Abs(a.hi)/10, 1e-200)
	}
}

func (a *axis) at(x float64) float64 {
	if a.log {
		return math.Log(x/a.lo) / math.Log(a.hi/a.lo)
	}
	return (x - a.lo) / (a.hi - a.lo)
}

// ticks returns a few round values on the axis.
func (a *axis) ticks() (values []float64) {
	if a.log {
		decades, factors := math.Log10(a.hi/a.lo), []float64{1}
		if decades < 2 {
			factors = []float64{1, 2, 5}
		}
		for e := int(math.Floor(math.Log10(a.lo))); math.Pow10(e) <= a.hi; e += 1 + int(decades/6) {
			for _, f := range factors {
				values = append(values, f*math.Pow10(e))
			}
		}
		return slices.DeleteFunc(values, func(x float64) bool { return x < a.lo || x > a.hi })
	}
	rough := (a.hi - a.lo) / 6
	step := math.Pow10(int(math.Floor(math.Log10(rough))))
	factors := []float64{1, 2, 5, 10}
	step *= factors[slices.IndexFunc(factors, func(f float64) bool { return f*step >= rough || f == 10 })]
	if a.integers {
		step = max(step, 1)
	}
	for k := math.Ceil(a.lo/step - 1e-9); k*step <= a.hi+step*1e-9; k++ {
		values = append(values, k*step+0) // adding zero drops the sign of -0
	}
	return values
}

func (a *axis) spell(x float64) string {
	if a.format != nil {
		return a.format(x)
	}
	return strconv.FormatFloat(x, 'g', 13, 64)
}

// A chart is a pair of axes, and the lines on them.
type chart struct {
	x, y  axis
	lines []series
	left  float64 // the margin, which depends on the ticks
	wide  bool    // and taller, for a map
}

// A series is a line through points.
type series struct {
	swatch
	points []point
}

// The most points of a line that are drawn, and the margins of a chart.
const (
	maxPoints          = 1000
	top, right, bottom = 10, 22, 42
)

// colour returns the classes of the i-th series.
func colour(i int) string {
	if i%12 >= 6 {
		return fmt.Sprint("dashed c", i%6)
	}
	return fmt.Sprint("c", i%6)
}

// line adds a series, without the points that the axes cannot show.
func (c *chart) line(class, name string, points []point) {
	points = slices.DeleteFunc(points, func(v point) bool { return !c.x.takes(v[0]) || !c.y.takes(v[1]) })
	c.include(points...)
	c.lines = append(c.lines, series{swatch{class, name}, thin(points, maxPoints)})
}

func (c *chart) include(points ...point) {
	for _, v := range points {
		c.x.include(v[0])
		c.y.include(v[1])
	}
}

// thin returns at most n evenly spaced items, with the first and the last.
func thin[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	kept := make([]T, n)
	for i := range kept {
		kept[i] = items[i*(len(items)-1)/(n-1)]
	}
	return kept
}

func (c *chart) size() (width, height float64) {
	if c.wide {
		return 540, 430
	}
	return 460, 250
}

func (c *chart) pixel(v point) (x, y float64) {
	width, height := c.size()
	return c.left + c.x.at(v[0])*(width-c.left-right), height - bottom - c.y.at(v[1])*(height-top-bottom)
}

// path returns SVG's commands for a line through points.
func (c *chart) path(points ...point) markup {
	var text []byte
	for i, v := range points {
		x, y := c.pixel(v)
		text = fmt.Appendf(text, "%c%.1f %.1f", "ML"[min(i, 1)], x, y)
	}
	return markup(text)
}

// draw adds the chart, with whatever under adds below its lines.
func (p *page) draw(c *chart, under func()) {
	c.x.pad(0)
	c.y.pad(0.03)
	width, height := c.size()
	for _, y := range c.y.ticks() {
		c.left = max(c.left, 30+7.5*float64(len(c.y.spell(y))))
	}
	p.add(`<svg role="img" aria-label="%s against %s" viewBox="0 0 %g %g">`, c.y.label, c.x.label, width, height)
	p.axes(c)
	if under != nil {
		under()
	}
	var swatches []swatch
	for _, s := range c.lines {
		p.add(`<path class="series %s" d="%s"/>`, s.class, c.path(s.points...))
		if len(s.points) == 1 {
			p.dot(c, s.class, s.points[0])
		}
		if s.name != "" {
			swatches = append(swatches, s.swatch)
		}
	}
	p.add("</svg>")
	p.legend(swatches...)
}

func (p *page) axes(c *chart) {
	width, height := c.size()
	for _, v := range c.y.ticks() {
		_, y := c.pixel(point{c.x.lo, v})
		p.level(c, "rule", v)
		p.add(`<text x="%.1f" y="%.1f" text-anchor="end">%s</text>`, c.left-7, y+4, c.y.spell(v))
	}
	free := 0.0 // where the last label ends
	for _, v := range c.x.ticks() {
		x, _ := c.pixel(point{v, c.y.lo})
		p.upright(c, "rule", v)
		if half := 4 * float64(len(c.x.spell(v))); x-half >= free && x+half <= width {
			free = x + half
			p.add(`<text x="%.1f" y="%g" text-anchor="middle">%s</text>`, x, height-bottom+17, c.x.spell(v))
		}
	}
	p.add(`<text x="%.1f" y="%g" text-anchor="middle">%s</text>`, (c.left+width-right)/2, height-6,
		shorten(c.x.label, 56))
	p.add(`<text transform="translate(13 %g)rotate(-90)" text-anchor="middle">%s</text>`, (height+top-bottom)/2,
		shorten(c.y.label, 32))
}

func (p *page) level(c *chart, class string, y float64) {
	p.add(`<path class="%s" d="%s"/>`, class, c.path(point{c.x.lo, y}, point{c.x.hi, y}))
}

func (p *page) upright(c *chart, class string, x float64) {
	p.add(`<path class="%s" d="%s"/>`, class, c.path(point{x, c.y.lo}, point{x, c.y.hi}))
}

func (p *page) dot(c *chart, class string, v point) {
	x, y := c.pixel(v)
	p.add(`<circle class="dot %s" cx="%.1f" cy="%.1f" r="3"/>`, class, x, y)
}
