package serve

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
)

// The Python package's tests ask every question. These keep to the protocol itself, and need only Go.

const braking = "../../../examples/braking/"

type client struct {
	*testing.T
	requests *io.PipeWriter
	replies  io.Reader
	ended    chan error
}

func connect(t *testing.T) *client {
	ctx, done := memory.Watch(t.Context()) // as the program does
	t.Cleanup(done)
	in, requests := io.Pipe()
	replies, out := io.Pipe()
	c := &client{t, requests, replies, make(chan error, 1)}
	go func() { c.ended <- Serve(ctx, in, out, "1.2.3") }()
	t.Cleanup(func() {
		requests.Close()
		replies.Close()
	})
	if hello, _ := c.receive(); hello["protocol"] != float64(Protocol) || hello["version"] != "1.2.3" {
		t.Fatalf("the greeting is %v", hello)
	}
	return c
}

func (c *client) send(id int, name string, args object, parts ...[]byte) {
	text, _ := json.Marshal(object{"id": id, "call": name, "args": args})
	if err := append(frame{text}, parts...).write(bufio.NewWriter(c.requests)); err != nil {
		c.Fatal(err)
	}
}

// receive returns the next message that is not one of progress.
func (c *client) receive() (message object, parts frame) {
	for message == nil || message["progress"] != nil {
		f, err := readFrame(c.replies)
		message, parts = nil, f
		if err != nil || json.Unmarshal(f[0], &message) != nil {
			c.Fatalf("a reply cannot be read: %v", err)
		}
	}
	return message, parts
}

func (c *client) ask(id int, name string, args object, parts ...[]byte) (result object, _ frame) {
	c.send(id, name, args, parts...)
	reply, attached := c.receive()
	if reply["id"] != float64(id) || reply["error"] != nil {
		c.Fatalf("%s: %v", name, reply)
	}
	result, _ = reply["result"].(object)
	return result, attached
}

func (c *client) refused(name string, args object, kind, words string) {
	c.send(99, name, args)
	reply, _ := c.receive()
	if text, _ := reply["error"].(string); reply["kind"] != kind || !strings.Contains(text, words) {
		c.Errorf("%s: %v, want an error of the kind %s with %q", name, reply, kind, words)
	}
}

func floatBytes(values ...float64) []byte {
	var c call
	c.attach(values...)
	return c.attached[0]
}

func TestAModelIsKeptByHandleUntilItIsDropped(t *testing.T) {
	c := connect(t)
	c.ask(1, "load", object{"path": braking + "model.onnx"})
	question := object{"models": []int{1}, "region": 3, "holds": 7, "nodes": []object{
		{"op": "input", "size": 5},
		{"op": "constant", "size": 5, "data": 1},
		{"op": "constant", "size": 5, "data": 2},
		{"op": "box", "size": 1, "args": []int{0, 1, 2}},
		{"op": "output", "size": 3},
		{"op": "argmax", "size": 1, "args": []int{4}},
		{"op": "constant", "size": 1, "data": 3},
		{"op": "!=", "size": 1, "args": []int{5, 6}},
	}}
	for gap, want := range map[float64]bool{40: true, 200: false} {
		arrays := [][]byte{floatBytes(0, 20, 0, 0.3, 0.2), floatBytes(gap, 35, 15, 1, 1), floatBytes(2)}
		result, parts := c.ask(2, "verify", object{"question": question}, arrays...)
		if result["holds"] != want {
			t.Errorf("up to a gap of %v: %v", gap, result)
		}
		record := parts[int(result["record"].(object)["$bytes"].(float64))]
		_, parts = c.ask(3, "verify.page", object{"question": question, "record": 4}, append(arrays, record)...)
		if strings.Contains(string(parts[1]), "the property is proved") != want {
			t.Errorf("up to a gap of %v, the page tells of another verdict", gap)
		}
	}
	c.send(1, "drop", nil)
	c.refused("describe", object{"model": 1}, "input", "no model has the handle 1")
	c.requests.Close()
	if err := <-c.ended; err != nil {
		t.Errorf("the end of the input gave %v", err)
	}
}

