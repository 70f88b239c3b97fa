//go:build cuda && linux

package cuda

import (
	_ "embed"
	"fmt"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// Built tells whether this build can use a GPU.
const Built = true

//go:embed kernels.ptx
var ptx string

// link finds the driver's functions.
func link(entries *[functions]uintptr) error {
	library, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW|purego.RTLD_LOCAL)
	for f := 0; err == nil && f < len(symbols); f++ {
		entries[f], err = purego.Dlsym(library, symbols[f])
	}
	if err != nil {
		return fmt.Errorf("%w; install NVIDIA's driver, version 525 or later", err)
	}
	return nil
}

//go:uintptrescapes
func invoke(entry uintptr, args ...uintptr) (status int32) {
	result, _, _ := purego.SyscallN(entry, args...)
	return int32(result)
}

func goString(text *byte) string { return unix.BytePtrToString(text) }
