#include "textflag.h"

#define SUMS(x, a, b, c, d) \
	VFMADD231PS x, x, a; \
	VFMADD231PS x, x, b; \
	VFMADD231PS x, x, c; \
	VFMADD231PS x, x, d

// LOOP adds x·x to twelve registers, as many times as CX says.
#define LOOP(x, a, b, c, d, e, f, g, h, i, j, k, l) \
	VZEROALL;            \
round:                   \
	SUMS(x, a, b, c, d); \
	SUMS(x, e, f, g, h); \
	SUMS(x, i, j, k, l); \
	DECQ CX;             \
	JNZ  round;          \
	VZEROUPPER

// func loop256(rounds int)
TEXT ·loop256(SB), NOSPLIT, $0-8
	MOVQ rounds+0(FP), CX
	LOOP(Y12, Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7, Y8, Y9, Y10, Y11)
	RET

// func loop512(rounds int)
TEXT ·loop512(SB), NOSPLIT, $0-8
	MOVQ rounds+0(FP), CX
	LOOP(Z12, Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7, Z8, Z9, Z10, Z11)
	RET
