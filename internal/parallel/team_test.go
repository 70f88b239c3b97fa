package parallel

import "testing"

func TestTeamRunsEachCallOnce(t *testing.T) {
	for _, workers := range []int{0, 1, 2, 5} {
		team := NewTeam(workers)
		for n := range 200 {
			calls := make([]int, n)
			team.For(n, func(i int) { calls[i]++ })
			for i, count := range calls {
				if count != 1 {
					t.Fatalf("%d workers made call %d of %d %d times", workers, i, n, count)
				}
			}
		}
		team.Close()
	}
}
