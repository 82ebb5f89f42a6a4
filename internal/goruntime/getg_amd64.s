//go:build !purego

#include "textflag.h"

// func getg() *[gWords]uintptr
TEXT ·getg(SB), NOSPLIT, $0-8
	MOVQ (TLS), AX
	MOVQ AX, ret+0(FP)
	RET
