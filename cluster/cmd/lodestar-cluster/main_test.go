package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/cluster/internal/cluster"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
)

// This only reads the settings; it connects to nothing.
func TestFlagsOverrideTheEnvironment(t *testing.T) {
	var c connection
	cmd := new(cobra.Command)
	c.register(cmd)
	if o, err := c.options(); err != nil || o.HostPort != "localhost:7233" || o.ConnectionOptions.TLS != nil {
		t.Errorf("by default: %+v, %v", o, err)
	}
	t.Setenv("TEMPORAL_NAMESPACE", "one")
	t.Setenv("TEMPORAL_API_KEY", "made-up")
	if o, err := c.options(); err != nil || o.Namespace != "one" || o.Credentials == nil || o.ConnectionOptions.TLS == nil {
		t.Errorf("from the environment: %+v, %v", o, err)
	}
	check(t, cmd.ParseFlags([]string{"--namespace", "two", "--tls-server-name", "name"}))
	if o, err := c.options(); err != nil || o.Namespace != "two" || o.ConnectionOptions.TLS.ServerName != "name" {
		t.Errorf("from flags: %+v, %v", o, err)
	}
	for flag, variable := range map[string]string{"--tls=false": "true", "--tls": "false"} {
		t.Setenv("TEMPORAL_TLS", variable)
		check(t, cmd.ParseFlags([]string{flag}))
		if o, err := c.options(); err != nil || (o.ConnectionOptions.TLS != nil) != (flag == "--tls") {
			t.Errorf("%s gives %+v, %v", flag, o, err)
		}
	}
}

func TestVerify(t *testing.T) {
	r := newRig(t)
	cases, err := filepath.Abs("../../../testdata/cases")
	check(t, err)
	verify := func(name, property string, flags ...string) *process {
		return r.start(append([]string{"verify", filepath.Join(cases, name, "model.onnx"), filepath.Join(cases, name, property+".vnnlib")}, flags...)...)
	}
	early := verify("narrow_spike", "sat").await("No worker", 1)
	worker := r.worker()
	early.ends(0, "\nsat\n", "(X_0 ")
	verify("narrow_spike", "sat", "--expect", "unsat").ends(3)
	if n := strings.Count(worker.output(), "handed on"); n != 1 {
		t.Errorf("one query, asked twice, took %d slices", n)
	}
	verify("narrow_spike", "unsat", "--json").ends(0, `"verdict":"unsat"`)
	verify("or_of_input_boxes", "unsat", "--slice", "0", "--expect", "unsat").ends(0)
	verify("or_of_input_boxes", "sat", "--slice", "0", "--expect", "sat").ends(0)
	verify("../faults/empty_region", "property", "--expect", "unsat").ends(3, "Empty region: X_0 >= 1 and X_0 <= 0")
	verify("narrow_spike", "missing").ends(1, "missing.vnnlib")
	verify("external_data", "sat").ends(1, filepath.Join("external_data", "model.onnx"), "lodestar convert")
	hard, _ := filepath.Glob(filepath.Join(cases, "hard_within_time_limit", "*.vnnlib"))
	verify("hard_within_time_limit", strings.TrimSuffix(filepath.Base(hard[0]), ".vnnlib"), "--timeout", "0.2").ends(0, "\ntimed-out\n", "the time ran out (")
	endless := verify("hard_within_time_limit", strings.TrimSuffix(filepath.Base(hard[0]), ".vnnlib"))
	id := regexp.MustCompile(`lodestar-[0-9a-f]{32}`).FindString(endless.await("Waiting for", 1).output())
	check(t, r.Client.CancelWorkflow(t.Context(), id, ""))
	endless.ends(1, "was stopped on the server")
}

