//go:build !purego && (lockdebug || lockprofile)

#include "textflag.h"

// func record() unsafe.Pointer
//	return g
TEXT ·record(SB), NOSPLIT, $0-8
	MOVQ	(TLS), AX
	MOVQ	AX, ret+0(FP)
	RET
