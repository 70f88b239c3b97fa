package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/property"
)

// widened saves a safenlp query with its box twice as wide, which asks whether the wrong class can
// win by some lead. The smaller the lead, the longer the proof.
func (r *rig) widened(lead float64) (model, path string) {
	model, path = instance(r, "safenlp", "ruarobot/perturbations_0", "ruarobot/hyperrectangle_1386")
	q, nets, err := (&run.Job{Property: path, Models: []run.Model{{Path: model}}}).Load(r.Context())
	check(r, err)
	region, err := lodestar.Region(r.Context(), nets[0], q)
	check(r, err)
	lo, hi := region[0].Lower, region[0].Upper
	for i := range lo {
		lo[i], hi[i] = lo[i]-(hi[i]-lo[i])/2, hi[i]+(hi[i]-lo[i])/2
	}
	var b property.Builder
	wins := b.Compare(property.Y(0).Expr().Plus(property.Float(lead).Expr()), property.AtMost, property.Y(1).Expr())
	q, err = b.Build(property.Flat(len(lo), 2), b.Box(lo, hi), wins)
	check(r, err)
	var text bytes.Buffer
	check(r, vnnlib.Write(&text, q))
	path = filepath.Join(r.folder, fmt.Sprint(lead, ".vnnlib"))
	check(r, os.WriteFile(path, text.Bytes(), 0o666))
	return model, path
}

// BenchmarkScaling times one worker and then two, each of one thread, with the default settings and the
// server and the submitter on the same machine. It takes about three minutes, and needs two idle cores.
func BenchmarkScaling(b *testing.B) {
	b.Run("batch", func(b *testing.B) {
		r := newRig(b)
		var list strings.Builder
		for i := range 30 {
			model, path := r.widened(8.7 + float64(i)/25)
			fmt.Fprintf(&list, "%s,%s\n", model, path)
		}
		check(b, os.WriteFile(filepath.Join(r.folder, "list.csv"), []byte(list.String()), 0o666))
		r.scale(b, "30 unsat", "batch", "list.csv", "--overwrite")
	})
	b.Run("query", func(b *testing.B) {
		r := newRig(b)
		model, path := r.widened(6.75)
		r.scale(b, "\nunsat\n", "verify", model, path)
	})
}

// scale reports for each number of workers the wall time, and what their logs say of the slices.
func (r *rig) scale(b *testing.B, want string, submit ...string) {
	var alone float64
	for n := 1; n <= 2; n++ {
		queue := "--task-queue=" + strconv.Itoa(n)
		var workers []*process
		for range n {
			workers = append(workers, r.worker(queue))
		}
		start := time.Now()
		r.start(append(submit, queue)...).ends(0, want)
		wall := time.Since(start).Seconds()
		var slices, spent, nodes float64
		for _, w := range workers {
			w.kill()
			for _, m := range regexp.MustCompile(`([\d.]+) s, ([\d,]+) subproblem`).FindAllStringSubmatch(w.output(), -1) {
				seconds, _ := strconv.ParseFloat(m[1], 64)
				count, _ := strconv.ParseFloat(strings.ReplaceAll(m[2], ",", ""), 64)
				slices, spent, nodes = slices+1, spent+seconds, nodes+count
			}
		}
		b.Logf("%d workers: %.1f s; %v slices, %.1f s of search, %.0f nodes; %.0f ms of a worker's time lost for each slice",
			n, wall, slices, spent, nodes, 1e3*(float64(n)*wall-spent)/slices)
		if n == 1 {
			alone = wall
		} else {
			b.ReportMetric(alone/wall, "speed-up")
		}
	}
}
