package cli

import (
	"math"
	"strings"
	"testing"
)

func TestTheLowestLimitIsTheCeiling(t *testing.T) {
	const none, gib = math.MaxInt64, 1 << 30
	for _, c := range []struct {
		asked, addresses, group, want int64
		source                        string
	}{
		{none, none, none, 56 * gib, "machine"},
		{16 * gib, none, none, 16 * gib, "--memory"},
		{16 * gib, none, 8 * gib, 7 * gib, "container"},
		{none, 4 * gib, 8 * gib, 2 * gib, "ulimit"},
	} {
		if got := ceilingOf(c.asked, c.addresses, c.group, 64*gib); got.Bytes != c.want || !strings.Contains(got.Source, c.source) {
			t.Errorf("%+v gives %+v", c, got)
		}
	}
}
