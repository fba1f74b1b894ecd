package amd64

import "golang.org/x/sys/cpu"

func hardware() ISA {
	const f16c = 1 << 29
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA || !x.HasBMI2 || featureBits()&f16c == 0:
		return None
	case x.HasAVX512F && x.HasAVX512VL && x.HasAVX512BW && x.HasAVX512DQ:
		return AVX512
	}
	return AVX2
}

// featureBits returns ECX of CPUID leaf 1.
func featureBits() uint32

//go:noescape
func call(entry *byte, args *uint64, group int, scratch *byte)
