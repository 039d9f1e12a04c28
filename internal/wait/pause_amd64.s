//go:build !purego

#include "textflag.h"

TEXT ·hint(SB), NOSPLIT, $0-0
	PAUSE
	RET
