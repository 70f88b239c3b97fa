package main

import (
	"context"
	"encoding/csv"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/lodestar-verifier/lodestar/cluster/internal/cluster"
)

// TestMain lets the tests run this binary as the program, and keeps the user's own Temporal out of reach.
func TestMain(m *testing.M) {
	if os.Getenv("LODESTAR_AS_PROGRAM") != "" {
		main()
		return
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "TEMPORAL_") {
			os.Unsetenv(name)
		}
	}
	os.Setenv("TEMPORAL_CONFIG_FILE", os.DevNull)
	os.Exit(m.Run())
}

// needs returns the value of a variable, or skips the test.
func needs(tb testing.TB, name string) string {
	if os.Getenv(name) == "" {
		tb.Skip(name + " is not set")
	}
	return os.Getenv(name)
}

func check(tb testing.TB, err error) {
	if tb.Helper(); err != nil {
		tb.Fatal(err)
	}
}

// A rig is a Temporal server of a test's own, on loopback, and a folder for all of the test's files.
type rig struct {
	testing.TB
	cluster.Cluster
	folder, port string
	server       *process
}

func newRig(tb testing.TB) *rig {
	needs(tb, "LODESTAR_TEMPORAL")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(tb, err)
	r := &rig{TB: tb, folder: tb.TempDir(), port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}
	check(tb, listener.Close())
	r.startServer()
	c := connection{queue: "lodestar", store: filepath.Join(r.folder, "store"), settings: map[string]*string{"TEMPORAL_ADDRESS": new("127.0.0.1:" + r.port)}}
	r.Cluster, err = c.open(tb.Context())
	check(tb, err)
	tb.Cleanup(r.Client.Close)
	return r
}

func (r *rig) startServer() {
	r.server = r.spawn(needs(r, "LODESTAR_TEMPORAL"), "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", r.port, "--db-filename", "temporal.db")
	r.server.await("Server:", 1)
}

// start runs a command of the program against the rig.
func (r *rig) start(args ...string) *process {
	self, err := os.Executable()
	check(r, err)
	return r.spawn(self, append(args, "--address", "127.0.0.1:"+r.port, "--store", string(r.Store))...)
}

func (r *rig) worker(args ...string) *process {
	return r.start(append([]string{"worker", "--threads", "1"}, args...)...).await("Working", 1)
}

// A process ends with its test at the latest.
type process struct {
	testing.TB
	cmd  *exec.Cmd
	log  string // the file with both of its streams
	done chan struct{}
}

func (r *rig) spawn(program string, args ...string) *process {
	log, err := os.CreateTemp(r.folder, "log")
	check(r, err)
	defer log.Close()
	p := &process{r, exec.Command(program, args...), log.Name(), make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = r.folder, append(os.Environ(), "LODESTAR_AS_PROGRAM=1"), log, log
	check(r, p.cmd.Start())
	go func() { p.cmd.Wait(); close(p.done) }()
	r.Cleanup(p.kill)
	return p
}

func (p *process) kill() {
	p.cmd.Process.Kill()
	<-p.done
}

func (p *process) output() string {
	data, _ := os.ReadFile(p.log)
	return string(data)
}

// patience is how long a test waits for anything, on a busy machine.
const patience = 5 * time.Minute

// await returns once the output has had a text some number of times.
func (p *process) await(text string, times int) *process {
	p.Helper()
	for deadline := time.After(patience); strings.Count(p.output(), text) < times; {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-deadline:
			p.Fatalf("%v is stuck before %q:\n%s", p.cmd.Args, text, p.output())
		case <-p.done:
			if strings.Count(p.output(), text) < times {
				p.Fatalf("%v ended before %q:\n%s", p.cmd.Args, text, p.output())
			}
		}
	}
	return p
}

// ends waits for an exit status, and returns the output, which must have some texts.
func (p *process) ends(status int, texts ...string) string {
	p.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		p.kill()
	}
	output, ok := p.output(), p.cmd.ProcessState.ExitCode() == status
	for _, text := range texts {
		ok = ok && strings.Contains(output, text)
	}
	if !ok {
		p.Fatalf("%v: %v, want status %d and %q:\n%s", p.cmd.Args, p.cmd.ProcessState, status, texts, output)
	}
	return output
}

func (r *rig) readCSV(path string) [][]string {
	f, err := os.Open(path)
	check(r, err)
	defer f.Close()
	rows, err := csv.NewReader(f).ReadAll()
	check(r, err)
	return rows
}

// events returns the length of the last history of a workflow.
func events(ctx context.Context, c client.Client, id string) (int64, error) {
	description, err := c.DescribeWorkflow(ctx, id, "")
	if err != nil {
		return 0, err
	}
	return description.RawResponse.GetWorkflowExecutionInfo().GetHistoryLength(), nil
}

// suite returns the folder of a benchmark suite, or skips the test.
func suite(tb testing.TB, name string) string {
	folder, err := filepath.Abs(filepath.Join(needs(tb, "LODESTAR_SHARED"), "benchmarks", name))
	check(tb, err)
	return folder
}

// instance returns the model and the property of an instance of a suite.
func instance(tb testing.TB, name, model, property string) (string, string) {
	return filepath.Join(suite(tb, name), "onnx", model+".onnx.gz"), filepath.Join(suite(tb, name), "vnnlib", property+".vnnlib.gz")
}
