//go:build !purego && (lockdebug || lockprofile)

#include "textflag.h"

// func record() unsafe.Pointer
//	return g
TEXT ·record(SB), NOSPLIT, $0-8
	MOVD	g, ret+0(FP)
	RET
