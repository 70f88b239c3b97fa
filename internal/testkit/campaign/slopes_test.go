package campaign

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/slopes"
	"github.com/lodestar-verifier/lodestar/internal/bound/jacobian"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
)

// A classifier is a network with several outputs, and a box.
type classifier struct {
	couple
	goal slopes.Goal
}

// newClassifier draws one with so many layers of ReLUs, whose scores are scaled and then go through the given layers.
func newClassifier(seed, depth int, scale float64, head ...nn.Op) *classifier {
	c := &classifier{couple: couple{Rand: rand.New(rand.NewPCG(uint64(seed), 26))}}
	for i := range 1 + c.IntN(7) {
		centre, radius := float64(c.IntN(9)-4)/8, math.Ldexp(1, -c.IntN(5))
		c.lo, c.hi = append(c.lo, centre-radius), append(c.hi, centre+radius)
		c.goal.Inputs = append(c.goal.Inputs, i)
	}
	var layers []nn.Op
	width := len(c.lo)
	dense := func(size int, scale float64) nn.Op {
		rows := make([][]float64, size)
		for i := range rows {
			for range width + 1 {
				rows[i] = append(rows[i], scale*float64(c.IntN(17)-8)/8)
			}
		}
		width = size
		return fixture.Dense(nn.Float64, rows)
	}
	for range depth {
		layers = append(layers, dense(2+c.IntN(3), 1), nn.ReLU)
	}
	layers = append(append(layers, dense(3+c.IntN(3), scale)), head...)
	c.nets[0] = fixture.Chain(nn.Float64, nn.Shape{1, len(c.lo)}, layers...)
	for j := range width {
		c.goal.Sums = append(c.goal.Sums, make([]float64, width))
		c.goal.Sums[j][j] = 1
	}
	c.goal.Model = slopes.Compile(fixture.Must(graph.Lower(graph.Source{Network: c.nets[0]})))
	c.goal.Lo, c.goal.Hi = c.lo, c.hi
	c.goal.Threads, c.goal.Memory = 1, 1<<20
	return c
}

// steepest returns a lower bound on the L∞ Lipschitz constant of the steepest output, from pairs of near points.
func (c *classifier) steepest() (slope float64) {
	const blur = 1e-11 // covers the rounding of two outputs
	for range plantedTries {
		a := c.point()
		b := c.neighbour(a, len(a))
		first, second := c.nets[0].Eval(a), c.nets[0].Eval(b)
		for j := range first {
			slope = max(slope, (math.Abs(first[j]-second[j])-blur)*256)
		}
	}
	return slope
}

// check fails if a search bounds the constant below a slope that is attained. It reports whether twice that is proved.
func (c *classifier) check(t *testing.T, seed int) (closed bool) {
	steepest := c.steepest()
	for _, share := range []float64{0.8, 1, 2} {
		c.goal.Referee = deafReferee(share * steepest)
		s := fixture.Must(slopes.New(t.Context(), c.goal))
		closed = s.Run(t.Context(), 40) == bab.Closed
		if s.Bound() < steepest {
			t.Errorf("false proof: instance %d has a slope of %v, above its bound of %v", seed, steepest, s.Bound())
		}
	}
	return closed
}

func plantInClassifiers(t *testing.T, draw func(seed int) *classifier) {
	const count = 60
	proofs := 0
	for seed := range seeds(t, count) {
		if draw(seed).check(t, seed) {
			proofs++
		}
	}
	if full(t) && proofs < count/2 {
		t.Errorf("only %d constants were bounded", proofs)
	}
}

func TestPlantedSlopesOfScores(t *testing.T) {
	plantInClassifiers(t, func(seed int) *classifier { return newClassifier(seed, seed%5, 1) })
}

func TestPlantedSlopesOfASoftmax(t *testing.T) {
	plantInClassifiers(t, func(seed int) *classifier {
		head := []nn.Op{nn.Softmax{Axis: 1, Log: seed%4 == 0}}
		if seed%7 == 0 { // its derivatives then have either sign
			head = append(head, nn.Sin, nn.Softmax{Axis: 1})
		}
		return newClassifier(seed, seed%3, []float64{1, 2, 4, 16, 512}[seed%5], head...)
	})
}

