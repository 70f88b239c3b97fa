package cuda

//go:generate go run -tags cuda ./gen

// This file mirrors the names, constants and arguments of kernels.cu, which describes them.

type kernel int

const (
	backward32 kernel = iota
	backward64
	climb
	evaluate
	descend
	keep
	score
	pick
	clearRows
	gather
	spread
	exchange32
	exchange64
	split
	kernels // their number
)

var kernelNames = [kernels]string{
	"backward32", "backward64", "climb", "evaluate", "descend", "keep", "score", "pick",
	"clear", "gather", "spread", "exchange32", "exchange64", "split",
}

const (
	group    = 128
	warps    = 4
	tileRows = 16
	stride   = 8
	run      = 32
)

// The parts of a batch's state.
const (
	params = iota
	phases
	saved
	moment1
	moment2
	means
	best
	coefficients
	parts // their number
)

// An address is a place that kernels can reach.
type address uint64

type array struct {
	cells address
	rows  int64
}

type tile struct{ rows, cols, index, weights int32 }

type passArgs struct {
	tiles, index, weights, neurons        address
	values, state                         array
	sums, first, second                   address
	count, start, free, slot, slots, keep int32
	scale, step, rate1, rate2             float32
}

type slotRecord struct {
	lo, hi, cutScale float32
	cut              int32
}

type slotArgs struct {
	slots              address
	state              array
	improved, keys     address
	count, rank, lanes int32
}

type column struct {
	list    address
	lane, _ int32
}

type rowArgs struct {
	array              array
	columns            address
	first, rows, count int32
}

type entry struct {
	row, lane int32
	value     float64
}

type entryArgs struct {
	array              array
	entries            address
	count, read, write int32
}

type splitArgs struct {
	state        array
	splits       address
	count, slots int32
	size         float32
}
