//go:build !purego

#include "textflag.h"

// A loop finds its arguments in the same places, so it takes over the frame.

TEXT ·Into(SB), NOSPLIT, $0-40
	MOVQ loop+32(FP), AX
	JMP  AX

TEXT ·Fold(SB), NOSPLIT, $0-16
	MOVQ loop+8(FP), AX
	JMP  AX
