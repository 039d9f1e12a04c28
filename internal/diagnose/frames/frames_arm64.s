//go:build !purego

#include "textflag.h"

// A frame pointer points to the one before it, and then comes the return address.
TEXT ·ReturnAddress(SB), NOSPLIT|NOFRAME, $0-16
	MOVD depth+0(FP), R1
	MOVD R29, R0

up:
	CBZ  R0, done
	SUBS $1, R1
	BLT  found
	MOVD (R0), R0
	B    up

found:
	MOVD 8(R0), R0

done:
	MOVD R0, ret+8(FP)
	RET
