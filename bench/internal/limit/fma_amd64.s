#include "textflag.h"

#define SUMS(x, a, b, c, d) \
	VFMADD231PS x, x, a; \
	VFMADD231PS x, x, b; \
	VFMADD231PS x, x, c; \
	VFMADD231PS x, x, d

// func loop256(rounds int)
TEXT ·loop256(SB), NOSPLIT, $0-8
	MOVQ rounds+0(FP), CX
	VZEROALL

round:
	SUMS(Y12, Y0, Y1, Y2, Y3)
	SUMS(Y12, Y4, Y5, Y6, Y7)
	SUMS(Y12, Y8, Y9, Y10, Y11)
	DECQ CX
	JNZ  round
	VZEROUPPER
	RET

// func loop512(rounds int)
TEXT ·loop512(SB), NOSPLIT, $0-8
	MOVQ rounds+0(FP), CX
	VZEROALL

round:
	SUMS(Z12, Z0, Z1, Z2, Z3)
	SUMS(Z12, Z4, Z5, Z6, Z7)
	SUMS(Z12, Z8, Z9, Z10, Z11)
	DECQ CX
	JNZ  round
	VZEROUPPER
	RET
