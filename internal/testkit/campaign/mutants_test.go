package campaign

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	chosenMutants = flag.String("mutants", "", "run the mutants whose names match this regular expression")
	reseed        = flag.Bool("reseed", false, "write the seed that caught each mutant into its declaration")
)

// A mutant is the verifier with one fault, which a family of the campaign must catch.
type mutant struct {
	name   string
	family string // the name of a test
	seed   int    // at which to start: one that caught it last time
	edits  []edit
	file   string // that declares it
}

var mutants []mutant

// mutate declares a mutant. Call it from the init function of any file. The family is a test that ranges over
// [seeds], and reports what it catches as "false proof: ...", "false bound: ..." or the like.
func mutate(name string, family func(*testing.T), seed int, edits ...edit) {
	test := runtime.FuncForPC(reflect.ValueOf(family).Pointer()).Name()
	_, file, _, _ := runtime.Caller(1)
	mutants = append(mutants, mutant{name, test[strings.LastIndex(test, ".")+1:], seed, edits, filepath.Base(file)})
}

// overlayOf applies some mutants, and returns those that still fit the sources. The rest fail the test.
func overlayOf(t *testing.T, all []mutant) (*overlay, []mutant) {
	o, err := newOverlay()
	if err != nil {
		t.Fatal(err)
	}
	var applied []mutant
	for _, m := range all {
		fits := true
		for _, e := range m.edits {
			if err := o.apply(m.name, e); err != nil {
				t.Errorf("mutant %q is stale: %v", m.name, err)
				fits = false
			}
		}
		if slices.ContainsFunc(applied, func(other mutant) bool { return other.name == m.name }) {
			t.Errorf("two mutants are called %q", m.name)
		}
		if fits {
			applied = append(applied, m)
		}
	}
	return o, applied
}

func TestMutantsFitTheSources(t *testing.T) { overlayOf(t, mutants) }

// How far to go on from a mutant's seed. Any change to a family or to the search can alter which instances catch it.
const (
	searchInstances = 20 * usualInstances
	searchTime      = 80 * time.Second
)

var (
	falseClaim = regexp.MustCompile(`false \w+: .*`)
	failedSeed = regexp.MustCompile(`-first (\d+) -instances 1`)
)

func TestMutants(t *testing.T) {
	if *chosenMutants == "" {
		t.Skip("it builds the verifier again; ask for it with -mutants .")
	}
	wanted := regexp.MustCompile(*chosenMutants)
	o, chosen := overlayOf(t, slices.DeleteFunc(slices.Clone(mutants), func(m mutant) bool {
		return !wanted.MatchString(m.name)
	}))
	if len(chosen) == 0 {
		t.Fatalf("there is no mutant to run for %q", wanted)
	}
	folder := t.TempDir()
	list, err := o.write(folder)
	if err != nil {
		t.Fatal(err)
	}
	binary := filepath.Join(folder, "campaign.test")
	out, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", list, "-o", binary).CombinedOutput()
	if err != nil {
		t.Fatalf("the mutants do not build: %v\n%s", err, out)
	}
	for _, m := range chosen {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			m.hunt(t, binary)
		})
	}
}

// hunt fails unless some instance gets a false claim from m, and none from the same build with m off.
func (m mutant) hunt(t *testing.T, binary string) {
	run := func(active, seed string, instances int) (string, error) {
		command := exec.CommandContext(t.Context(), binary,
			"-test.run", "^"+m.family+"$", "-test.timeout", searchTime.String(),
			"-first", seed, "-instances", fmt.Sprint(instances))
		command.Env = append(os.Environ(), switchVariable+"="+active)
		out, err := command.CombinedOutput()
		return string(out), err
	}
	out, _ := run(m.name, fmt.Sprint(m.seed), searchInstances)
	claim, seed := falseClaim.FindString(out), failedSeed.FindStringSubmatch(out)
	if claim == "" || seed == nil {
		t.Fatalf("%s did not catch it:\n%.500s", m.family, out)
	}
	t.Log(claim)
	if *reseed {
		m.writeSeed(t, seed[1])
	}
	if out, err := run("", seed[1], 1); err != nil {
		t.Errorf("the instance fails without the mutant too:\n%s", out)
	}
}

var rewriting sync.Mutex

// writeSeed changes the seed in the declaration of m.
func (m mutant) writeSeed(t *testing.T, seed string) {
	rewriting.Lock()
	defer rewriting.Unlock()
	text, err := os.ReadFile(m.file)
	if err != nil {
		t.Fatal(err)
	}
	call := regexp.MustCompile(`(mutate\("` + regexp.QuoteMeta(m.name) + `", \w+, )\d+`)
	if err := os.WriteFile(m.file, call.ReplaceAll(text, []byte("${1}"+seed)), 0o600); err != nil {
		t.Fatal(err)
	}
}
