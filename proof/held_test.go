package proof

import (
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
)

func TestFactsAreAccountedFor(t *testing.T) {
	c, s := &checker{}, &sheet{scope: &scope{task: &task{}, open: []int{0}}}
	c.learn(s.scope, 1, fact{certificate.Subject{Side: certificate.Lower, Index: 0}, make([]certificate.Phase, 1000), 0})
	one := c.held
	recall := func(id int) error {
		return c.finish(t.Context(), []work{{Step: certificate.Step{Kind: certificate.Recall, ID: id, Other: 1}, sheet: s}})
	}
	for range 3 {
		if err := recall(2); err != nil || c.held != 2*one {
			t.Fatalf("two facts hold %d bytes, and one %d: %v", c.held, one, err)
		}
	}
	var err error
	for id := 3; err == nil && id < maxHeld/1000; id++ {
		err = recall(id)
	}
	if err == nil || !strings.Contains(err.Error(), "2 GiB") {
		t.Errorf("facts without end: %v", err)
	}
	if c.close(s.scope); c.held != 0 {
		t.Errorf("%d bytes outlast their scope", c.held)
	}
}
