package serve

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/base/memory"
)

// Protocol is the version of the messages. It rises with any change that an older client would misread.
const Protocol = 1

var handlers = map[string]handler{
	"load":            typed(load),
	"read":            typed(readFile),
	"features":        typed(readFeatures),
	"write":           typed(writeFile),
	"describe":        typed(describe),
	"onnx":            typed(toONNX),
	"run":             typed(evaluate),
	"verify":          typed(verify),
	"verify.page":     typed(verifyPage),
	"check":           typed(check),
	"vnnlib":          typed(saveQuery),
	"bounds":          typed(bounds),
	"bounds.extreme":  typed(extreme),
	"bounds.samples":  typed(sampleBounds),
	"reach":           typed(reach),
	"reach.page":      typed(reachPage),
	"stars.bounds":    typed(starBounds),
	"stars.contains":  typed(starsContain),
	"stars.sample":    typed(sampleStars),
	"stars.save":      typed(saveStars),
	"pair":            typed(askPair),
	"pair.page":       typed(pairPage),
	"robustness":      typed(robustness),
	"robustness.page": typed(robustnessPage),
}

// A request starts the call with the given ID. The call "drop" instead ends that one, and frees any model it loaded.
type request struct {
	ID   int64
	Call string
	Args json.RawMessage
}

type server struct {
	mu      sync.Mutex
	running map[int64]context.CancelFunc
	models  map[int64]*model // by the ID of the call that loaded them
	calls   sync.WaitGroup

	writing sync.Mutex
	out     *bufio.Writer
}

const (
	pipeBuffer = 64 << 10
	// farewell is how long the calls have, once the client is gone, to remove the files that they have half written.
	farewell = 500 * time.Millisecond
)

// Serve answers the requests from in, any number at once, until in or ctx ends. The version is the program's.
func Serve(ctx context.Context, in io.Reader, out io.Writer, version string) error {
	s := &server{
		running: map[int64]context.CancelFunc{}, models: map[int64]*model{},
		out: bufio.NewWriterSize(out, pipeBuffer),
	}
	s.send(object{"protocol": Protocol, "version": version}, nil)
	ctx, stop := context.WithCancelCause(ctx)
	s.outlastShortages(ctx)
	go func() { stop(s.listen(ctx, bufio.NewReaderSize(in, pipeBuffer))) }()
	<-ctx.Done()
	s.settle()
	if err := context.Cause(ctx); err != io.EOF {
		return err
	}
	return nil
}

func (s *server) listen(ctx context.Context, in io.Reader) error {
	for {
		f, err := readFrame(in)
		shortage, short := errors.AsType[memory.Shortage](err)
		if err != nil && (!short || f == nil) {
			return err
		}
		var r request
		if err := json.Unmarshal(f[0], &r); err != nil {
			return errors.Join(errNoFrame, err)
		}
		switch {
		case short:
			s.shed()
			s.send(failure(r.ID, shortage), nil)
		case r.Call == "drop":
			s.drop(r.ID)
		default:
			if err := s.start(ctx, r, f[1:]); err != nil {
				return err
			}
		}
	}
}

// outlastShortages has the server shed what it can when memory runs short. It always keeps a watch of its own, since
// the shortage would otherwise end ctx whenever no call is running.
func (s *server) outlastShortages(ctx context.Context) {
	watched, done := memory.Watch(ctx)
	context.AfterFunc(watched, func() {
		defer done()
		if ctx.Err() == nil {
			s.shed()
			s.outlastShortages(ctx)
		}
	})
}

// shed frees the compiled forms of the models, which the next questions make again. Running calls keep theirs.
func (s *server) shed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, m := range s.models {
		bare := *m
		bare.compiled = lodestar.Compile(m.network)
		s.models[id] = &bare
	}
}

func (s *server) start(ctx context.Context, r request, parts [][]byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case s.running[r.ID] != nil || s.models[r.ID] != nil:
		return fmt.Errorf("the ID %d is in use", r.ID)
	}
	ctx, cancel := context.WithCancel(ctx)
	s.running[r.ID] = cancel
	s.calls.Go(func() {
		defer cancel()
		ctx, done := memory.Watch(ctx)
		defer done()
		c := &call{ctx: ctx, server: s, id: r.ID, parts: parts}
		reply := c.answer(r)
		s.mu.Lock()
		delete(s.running, r.ID)
		s.mu.Unlock()
		s.send(reply, c.attached)
	})
	return nil
}

func (s *server) drop(id int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.running[id]; cancel != nil {
		cancel()
	}
	delete(s.models, id)
}

// settle waits for the calls, whose context has ended, but not for long.
func (s *server) settle() {
	s.mu.Lock() // once it is free again, no call can start
	idle := len(s.running) == 0
	s.mu.Unlock()
	if idle {
		return
	}
	done := make(chan struct{})
	go func() {
		s.calls.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(farewell):
	}
}

// send writes a message. A client that cannot be written to has ended its input too, which ends the server.
func (s *server) send(message object, parts [][]byte) {
	text, err := json.Marshal(message)
	if err != nil {
		text, _ = json.Marshal(failure(message["id"], fmt.Errorf("%w: %w", errInternal, err)))
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	_ = append(frame{text}, parts...).write(s.out)
}
