package star_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/star"
)

func area(polygon [][2]float64) (sum float64) {
	for i, v := range polygon {
		w := polygon[(i+1)%len(polygon)]
		sum += (v[0]*w[1] - v[1]*w[0]) / 2
	}
	return sum
}

func expectPolygon(t *testing.T, got, want [][2]float64) {
	t.Helper()
	for range got {
		if got = append(got[1:], got[0]); slices.EqualFunc(got, want, func(a, b [2]float64) bool { return near(a[:], b[:], 1e-8) }) {
			return
		}
	}
	t.Errorf("got the polygon %v, want %v", got, want)
}

func TestPolytope(t *testing.T) {
	for _, unit := range []float64{1e-9, 1, 1e9} {
		s := fixture.Must(star.Polytope([][]float64{{-1, 0}, {0, -1}, {1, 1e-4}}, []float64{-unit, 0, 2 * unit}))
		if lo, hi, ok := s.Bounds(); !ok || !near(slices.Concat(lo, hi), []float64{unit, 0, 2 * unit, 1e4 * unit}, 1e-5*unit) {
			t.Errorf("in units of %v the bounds are %v and %v", unit, lo, hi)
		}
	}
	for name, d := range map[string][]float64{"unbounded": {1, 1}, "empty": {1, -2}} {
		if _, err := star.Polytope([][]float64{{1, 1}, {-1, -1}}, d); err == nil {
			t.Errorf("an %s polytope is accepted", name)
		}
	}
}

func TestIntersection(t *testing.T) {
	square := fixture.Must(star.Box([]float64{0, 0}, []float64{1, 1}))
	cut := func(limit float64) *star.Star {
		return fixture.Must(square.Intersect([][]float64{{1, 1}}, []float64{limit}))
	}
	expectPolygon(t, cut(1.5).Polygon(0, 1), [][2]float64{{0, 0}, {1, 0}, {1, 0.5}, {0.5, 1}, {0, 1}})
	if cut(0).IsEmpty() || !cut(0).Contains([]float64{0, 0}, 0) {
		t.Error("a single corner is lost")
	}
	if s := cut(-1e-6); !s.IsEmpty() || s.Polygon(0, 1) != nil || s.Sample(rand.New(rand.NewPCG(1, 1)), 1) != nil {
		t.Error("an empty star has points")
	}
	if s := cut(1); s.Contains([]float64{0.6, 0.6}, 0.09) || !s.Contains([]float64{0.6, 0.6}, 0.11) {
		t.Error("the tolerance is not a distance in each coordinate")
	}
	if u := fixture.Must(star.Union{square, cut(1)}.Intersect([][]float64{{-1, -1}}, []float64{-1.5})); len(u) != 1 || u.IsEmpty() {
		t.Errorf("%d stars are left", len(u))
	}
}

func TestFlatPolygons(t *testing.T) {
	square := star.Union{fixture.Must(star.Box([]float64{0, 0}, []float64{1, 1}))}
	s := fixture.Must(square.Affine([][]float64{{1, 1}, {-2, -2}, {0, 0}}, []float64{0, 0, 7}))[0]
	expectPolygon(t, s.Polygon(0, 1), [][2]float64{{0, 0}, {2, -4}})
	expectPolygon(t, s.Polygon(0, 2), [][2]float64{{0, 7}, {2, 7}})
	expectPolygon(t, s.Polygon(2, 2), [][2]float64{{7, 7}})
}

func TestZonotopePolygon(t *testing.T) {
	for seed := range uint64(50) {
		rng := rand.New(rand.NewPCG(seed, 6))
		n := 2 + rng.IntN(8)
		x, y := fixture.Normal(rng, network.Float64, 1e-3, n).Float64s(), fixture.Normal(rng, network.Float64, 1e3, n).Float64s()
		want := 0.0
		for i := range n {
			for j := range i {
				want += math.Abs(x[i]*y[j] - x[j]*y[i])
			}
		}
		cube := fixture.Must(star.Box(make([]float64, n), slices.Repeat([]float64{1}, n)))
		if p := fixture.Must(cube.Affine([][]float64{x, y}, []float64{0, 0})).Polygon(0, 1); len(p) != 2*n || math.Abs(area(p)-want) > 1e-9 {
			t.Errorf("seed %d: %d vertices and the area %v, want %d and %v", seed, len(p), area(p), 2*n, want)
		}
	}
}

func TestSamplesAreUniform(t *testing.T) {
	corner := [][]float64{{-1, 0, 0}, {0, -1, 0}, {0, 0, -1}, {1, 1, 1}, {-1, -1, -1}}
	for mean, s := range map[float64]*star.Star{
		1.0 / 4: fixture.Must(star.Polytope(corner[:4], []float64{0, 0, 0, 1})),
		1.0 / 3: fixture.Must(star.Polytope(corner, []float64{0, 0, 0, 1, -1})), // a flat triangle
	} {
		var sum, squares float64
		for _, x := range s.Sample(rand.New(rand.NewPCG(1, 7)), 4000) {
			if !s.Contains(x, 1e-8) {
				t.Fatalf("%v is outside", x)
			}
			sum, squares = sum+x[0]/4000, squares+x[0]*x[0]/4000
		}
		if want := 2 * mean * mean / (1 + mean); math.Abs(sum-mean) > 0.02 || math.Abs(squares-want) > 0.02 {
			t.Errorf("the moments are %v and %v, want %v and %v", sum, squares, mean, want)
		}
	}
}