func TestASuspendedQueryGoesOn(t *testing.T) {
	r := newRig(t)
	files := "../../../testdata/cases/or_of_input_boxes/"
	j := &run.Job{Property: files + "unsat.vnnlib", Models: []run.Model{{Path: files + "model.onnx"}}}
	s := cluster.Submitter{Cluster: r.Cluster}
	// This worker ends each workflow as one does whose slice has failed too often, here after 1,000 others.
	w := worker.New(r.Client, r.Queue, worker.Options{})
	w.RegisterWorkflowWithOptions(func(workflow.Context, any) error {
		return temporal.NewApplicationError("the store is away", "lodestar.suspended.v1", map[string]any{"Open": []string{""}, "Slices": 1000})
	}, workflow.RegisterOptions{Name: "lodestar.verify.v1"})
	check(t, w.Start())
	run, err := s.Submit(t.Context(), j)
	check(t, err)
	out := run.Wait(t.Context())
	if w.Stop(); out.Err == nil || out.Err.Error() != "the store is away" {
		t.Fatalf("the first run gives %v", out.Err)
	}
	r.worker()
	run, err = s.Submit(t.Context(), j)
	check(t, err)
	if out := run.Wait(t.Context()); out.Verdict != lodestar.Unsat || run.Tally.Slices <= 1000 {
		t.Errorf("%v (%v) after %d slices", out.Verdict, out.Err, run.Tally.Slices)
	}
}

func TestHistoryStaysBounded(t *testing.T) {
	model, property := instance(t, "acasxu", "ACASXU_run2a_4_2_batch_2000", "prop_2")
	r := newRig(t)
	r.worker()
	s := cluster.Submitter{Cluster: r.Cluster, Slice: time.Millisecond, Span: 10}
	run, err := s.Submit(t.Context(), &run.Job{Property: property, Models: []run.Model{{Path: model}}})
	check(t, err)
	out := run.Wait(t.Context())
	length, err := events(t.Context(), r.Client, run.ID)
	if out.Verdict != lodestar.Unsat || run.Tally.Slices < 3*s.Span || length > int64(7*s.Span) || err != nil {
		t.Errorf("%v (%v, %v) after %d slices, with %d events in the last history", out.Verdict, out.Err, err, run.Tally.Slices, length)
	}
}

// disrupt kills a worker, then the server, then the submitter, each after some more slices. It returns
// the submitter that takes over.
func (r *rig) disrupt(slices int, submit ...string) *process {
	const slice = "handed on"
	worker, submitter := r.worker(), r.start(submit...)
	worker.await(slice, slices).kill()
	worker = r.worker().await(slice, slices)
	r.server.kill()
	r.startServer()
	worker.await(slice, strings.Count(worker.output(), slice)+slices)
	if submitter.kill(); submitter.cmd.ProcessState.Exited() {
		r.Fatalf("the submitter ended by itself:\n%s", submitter.output())
	}
	return r.start(submit...)
}

func TestBatchSurvivesFailures(t *testing.T) {
	folder := suite(t, "acasxu")
	r := newRig(t)
	r.disrupt(30, "batch", filepath.Join(folder, "instances.csv"), "--resume").ends(0, "186 of 186")
	var got, want []string
	for _, row := range r.readCSV(filepath.Join(r.folder, "results.csv")) {
		got = append(got, row[1]+" "+row[2]+" "+row[4])
	}
	sat := 0
	for _, row := range r.readCSV(filepath.Join(folder, "expected.csv"))[1:] {
		if want = append(want, strings.Join(row[:3], " ")); row[2] == "sat" {
			sat++
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if found, _ := os.ReadDir(filepath.Join(r.folder, "results-counterexamples")); len(found) != sat {
		t.Errorf("%d counterexamples for %d sat instances", len(found), sat)
	}
}

func TestHardQuerySurvivesFailures(t *testing.T) {
	model, property := instance(t, "safenlp", "ruarobot/perturbations_0", "ruarobot/hyperrectangle_1386")
	t.Log(newRig(t).disrupt(6, "verify", model, property, "--slice", "0.02").ends(0, "\nunsat\n"))
}
