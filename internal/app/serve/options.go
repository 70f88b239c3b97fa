package serve

import (
	"errors"
	"fmt"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/star"
)

// seconds is a time limit.
type seconds time.Duration

// UnmarshalJSON reads a positive number.
func (s *seconds) UnmarshalJSON(text []byte) error {
	limit, err := run.ParseSeconds(string(text))
	if err != nil || limit == 0 {
		return fmt.Errorf("the timeout is %s; give a positive number of seconds, or None", text)
	}
	*s = seconds(limit)
	return nil
}

// duration returns zero for no limit.
func (s *seconds) duration() time.Duration {
	if s == nil {
		return 0
	}
	return time.Duration(*s)
}

// limits are the options that every long question takes.
type limits struct {
	Timeout *seconds
	Threads int
	Memory  int64
}

// solverOptions are those of the questions that search.
type solverOptions struct {
	limits
	starOptions
	Seed       uint64
	Device     lodestar.Device
	Arithmetic lodestar.Arithmetic
	Method     lodestar.Method
	Bound      lodestar.Bound
	Branch     lodestar.Branch
	Order      lodestar.Order
	NoAttack   bool `json:"no_attack"`
}

func (o *solverOptions) options(c *call) (lodestar.Options, error) {
	refinement, err := o.refinement()
	return lodestar.Options{
		Threads: o.Threads, Memory: o.Memory, Seed: o.Seed, Device: o.Device, Arithmetic: o.Arithmetic,
		Warn: func(err error) { c.notify("warning", err.Error()) },
		Search: lodestar.Search{
			Method: o.Method, Bound: o.Bound, Branch: o.Branch, Order: o.Order, NoAttack: o.NoAttack,
			Refinement: refinement,
		},
	}, err
}

// starOptions tell how many neurons of each layer split a star.
type starOptions struct{ Refine *int }

// refinement returns nil if the options leave it open.
func (o starOptions) refinement() (*star.Refinement, error) {
	switch {
	case o.Refine == nil:
		return nil, nil
	case *o.Refine < 0:
		return nil, errors.New("refine counts neurons, so it cannot be negative")
	case *o.Refine == 0:
		return new(star.Overapprox()), nil
	}
	return new(star.Mixed(*o.Refine)), nil
}

// progressInterval is the least time between two messages of progress.
const progressInterval = 100 * time.Millisecond

// counter returns a function that counts one more of the things, and now and then tells the client. The total is
// zero if it is not known.
func (c *call) counter(things string, total int) func() {
	done, told := 0, time.Now()
	return func() {
		done++
		if time.Since(told) >= progressInterval {
			told = time.Now()
			c.notify("progress", object{"unit": things, "done": done, "share": share(done, total)})
		}
	}
}

func share(done, total int) any {
	if total == 0 {
		return nil
	}
	return float64(done) / float64(total)
}
