package cuda

// This file moves numbers between lists and the arrays on the device.

// launchRows runs a kernel that has a thread for each of some lanes, and each run of rows.
func launchRows[Args any](q *queue, k kernel, args Args, rows, lanes int) {
	launch(q, k, args, ceil(rows, run), ceil(lanes, group), group, 1)
}

// clear zeroes some rows of an array of numbers of the given size.
func (q *queue) clear(a array, first, rows, lanes, size int) {
	words := size / 4 // a row of float64 is as two of float32
	a.rows *= int64(words)
	first *= words
	rows *= words
	launchRows(q, clearRows, rowArgs{array: a, first: int32(first), rows: int32(rows)}, rows, lanes)
}

// turn copies between some rows of an array and a list for each of some lanes: k is gather or spread.
func (q *queue) turn(k kernel, a array, first, rows, count int, columnOf func(i int) (lane int, list address)) {
	columns := newParcel[column](q, count)
	for i := range columns.items {
		lane, list := columnOf(i)
		columns.items[i] = column{list: list, lane: int32(lane)}
	}
	q.copy(columns.twin, columns.pinned, columns.bytes) // each is read many times
	launchRows(q, k, rowArgs{a, columns.twin, int32(first), int32(rows), int32(count)}, rows, count)
}

// nth returns the place of list i, of those of one length that lie end to end.
func nth(lists address, i, length int) address { return lists + address(4*i*length) }

// columns waits, and returns some rows of the given lanes, one lane after another, as it would a parcel's items.
func (q *queue) columns(a array, first, rows int, lanes []int) []float32 {
	flat := newParcel[float32](q, rows*len(lanes))
	q.turn(gather, a, first, rows, len(lanes), func(i int) (int, address) { return lanes[i], nth(flat.twin, i, rows) })
	q.copy(flat.pinned, flat.twin, flat.bytes)
	return flat.arrived(q)
}

// point returns the first n rows of a lane.
func (q *queue) point(a array, n, lane int) []float64 {
	x := make([]float64, n)
	for i, v := range q.columns(a, 0, n, []int{lane}) {
		x[i] = float64(v)
	}
	return x
}

// launchItems runs a kernel that has a thread for each item of a list.
func launchItems[Args any](q *queue, k kernel, args Args, items int) {
	launch(q, k, args, ceil(items, group), 1, group, 1)
}

// exchange reads entries of an array into their list, writes them from it, or swaps the two.
func (q *queue) exchange(k kernel, args entryArgs) { launchItems(q, k, args, int(args.count)) }

// write sets entries of an array: k is exchange32 or exchange64.
func (q *queue) write(k kernel, a array, entries []entry) {
	q.exchange(k, entryArgs{array: a, entries: pack(q, entries).send(q), count: int32(len(entries)), write: 1})
}

// read waits, and gives entries the values that a float32 array has.
func (q *queue) read(a array, entries []entry) {
	p := pack(q, entries)
	q.exchange(exchange32, entryArgs{array: a, entries: p.send(q), count: int32(len(entries)), read: 1})
	for i, e := range p.receive(q) {
		entries[i].value = e.value
	}
}