func TestABadCallFailsAlone(t *testing.T) {
	c := connect(t)
	c.refused("divine", nil, "input", `no call "divine"`)
	c.refused("load", object{"colour": 1}, "input", `no option "colour"`)
	c.refused("load", object{"path": braking + "none.onnx"}, "missing", "none.onnx")
	c.refused("load", object{"path": braking + "model.onnx", "physical": true}, "input", "leave out physical=True")
	c.refused("verify", object{}, "input", "names no model")
	c.refused("stars.bounds", object{"stars": 7}, "input", "damaged")
	c.ask(1, "load", object{"path": braking + "model.onnx"})
}

func TestACallThatIsStoppedForMemorySaysSo(t *testing.T) {
	ctx, stop := context.WithCancelCause(t.Context())
	stop(memory.Shortage{Ceiling: memory.Ceiling{Bytes: 1 << 20, Source: "the test"}})
	t.Cleanup(func() { delete(handlers, "stopped") })
	for _, err := range []error{nil, ctx.Err()} {
		handlers["stopped"] = func(*call, json.RawMessage) (object, error) { return object{}, err }
		var told strings.Builder
		c := &call{ctx: ctx, server: &server{out: bufio.NewWriter(&told)}}
		reply := c.answer(request{Call: "stopped"})
		text, failed := reply["error"].(string)
		if failed != (err != nil) || !strings.Contains(told.String()+text, "1 MiB that the test allows") {
			t.Errorf("after %v the client is told %q, and then %v", err, told.String(), reply)
		}
	}
}

// limitMemory holds the process to a limit that no other test comes near, and returns one more byte than that.
func limitMemory() int {
	const limit = 128 << 20
	memory.Hold(limit, func() memory.Ceiling { return memory.Ceiling{Bytes: limit, Source: "the test"} }, func(error) {})
	return limit + 1
}

func TestAShortageBetweenCallsLeavesTheServerUsable(t *testing.T) {
	tooMuch := limitMemory()
	c := connect(t)
	c.ask(1, "load", object{"path": braking + "model.onnx"})
	for range 2 {
		watched, done := memory.Watch(t.Context())
		ballast := make([]byte, tooMuch)
		<-watched.Done()
		runtime.KeepAlive(ballast)
		done()
		runtime.GC()
		memory.Need(1 << 20) // waits for the watch to finish its turn
	}
	c.ask(2, "run", object{"model": 1, "inputs": 1}, floatBytes(40, 20, 0, 1, 1))
}

func TestARequestThatDoesNotFitIsRefused(t *testing.T) {
	tooMuch := limitMemory()
	c := connect(t)
	c.ask(1, "load", object{"path": braking + "model.onnx"})
	text := `{"id": 2, "call": "run", "args": {"model": 1, "inputs": 1}}`
	piece := make([]byte, 1<<20)
	pieces := tooMuch/len(piece) + 1
	sizes := []int64{int64(len(text)), int64(pieces * len(piece))}
	head, _ := binary.Append([]byte{2, 0, 0, 0}, binary.LittleEndian, sizes)
	c.requests.Write(append(head, text...))
	for range pieces {
		c.requests.Write(piece)
	}
	reply, _ := c.receive()
	if said, _ := reply["error"].(string); reply["id"] != 2.0 || !strings.Contains(said, "128 MiB that the test allows") {
		t.Errorf("the reply is %v", reply)
	}
	c.ask(3, "run", object{"model": 1, "inputs": 1}, floatBytes(40, 20, 0, 1, 1))
}

func TestWhatIsNoFrameEndsTheServer(t *testing.T) {
	if err := Serve(t.Context(), strings.NewReader("hello, anyone?\n"), io.Discard, ""); !errors.Is(err, errNoFrame) {
		t.Errorf("text gave %v", err)
	}
	huge := "\x01\x00\x00\x00" + strings.Repeat("\xff", 8)
	if err := Serve(t.Context(), strings.NewReader(huge), io.Discard, ""); err == nil {
		t.Error("a part of 2⁶⁴ bytes was accepted")
	}
}

func TestDamagedStarsAreRefused(t *testing.T) {
	for _, list := range [][]float64{nil, {1, 1}, {1, 1, 0, 0}, {-1, 0, 0}, {math.NaN(), 0, 0}, {1e18, 1e18, 0}} {
		if _, err := unpack(list); err == nil {
			t.Errorf("%v was read", list)
		}
	}
}