// The steepest slope of the softmax of (2x, 0, 0) is a half, and the first class of (2x, x, 0) never falls.
func TestSlopesOfWideScoresNeedFewSplits(t *testing.T) {
	bound := func(second, reach float64, m jacobian.Measure, enough float64, nodes int64) float64 {
		net := fixture.Chain(nn.Float64, nn.Shape{1, 1},
			fixture.Dense(nn.Float64, [][]float64{{2, 0}, {second, 0}, {0, 0}}), nn.Softmax{Axis: 1})
		s := fixture.Must(slopes.New(t.Context(), slopes.Goal{
			Model: slopes.Compile(fixture.Must(graph.Lower(graph.Source{Network: net}))),
			Lo:    []float64{-reach}, Hi: []float64{reach}, Inputs: []int{0}, Sums: [][]float64{{1, 0, 0}},
			Measure: m, Referee: deafReferee(enough), Threads: 1, Memory: 1 << 20,
		}))
		s.Run(t.Context(), nodes)
		return s.Bound()
	}
	for _, reach := range []float64{20, 200} {
		if got := bound(0, reach, jacobian.Measure{}, 0, 0); !(0.5 <= got && got < 0.501) {
			t.Errorf("the constant within %v is 0.5, and its bound is %v", reach, got)
		}
	}
	if got := bound(1, 20, jacobian.Measure{Kind: jacobian.Rise, Signs: []float64{-1}}, 0, 20); got > 0 {
		t.Errorf("it never falls, and may fall at a rate of %v", got)
	}
}

// goalOn asks for the steepest slope of the first of three outputs, as the one input goes from lo to hi.
func goalOn(lo, hi float64, layers ...nn.Op) slopes.Goal {
	net := fixture.Chain(nn.Float64, nn.Shape{1, 1}, layers...)
	return slopes.Goal{
		Model: slopes.Compile(fixture.Must(graph.Lower(graph.Source{Network: net}))),
		Lo:    []float64{lo}, Hi: []float64{hi}, Inputs: []int{0}, Sums: [][]float64{{1, 0, 0}},
		Referee: deafReferee(0), Threads: 1, Memory: 1 << 20,
	}
}

func TestOnlyASoftmaxMayOverflow(t *testing.T) {
	scores := fixture.Dense(nn.Float64, [][]float64{{1, 0}, {-1, 0}, {0, 0}})
	scaled := fixture.Dense(nn.Float64, [][]float64{{1000, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}})
	softmax := nn.Softmax{Axis: 1}
	for name, layers := range map[string][]nn.Op{
		"before": {scores, scaled, nn.Exp, softmax},
		"after":  {scores, softmax, scaled, nn.Exp},
	} {
		_, err := slopes.New(t.Context(), goalOn(-2, 2, layers...))
		if err == nil || !strings.Contains(err.Error(), "may overflow") {
			t.Errorf("an exponential that overflows %s a softmax gives the error %v", name, err)
		}
	}
}

// The logarithm of the first class of (−x, 0, 0) falls at a rate of all but 1, though its exponentials overflow.
func TestSlopesOfScoresThatAlwaysOverflow(t *testing.T) {
	scores := fixture.Dense(nn.Float64, [][]float64{{-1, 0}, {0, 0}, {0, 0}})
	for _, lo := range []float64{400, 700, 800, 1e6} {
		s := fixture.Must(slopes.New(t.Context(), goalOn(lo, 2*lo, scores, nn.Softmax{Axis: 1, Log: true})))
		s.Run(t.Context(), 10)
		if got := s.Bound(); !(1 <= got && got < 1.001) {
			t.Errorf("the constant from %v on is 1, and its bound is %v", lo, got)
		}
	}
}

func init() {
	mutate("shares of a softmax", TestPlantedSlopesOfASoftmax, 8,
		replace("mean += min(t.share.Lo*(t.value-pivot), t.share.Hi*(t.value-pivot))",
			"mean += t.share.Hi * (t.value - pivot)"))
	mutate("totals of a softmax", TestPlantedSlopesOfASoftmax, 2,
		replace(":= max(s.Lo, -s.Hi, 0), s.Size()", ":= min(math.Abs(s.Lo), math.Abs(s.Hi)), s.Size()"))
	mutate("screened slopes", TestPlantedSlopesOfScores, 1, replace("= doubt*size + pad", "= doubt*size/2 + pad"))
	mutate("patterns of signs", TestPlantedSlopesOfScores, 11,
		replace("lanes[lane] = -sign(first+lane, bit)", "lanes[lane] = -sign(first+lane, bit/2)"))
}
