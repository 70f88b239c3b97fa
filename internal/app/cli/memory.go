package cli

import (
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/base/memory"
)

// AddMemoryFlag registers --memory, to which [Main] holds the process. bytes may be nil.
func AddMemoryFlag(cmd *cobra.Command, bytes *int64) {
	if bytes == nil {
		bytes = new(int64)
	}
	cmd.Flags().Var((*size)(bytes), "memory",
		"memory to stay within, such as 512M or 8G (default: 4G, or more if the files need it and the system allows)")
}

// holdMemory keeps the process within the command's --memory, and within what the system allows.
func holdMemory(cmd *cobra.Command, abort func(error)) {
	aim, asked := lodestar.DefaultMemory, int64(math.MaxInt64)
	if f := cmd.Flag("memory"); f != nil && f.Changed {
		aim = int64(*f.Value.(*size))
		asked = aim
	}
	memory.Hold(aim, func() memory.Ceiling {
		return ceilingOf(asked, memory.AddressRoom(), orNone(memlimit.FromCgroup()), orNone(memlimit.FromSystem()))
	}, abort)
}

func orNone(bytes uint64, err error) int64 {
	if err != nil {
		return math.MaxInt64
	}
	return int64(min(bytes, math.MaxInt64))
}

// leastMemory is the least in which the program does anything.
const leastMemory = 16 << 20

// ceilingOf returns the lowest of the limits on memory, with room for what each counts besides: the holes in the heap
// and the stacks of threads, or other processes.
func ceilingOf(asked, addresses, group, machine int64) memory.Ceiling {
	lowest := memory.Ceiling{Bytes: asked, Source: "--memory"}
	for _, c := range []memory.Ceiling{
		{Bytes: max(addresses/2, leastMemory), Source: "ulimit"},
		{Bytes: group - group/8, Source: "the container or control group"},
		{Bytes: machine - machine/8, Source: "this machine"},
	} {
		if c.Bytes < lowest.Bytes {
			lowest = c
		}
	}
	return lowest
}
