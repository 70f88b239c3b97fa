//go:build cuda && linux

// Gen compiles kernels.cu to kernels.ptx, which the driver compiles for its GPU. It needs
// libnvrtc.so.12 on the library path. Version 12.0 gives the committed file, and so the oldest drivers:
//
//	micromamba create -p nvrtc -c conda-forge cuda-nvrtc=12.0
//	LD_LIBRARY_PATH=$PWD/nvrtc/lib go generate ./internal/compute/cuda
package main

import (
	"log"
	"os"

	"github.com/ebitengine/purego"
)

func main() {
	source, err := os.ReadFile("kernels.cu")
	if err != nil {
		log.Fatal(err)
	}
	nvrtc, err := purego.Dlopen("libnvrtc.so.12", purego.RTLD_NOW)
	if err != nil {
		log.Fatal(err)
	}
	var create func(program *uintptr, source, name string, headers int32, texts, names uintptr) int32
	var compile func(program uintptr, count int32, options []*byte) int32
	purego.RegisterLibFunc(&create, nvrtc, "nvrtcCreateProgram")
	purego.RegisterLibFunc(&compile, nvrtc, "nvrtcCompileProgram")

	// The defaults keep subnormal numbers and IEEE division, which the float64 pass relies on.
	options := []*byte{&[]byte("--gpu-architecture=compute_70\x00")[0], &[]byte("--std=c++17\x00")[0]}
	var program uintptr
	if status := create(&program, string(source), "kernels.cu", 0, 0, 0); status != 0 {
		log.Fatalf("nvrtcCreateProgram gave status %d", status)
	}
	status := compile(program, int32(len(options)), options)
	if messages := text(nvrtc, program, "nvrtcGetProgramLog"); status != 0 || len(messages) > 0 {
		log.Fatalf("nvrtcCompileProgram gave status %d:\n%s", status, messages)
	}
	if err := os.WriteFile("kernels.ptx", text(nvrtc, program, "nvrtcGetPTX"), 0o644); err != nil {
		log.Fatal(err)
	}
}

// text returns what a function of NVRTC says of a program.
func text(nvrtc, program uintptr, function string) []byte {
	var measure func(program uintptr, size *uintptr) int32
	var get func(program uintptr, text []byte) int32
	purego.RegisterLibFunc(&measure, nvrtc, function+"Size")
	purego.RegisterLibFunc(&get, nvrtc, function)
	size := uintptr(1)
	measure(program, &size)
	result := make([]byte, size)
	if status := get(program, result); status != 0 {
		log.Fatalf("%s gave status %d", function, status)
	}
	return result[:size-1]
}
