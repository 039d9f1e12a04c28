//go:build !purego

#include "textflag.h"

// A frame pointer points to the one before it, and then comes the return address.
TEXT ·ReturnAddress(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ depth+0(FP), CX
	MOVQ BP, AX

up:
	TESTQ AX, AX
	JEQ   done
	DECQ  CX
	JLT   found
	MOVQ  (AX), AX
	JMP   up

found:
	MOVQ 8(AX), AX

done:
	MOVQ AX, ret+8(FP)
	RET
