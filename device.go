package lodestar

import (
	"fmt"

	"github.com/lodestar-verifier/lodestar/internal/compute/cuda"
	"github.com/lodestar-verifier/lodestar/internal/solve"
)

// A Device is where [Verify] bounds the subproblems of [BoundDual], and attacks. Other methods, and smooth
// functions, stay on the CPU. Only a build with the tag cuda can use a GPU.
type Device string

// The devices.
const (
	// DeviceAuto, like the empty one, starts on the CPU, and moves a long search to a GPU if there is one.
	DeviceAuto Device = "auto"
	DeviceCPU  Device = "cpu"
	DeviceCUDA Device = "cuda" // the first NVIDIA GPU, from the start; having none is an error
)

// openDevice returns the session that the options ask for, or nil for none.
func (o *Options) openDevice(memory int64) (*cuda.Session, error) {
	switch {
	case o.Device == DeviceCUDA:
		session, err := cuda.Open(memory)
		if err != nil {
			return nil, fmt.Errorf("device cuda: %w; or choose the device auto or cpu", err)
		}
		return session, nil
	case o.Device == DeviceCPU || !cuda.Built:
		return nil, nil
	}
	return cuda.Auto(memory), nil
}

// useDevice gives c its GPU, if any. The function that it returns ends that, and names the GPU if it did any work.
func (o *Options) useDevice(c *solve.Config) (finish func() string, err error) {
	session, err := o.openDevice(c.Memory)
	c.GPU = session
	if session == nil {
		return func() string { return "" }, err
	}
	return func() string {
		name, err := session.Close()
		if err != nil && o.Warn != nil {
			o.Warn(err)
		}
		return name
	}, nil
}
