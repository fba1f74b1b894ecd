#include "textflag.h"

// func cpuid(leaf uint32) uint32
TEXT ·cpuid(SB), NOSPLIT, $0-12
	MOVL leaf+0(FP), AX
	XORL CX, CX
	CPUID
	MOVL CX, ret+8(FP)
	RET

// func call(entry *byte, args *uint64, group int, scratch *byte)
//
// Generated code finds args and group above its return address, and scratch in DI. It may change
// any register but SP: this frame restores BP, and Go restores R14 and X15 after assembly.
TEXT ·call(SB), NOSPLIT, $16-32
	MOVQ args+8(FP), AX
	MOVQ AX, 0(SP)
	MOVQ group+16(FP), AX
	MOVQ AX, 8(SP)
	MOVQ scratch+24(FP), DI
	MOVQ entry+0(FP), AX
	CALL AX
	RET
