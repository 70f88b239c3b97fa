package serve

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"runtime/debug"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/memory"
)

// An object is one of JSON.
type object = map[string]any

// A call is one request in progress.
type call struct {
	ctx      context.Context
	server   *server
	id       int64
	parts    [][]byte // of the request
	attached [][]byte // to the reply
}

// A handler returns the result of a call.
type handler func(c *call, args json.RawMessage) (object, error)

// typed makes a handler of a function that takes its arguments as a struct. It refuses any that the struct lacks.
func typed[A any](f func(*call, *A) (object, error)) handler {
	return func(c *call, text json.RawMessage) (object, error) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields()
		args := new(A)
		if err := decoder.Decode(args); err != nil {
			return nil, badArgument(err)
		}
		return f(c, args)
	}
}

func badArgument(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		name := strings.ToLower(wrong.Field[strings.LastIndex(wrong.Field, ".")+1:])
		return fmt.Errorf("%s cannot be the %s given; it is of type %v", name, wrong.Value, wrong.Type.Kind())
	}
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return fmt.Errorf("there is no option %s for this question", name)
	}
	return err
}

var errInternal = errors.New("internal error; please report it")

// answer returns the reply to a request. A panic fails only that call.
func (c *call) answer(r request) (reply object) {
	defer func() {
		if cause := recover(); cause != nil {
			reply = failure(c.id, fmt.Errorf("%w: %v\n%s", errInternal, cause, debug.Stack()))
		}
	}()
	defer memory.Catch(func(err error) {
		c.server.shed()
		reply = failure(c.id, err)
	})
	handle, known := handlers[r.Call]
	if !known {
		return failure(c.id, fmt.Errorf("there is no call %q in version %d of the protocol", r.Call, Protocol))
	}
	watched := c.ctx // a handler may put its own in that place
	result, err := handle(c, r.Args)
	shortage, short := errors.AsType[memory.Shortage](context.Cause(watched))
	switch {
	case short && err != nil:
		return failure(c.id, shortage)
	case short:
		c.notify("warning", "the call was stopped early: "+shortage.Error())
	case err != nil:
		return failure(c.id, err)
	}
	return object{"id": c.id, "result": result}
}

// keywords puts the client's names for options in place of the library's.
var keywords = strings.NewReplacer(
	"the option InputShapes", "example=", "the option InputShape", "example=", "the option Layers", "layers=",
	"the option CheckpointKey", "checkpoint_key=", "the option Physical", "physical=True",
	"the option IgnoreLimits", "ignore_limits=True", "the option Outputs", "outputs=",
	"the option Pixels", "clip=(0, 1)", "the option Shape", "the samples in the shape of images",
	"the option Score", "score=", "--threads", "threads",
)

func failure(id any, err error) object {
	kind := "input"
	switch {
	case errors.Is(err, errInternal):
		kind = "internal"
	case errors.Is(err, fs.ErrNotExist):
		kind = "missing"
	case errors.Is(err, run.ErrRejected):
		kind = "rejected"
	case errors.Is(err, context.DeadlineExceeded):
		kind = "timeout"
	}
	return object{"id": id, "error": keywords.Replace(err.Error()), "kind": kind}
}

// notify tells the client of "progress" or of a "warning", while the call goes on.
func (c *call) notify(what string, news any) { c.server.send(object{"id": c.id, what: news}, nil) }

// A part is the place of an array among those of a request, from 1. Zero stands for none.
type part int

func (c *call) bytes(p part) []byte {
	if p < 1 || int(p) > len(c.parts) {
		return nil
	}
	return c.parts[p-1]
}

func (c *call) floats(p part) []float64 {
	data := c.bytes(p)
	values := memory.Make[float64](len(data) / 8)
	for i := range values {
		values[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:]))
	}
	return values
}

// attachBytes adds data to the reply, and returns what stands for it there.
func (c *call) attachBytes(data []byte) object {
	c.attached = append(c.attached, data)
	return object{"$bytes": len(c.attached)}
}

// attach adds an array to the reply, and returns what stands for it there. JSON has no infinities, but this does.
func (c *call) attach(values ...float64) object {
	data := memory.Make[byte](8 * len(values))[:0]
	for _, x := range values {
		data = binary.LittleEndian.AppendUint64(data, math.Float64bits(x))
	}
	c.attached = append(c.attached, data)
	return object{"$floats": len(c.attached)}
}

// keep adds a record to the reply, which the client does not read but sends back to have a page drawn.
func (c *call) keep(record any) (object, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(record)
	return c.attachBytes(data.Bytes()), err
}

// recall reads what keep wrote.
func (c *call) recall(p part, record any) error {
	if err := gob.NewDecoder(bytes.NewReader(c.bytes(p))).Decode(record); err != nil {
		return fmt.Errorf("the result is from another version of Lodestar (%w); ask again", err)
	}
	return nil
}

// limit gives the call a deadline, unless the timeout is nil. The caller defers what it returns.
func (c *call) limit(timeout *seconds) (cancel func()) {
	c.ctx, cancel = (&run.Job{Timeout: timeout.duration()}).Limit(c.ctx)
	return cancel
}
