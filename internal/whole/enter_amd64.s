//go:build !purego

#include "textflag.h"

// A loop has the same arguments and result, so it takes over the frame.

TEXT ·Float64(SB), NOSPLIT, $0-40
	MOVQ loop+16(FP), AX
	JMP  AX

TEXT ·Float32(SB), NOSPLIT, $0-36
	MOVQ loop+16(FP), AX
	JMP  AX
