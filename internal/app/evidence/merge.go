package evidence

import (
	"errors"
	"fmt"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/app/shard"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// Merge writes the rows of several tables to one, in order, and adds the tables to u. It refuses tables
// that have a sample in common, that are of different studies, or whose model or data has changed since.
func Merge(to string, paths []string, u *shard.Union) (Totals, error) {
	if err := TableKind.Check(to); err != nil {
		return Totals{}, err
	}
	var merged lodestar.RobustnessReport
	var proved []int
	sources := map[int]string{}
	for _, path := range paths {
		samples, err := readTable(path)
		if err != nil {
			return Totals{}, err
		}
		var names []string
		for _, s := range samples {
			names = append(names, nameOf(s.Index))
			if first, seen := sources[s.Index]; seen {
				return Totals{}, fmt.Errorf("%s and %s both have sample %d; give each shard of one run once", first,
					path, s.Index)
			}
			sources[s.Index] = path
			merged.Samples = append(merged.Samples, withArithmetic(s, lodestar.ArithmeticReal))
			if hasProof(s) {
				proved = append(proved, s.Index)
			}
		}
		if err := u.Add(path, names); err != nil {
			return Totals{}, err
		}
	}
	if runs := u.Runs(); len(runs) > 1 {
		return Totals{}, fmt.Errorf("some shards are of %s, and some of %s; give those of one run", runs[0], runs[1])
	}
	if err := u.CheckSources(); err != nil {
		return Totals{}, err
	}
	if !u.OneQuestion() {
		return Totals{}, errors.New("the shards differ in their weights, data, normalisation, precision or " +
			"arithmetic; give those of one run")
	}
	merged.Total()
	t := Totals{
		Samples: len(merged.Samples), Results: to, Proofs: merged.Proofs, proved: proved,
		Clean: merged.CleanAccuracy, Attacked: merged.AttackedAccuracy, Certified: merged.CertifiedAccuracy,
	}
	t.Missing, _ = u.Missing()
	return t, saveTable(to, merged.Samples, safeRadii(&merged) != nil)
}

// Totals describes merged tables.
type Totals struct {
	Samples   int        `json:"samples"`
	Missing   int        `json:"missing"` // further samples, which have no row
	Results   string     `json:"results"`
	Clean     float64    `json:"clean_accuracy"`
	Attacked  float64    `json:"attacked_accuracy"`
	Certified float64    `json:"certified_accuracy"`
	Proofs    run.Proofs `json:"proofs"`

	proved []int // the samples that have one
}

// String returns the totals in words.
func (t Totals) String() string {
	text := fmt.Sprintf("%s of %s in %s: %.2f%% clean, %.2f%% attacked and %.2f%% certified accuracy",
		words.Whole(t.Samples), words.Count(t.Samples+t.Missing, "sample"), t.Results,
		100*t.Clean, 100*t.Attacked, 100*t.Certified)
	if len(t.Proofs) > 0 {
		text += "; proofs: " + t.Proofs.String()
	}
	return text
}
