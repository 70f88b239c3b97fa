//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func simdVariants() (list []Variant) {
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL {
		list = append(list, Variant{"avx512", &setAVX512F32, &setAVX512F64})
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		list = append(list, Variant{"avx2", &setAVX2F32, &setAVX2F64})
	}
	return list
}
