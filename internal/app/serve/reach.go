package serve

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/app/report"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/star"
)

// pack appends a star to a list of numbers: its dimension, variables and constraints, and then its centre, radius,
// basis, lower and upper bounds, constraints and limits.
func pack(list []float64, s *star.Star) []float64 {
	list = append(list, float64(s.Dimension()), float64(s.Variables()), float64(len(s.Limits)))
	radius := s.Radius
	if radius == nil {
		radius = make([]float64, s.Dimension())
	}
	rows := slices.Concat([][]float64{s.Center, radius}, s.Basis, [][]float64{s.Lower, s.Upper}, s.Constraints)
	for _, row := range rows {
		list = append(list, row...)
	}
	return append(list, s.Limits...)
}

var errStars = errors.New("the list of stars is damaged")

// unpack reads what pack wrote.
func unpack(list []float64) (u star.Union, _ error) {
	next := func(n int) (row []float64) {
		row, list = list[:n:n], list[n:]
		return row
	}
	matrix := func(rows, columns int) (m [][]float64) {
		for range rows {
			m = append(m, next(columns))
		}
		return m
	}
	for len(list) >= 3 {
		sizes := next(3)
		if !(slices.Min(sizes) >= 0 && (sizes[0]+2)*(sizes[1]+2)+sizes[2]*(sizes[1]+1)-4 <= float64(len(list))) {
			return nil, errStars
		}
		dimension, variables := int(sizes[0]), int(sizes[1])
		constraints := int(sizes[2])
		s := &star.Star{
			Center: next(dimension), Radius: next(dimension), Basis: matrix(dimension, variables),
			Lower: next(variables), Upper: next(variables),
			Constraints: matrix(constraints, variables), Limits: next(constraints),
		}
		if err := s.Validate(); err != nil {
			return nil, err
		}
		u = append(u, s)
	}
	if len(list) > 0 || len(u) == 0 {
		return nil, errStars
	}
	return u, nil
}

type reachArgs struct {
	Question question
	limits
	starOptions
	MaxSize int64 `json:"max_size"`
}

func reach(c *call, a *reachArgs) (object, error) {
	defer c.limit(a.Timeout)()
	start := time.Now()
	refinement, invalid := a.refinement()
	j, err := a.Question.job(c)
	if err := cmp.Or(invalid, err); err != nil {
		return nil, err
	}
	region, err := j.Loaded.Model.Region(c.ctx, j.Loaded.Query)
	if err != nil {
		return nil, err
	}
	options := star.Options{Refinement: *cmp.Or(refinement, new(star.Complete())), Threads: a.Threads, Memory: a.Memory}
	var packed []float64
	count := c.counter("stars", 0)
	err = star.Reach(c.ctx, j.Loaded.Networks[0], region, options, func(s *star.Star) error {
		count()
		packed = pack(packed, s)
		if 8*int64(len(packed)) > a.MaxSize {
			return fmt.Errorf("the stars pass max_size, %d bytes; raise that, or set refine for fewer stars", a.MaxSize)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return object{"stars": c.attach(packed...), "seconds": time.Since(start).Seconds()}, nil
}

// starArgs are in those of each question about a reachable set.
type starArgs struct{ Stars part }

func (a starArgs) union(c *call) (star.Union, error) { return unpack(c.floats(a.Stars)) }

type reachPageArgs struct {
	starArgs
	Question question
	Plot     []int
	Seconds  float64
}

func reachPage(c *call, a *reachPageArgs) (object, error) {
	u, damaged := a.union(c)
	j, err := a.Question.job(c)
	if err := cmp.Or(damaged, err); err != nil {
		return nil, err
	}
	drawing, err := report.NewReachable(j.Loaded.Query, j.Loaded.Networks[0].Outputs(), a.Plot)
	if err != nil {
		return nil, err
	}
	for _, s := range u {
		if c.ctx.Err() != nil {
			return nil, c.ctx.Err()
		}
		drawing.Add(s)
	}
	drawing.Start = time.Now().Add(-time.Duration(a.Seconds * float64(time.Second)))
	return object{"page": c.attachBytes(drawing.Page(j))}, nil
}

var errNoPoints = errors.New("the set is empty")

func starBounds(c *call, a *starArgs) (object, error) {
	u, err := a.union(c)
	if err != nil {
		return nil, err
	}
	lower, upper, ok := u.Bounds()
	if !ok {
		return nil, errNoPoints
	}
	return object{"lower": c.attach(lower...), "upper": c.attach(upper...)}, nil
}

type containsArgs struct {
	starArgs
	Point     part
	Tolerance float64
}

func starsContain(c *call, a *containsArgs) (object, error) {
	u, err := a.union(c)
	if err != nil {
		return nil, err
	}
	point := c.floats(a.Point)
	if len(point) != u[0].Dimension() {
		return nil, fmt.Errorf("the point has %d coordinates, and the set has %d", len(point), u[0].Dimension())
	}
	return object{"contains": u.Contains(point, a.Tolerance)}, nil
}

type sampleArgs struct {
	starArgs
	Count uint32
	Seed  uint64
}

func sampleStars(c *call, a *sampleArgs) (object, error) {
	u, err := a.union(c)
	if err != nil {
		return nil, err
	}
	points := u.Sample(rand.New(rand.NewPCG(a.Seed, 0)), int(a.Count))
	return object{"points": c.attach(slices.Concat(points...)...)}, nil
}

type saveStarsArgs struct {
	starArgs
	Path string
}

func saveStars(c *call, a *saveStarsArgs) (object, error) {
	u, err := a.union(c)
	if err := cmp.Or(err, checkOutput(a.Path, kind.Stars)); err != nil {
		return nil, err
	}
	return nil, fileio.Stream(a.Path, func(out io.Writer) error {
		w := star.NewWriter(out)
		for _, s := range u {
			if err := w.Write(s); err != nil {
				return err
			}
		}
		return w.Finish()
	})
}
