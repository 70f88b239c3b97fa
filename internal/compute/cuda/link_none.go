//go:build !(cuda && linux)

package cuda

import "errors"

// Built tells whether this build can use a GPU.
const Built = false

// ptx and the functions below are never reached, since link fails.
const ptx = ""

func link(*[functions]uintptr) error {
	return errors.New("this build has no CUDA back end; on Linux, build with -tags cuda")
}

func invoke(uintptr, ...uintptr) int32 { return -1 }
func goString(*byte) string            { return "" }
