package batch

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar"
)

// share returns a shard of a list. Repeats of an instance stay together, so no two shards have a row in common.
func share(list []*Instance, s lodestar.Shard) []*Instance {
	places := map[[2]string]int{}
	return slices.DeleteFunc(list, func(in *Instance) bool {
		key := [2]string{in.Model, in.Property}
		if _, seen := places[key]; !seen {
			places[key] = len(places)
		}
		return !s.Has(places[key])
	})
}

// digest tells lists apart by the instances that they name.
func digest(list []*Instance) string {
	hash := sha256.New()
	for _, in := range list {
		fmt.Fprintf(hash, "%q %q\n", in.Model, in.Property)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
