package cuda

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"
)

// A function is an entry point of the CUDA driver.
type function int

const (
	cuInit function = iota
	cuGetErrorString
	cuDeviceGet
	cuDeviceGetName
	cuDevicePrimaryCtxRetain
	cuCtxSetCurrent
	cuModuleLoadData
	cuModuleGetFunction
	cuMemGetInfo
	cuMemAlloc
	cuMemFree
	cuMemHostAlloc
	cuMemFreeHost
	cuMemcpyAsync
	cuMemsetD32Async
	cuStreamCreate
	cuStreamDestroy
	cuStreamSynchronize
	cuLaunchKernel
	functions // their number
)

var symbols = [functions]string{
	"cuInit", "cuGetErrorString", "cuDeviceGet", "cuDeviceGetName", "cuDevicePrimaryCtxRetain", "cuCtxSetCurrent",
	"cuModuleLoadData", "cuModuleGetFunction", "cuMemGetInfo_v2", "cuMemAlloc_v2", "cuMemFree_v2", "cuMemHostAlloc",
	"cuMemFreeHost", "cuMemcpyAsync", "cuMemsetD32Async", "cuStreamCreate", "cuStreamDestroy_v2", "cuStreamSynchronize",
	"cuLaunchKernel",
}

// ErrAbsent is the cause of every error that says there is no GPU to use.
var ErrAbsent = errors.New("no GPU can be used")

// A card is the first GPU that the driver lists, with the kernels loaded.
type card struct {
	name    string
	entries [functions]uintptr
	context uintptr
	kernels [kernels]uintptr
}

// theCard is opened once, and stays open until the process ends.
var theCard struct {
	once sync.Once
	card
	err error
}

func openCard() (*card, error) {
	theCard.once.Do(func() { theCard.err = theCard.open() })
	return &theCard.card, theCard.err
}

func (c *card) open() error {
	if err := link(&c.entries); err != nil {
		return fmt.Errorf("%w: %w", ErrAbsent, err)
	}
	if err := c.call(cuInit, 0); err != nil {
		return fmt.Errorf("%w: %w; check that nvidia-smi lists one, and that CUDA_VISIBLE_DEVICES allows it", ErrAbsent, err)
	}
	var device int32
	var name [256]byte
	var module uintptr
	if err := c.call(cuDeviceGet, uintptr(unsafe.Pointer(&device)), 0); err != nil {
		return err
	}
	if err := c.call(cuDeviceGetName, uintptr(unsafe.Pointer(&name)), uintptr(len(name)-1), uintptr(device)); err != nil {
		return err
	}
	c.name = string(name[:bytes.IndexByte(name[:], 0)])
	if err := c.call(cuDevicePrimaryCtxRetain, uintptr(unsafe.Pointer(&c.context)), uintptr(device)); err != nil {
		return fmt.Errorf("%s: %w", c.name, err)
	}
	if err := c.call(cuModuleLoadData, uintptr(unsafe.Pointer(&module)),
		uintptr(unsafe.Pointer(cString(ptx)))); err != nil {
		return fmt.Errorf("%s: %w; the kernels need compute capability 7.0 and driver 525 or later", c.name, err)
	}
	for k, name := range kernelNames {
		if err := c.call(cuModuleGetFunction, uintptr(unsafe.Pointer(&c.kernels[k])), module,
			uintptr(unsafe.Pointer(cString(name)))); err != nil {
			return err
		}
	}
	return nil
}

func cString(s string) *byte { return &append([]byte(s), 0)[0] }

// call runs a function in the card's context, which the driver keeps for each thread.
//
//go:uintptrescapes
func (c *card) call(f function, args ...uintptr) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if c.context != 0 {
		if status := invoke(c.entries[cuCtxSetCurrent], c.context); status != 0 {
			return c.explain(cuCtxSetCurrent, status)
		}
	}
	if status := invoke(c.entries[f], args...); status != 0 {
		return c.explain(f, status)
	}
	return nil
}

func (c *card) explain(f function, status int32) error {
	var text *byte
	invoke(c.entries[cuGetErrorString], uintptr(status), uintptr(unsafe.Pointer(&text)))
	return fmt.Errorf("%s: %s (CUDA error %d)", symbols[f], goString(text), status)
}
