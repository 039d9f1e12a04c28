//go:build !purego

#include "textflag.h"

// A loop finds its arguments and its result in the same places, so it takes over the frame.

TEXT ·Into(SB), NOSPLIT, $0-40
	MOVQ loop+32(FP), AX
	JMP  AX

TEXT ·Float64(SB), NOSPLIT, $0-40
	MOVQ loop+16(FP), AX
	JMP  AX

TEXT ·Float32(SB), NOSPLIT, $0-36
	MOVQ loop+16(FP), AX
	JMP  AX