func TestMalformedArgumentsAreRefused(t *testing.T) {
	s := fixture.Must(star.Box([]float64{0}, []float64{1}))
	second := func(_ *star.Star, err error) error { return err }
	for i, err := range []error{
		second(star.Box([]float64{0}, []float64{1, 2})), second(star.Box([]float64{1}, []float64{0})), second(star.Box(nil, nil)),
		second(star.Box([]float64{0}, []float64{math.Inf(1)})), second(star.Polytope(nil, nil)),
		second(s.Affine([][]float64{{1, 2}}, []float64{0})), second(s.Affine([][]float64{{math.NaN()}}, []float64{0})),
		second(s.Intersect([][]float64{{1}}, nil)), second(new(star.Star).Affine([][]float64{{}}, []float64{0})),
	} {
		if err == nil {
			t.Errorf("call %d succeeded", i)
		}
	}
}

func TestJSON(t *testing.T) {
	box := star.Union{fixture.Must(star.Box([]float64{-0.1, -1}, []float64{1.0 / 3, 1}))}
	want := append(fixture.Must(box.ReLU(t.Context(), star.Mixed(1))), fixture.Must(box.Tanh(t.Context(), star.Overapprox()))...)
	var text bytes.Buffer
	w := star.NewWriter(&text)
	for _, s := range want {
		if err := w.Write(s); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Finish(); err != nil {
		t.Fatal(err)
	}
	read := func(text string) (star.Union, error) {
		path := filepath.Join(t.TempDir(), "stars.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return star.ReadFile(path)
	}
	whole := text.String()
	if got, err := read(whole); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the stars read back as %v, %v", got, err)
	}
	for _, bad := range []string{
		whole[:len(whole)-3], strings.Replace(whole, `"version":1`, `"version":2`, 1),
		strings.Replace(whole, `"radius":[`, `"radius":[0,`, 1), strings.Replace(whole, `"stars":[`, `"stars":[null,`, 1),
	} {
		if _, err := read(bad); err == nil || !strings.Contains(err.Error(), "stars.json") {
			t.Errorf("got %v for %s", err, bad)
		}
	}
}

func TestPolytopeTakesSingleCoefficientsAsBounds(t *testing.T) {
	faces := [][]float64{{3, 0}, {-3, 0}, {0, -1}, {1, 1}, {0, 1}}
	for _, m := range []int{4, 5} { // without and with an upper bound on the second coordinate
		s := fixture.Must(star.Polytope(faces[:m], []float64{1, 1, 0, 1, 9}[:m]))
		lo, hi, _ := s.Bounds()
		// One third rounds down, so a bound that holds is past it.
		if len(s.Limits) != 1 || !(lo[0] < -1.0/3 && hi[0] > 1.0/3 && lo[1] <= 0 && hi[1] > 4.0/3) || hi[0]+hi[1]-lo[0]-lo[1] > 2+1e-9 {
			t.Errorf("%d faces give %d constraints, from %v to %v", m, len(s.Limits), lo, hi)
		}
	}
	for _, limits := range [][]float64{{-2, 1, 0, 1, 9}, {1, 1, 0, -1, 9}} {
		if _, err := star.Polytope(faces, limits); err == nil {
			t.Errorf("the limits %v leave a polytope", limits)
		}
	}
}

func TestSamplesFillAWideBox(t *testing.T) {
	const n = 2000
	rng := rand.New(rand.NewPCG(5, 5))
	planes := rows(rng, 3, n)
	s := fixture.Must(cube(n, 1).Intersect(planes, []float64{0, 0, 0}))
	for k, x := range s.Sample(rng, 10) {
		mean, square := 0.0, 0.0
		for _, v := range x {
			mean, square = mean+v/n, square+v*v/n
		}
		if inside := s.Contains(x, 1e-9); !inside || k > 4 && (math.Abs(mean) > 0.05 || math.Abs(square-1.0/3) > 0.05) {
			t.Errorf("sample %d has the mean %v and the mean square %v; inside is %v", k, mean, square, inside)
		}
	}
	if s.Contains(planes[0], 1e-9) || s.Contains(slices.Repeat([]float64{-1.1}, n), 0.05) {
		t.Error("a point past a plane or a face is inside")
	}
}

func TestStarsOfTheReleaseOpenWhole(t *testing.T) {
	const path = "../testdata/release/stars.json"
	var again bytes.Buffer
	w := star.NewWriter(&again)
	for _, s := range fixture.Must(star.ReadFile(path)) {
		if err := w.Write(s); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Finish(); err != nil || !bytes.Equal(again.Bytes(), fixture.Must(os.ReadFile(path))) {
		t.Errorf("the file changes when it is read and written (error %v):\n%s", err, &again)
	}
}
