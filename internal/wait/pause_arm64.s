//go:build !purego

#include "textflag.h"

// ISB stalls about as long as x86's PAUSE. YIELD does nothing on most cores.
TEXT ·hint(SB), NOSPLIT, $0-0
	ISB $15
	RET
