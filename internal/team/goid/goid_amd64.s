//go:build !purego

#include "textflag.h"

TEXT ·current(SB), NOSPLIT, $0-8
	MOVQ (TLS), AX
	MOVQ AX, ret+0(FP)
	RET

TEXT ·CurrentPrefetching(SB), NOSPLIT, $0-16
	MOVQ  p+0(FP), AX
	TESTQ AX, AX
	JEQ   done
	MOVQ  (AX), AX
	BYTE  $0x0f; BYTE $0x0d; BYTE $0x08 // PREFETCHW (AX), which the assembler lacks

done:
	MOVQ (TLS), AX
	MOVQ AX, ret+8(FP)
	RET
