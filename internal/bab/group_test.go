package bab

import "testing"

func TestGroupedKeepsBatchesWithinAGroupAndVisitsAll(t *testing.T) {
	const groups, each = 3, 100
	tree := New(Grouped(Diving), make([]Brancher, 1), 1<<30)
	for i := range groups * each {
		tree.order.Add(nil, []*Node{{Group: i % groups}})
	}
	taken := map[any]int{}
	for batches := 1; tree.order.Len() > 0; batches++ {
		batch := tree.take(nil, 3)
		for _, n := range batch {
			taken[n.Group]++
			if n.Group != batch[0].Group {
				t.Fatalf("a batch has the groups %v and %v", batch[0].Group, n.Group)
			}
		}
		if batches == groups*visitInterval && len(taken) < groups {
			t.Errorf("after %d batches only these groups have had one: %v", batches, taken)
		}
	}
	for group := range groups {
		if taken[group] != each {
			t.Errorf("group %d gave %d of its %d nodes", group, taken[group], each)
		}
	}
}
