//go:build !purego

#include "textflag.h"
#include "delays_arm64.h"

// caspal x0, x1, x2, x3, [x4]. The assembler has only the relaxed form.
#define CASPAL_R0_R2_R4 WORD $0x4860fc82

// func DMBISH()
TEXT ·DMBISH(SB), NOSPLIT, $0-0
	DMB	$0xb
	RET

// func DMBISHLD()
TEXT ·DMBISHLD(SB), NOSPLIT, $0-0
	DMB	$0x9
	RET

// func DMBISHST()
TEXT ·DMBISHST(SB), NOSPLIT, $0-0
	DMB	$0xa
	RET

// func DelayNone()
TEXT ·DelayNone(SB), NOSPLIT, $0-0
	RET

// func DelayLoop()
TEXT ·DelayLoop(SB), NOSPLIT, $0-0
	DELAY_Loop
	RET

// func DelayYield()
TEXT ·DelayYield(SB), NOSPLIT, $0-0
	DELAY_Yield
	RET

// func DelayISB()
TEXT ·DelayISB(SB), NOSPLIT, $0-0
	DELAY_ISB
	RET

// func DelaySB()
TEXT ·DelaySB(SB), NOSPLIT, $0-0
	DELAY_SB
	RET

// func DelayWFE(addr *uint32)
TEXT ·DelayWFE(SB), NOSPLIT, $0-8
	MOVD	addr+0(FP), R0
	DELAY_WFE(LDXRW)
	RET

// func Load128LSE2(addr *[2]uint64) (lo, hi uint64)
//	return addr[0], addr[1]
// LDP alone could pass an earlier STLR. The LDAR before it cannot.
TEXT ·Load128LSE2(SB), NOSPLIT, $0-24
	MOVD	addr+0(FP), R4
	LDAR	(R4), R5
	LDP	(R4), (R0, R1)
	DMB	$0x9
	MOVD	R0, lo+8(FP)
	MOVD	R1, hi+16(FP)
	RET

// func Store128LSE2(addr *[2]uint64, lo, hi uint64)
//	fence; *addr = {lo, hi}; fence
TEXT ·Store128LSE2(SB), NOSPLIT, $0-24
	MOVD	addr+0(FP), R4
	MOVD	lo+8(FP), R2
	MOVD	hi+16(FP), R3
	DMB	$0xb
	STP	(R2, R3), (R4)
	DMB	$0xb
	RET

// func Load128LSE(addr *[2]uint64) (lo, hi uint64)
//	compare-and-swap 0 for 0, and return what was there
TEXT ·Load128LSE(SB), NOSPLIT, $0-24
	MOVD	addr+0(FP), R4
	MOVD	ZR, R0
	MOVD	ZR, R1
	MOVD	ZR, R2
	MOVD	ZR, R3
	CASPAL_R0_R2_R4
	MOVD	R0, lo+8(FP)
	MOVD	R1, hi+16(FP)
	RET

// func Store128LSE(addr *[2]uint64, lo, hi uint64)
//	compare-and-swap until it succeeds
// The first guess may be torn; a failure replaces it with the true value.
TEXT ·Store128LSE(SB), NOSPLIT, $0-24
	MOVD	addr+0(FP), R4
	MOVD	lo+8(FP), R2
	MOVD	hi+16(FP), R3
	LDP	(R4), (R0, R1)
retry:
	MOVD	R0, R6
	MOVD	R1, R7
	CASPAL_R0_R2_R4
	CMP	R0, R6
	CCMP	EQ, R1, R7, $0
	BNE	retry
	RET

// func CompareAndSwap128LSE(addr *[2]uint64, oldLo, oldHi, newLo, newHi uint64) (swapped bool)
//	if *addr != {oldLo, oldHi} { return false }; *addr = {newLo, newHi}; return true
TEXT ·CompareAndSwap128LSE(SB), NOSPLIT, $0-41
	MOVD	addr+0(FP), R4
	MOVD	oldLo+8(FP), R6
	MOVD	oldHi+16(FP), R7
	MOVD	newLo+24(FP), R2
	MOVD	newHi+32(FP), R3
	MOVD	R6, R0
	MOVD	R7, R1
	CASPAL_R0_R2_R4
	CMP	R0, R6
	CCMP	EQ, R1, R7, $0
	CSET	EQ, R0
	MOVB	R0, swapped+40(FP)
	RET

// func Load128LLSC(addr *[2]uint64) (lo, hi uint64)
//	return addr[0], addr[1]
// The pair was read atomically only if the store succeeds.
TEXT ·Load128LLSC(SB), NOSPLIT, $0-24
	MOVD	addr+0(FP), R4
retry:
	LDAXP	(R4), (R0, R1)
	STLXP	(R0, R1), (R4), R5
	CBNZW	R5, retry
	MOVD	R0, lo+8(FP)
	MOVD	R1, hi+16(FP)
	RET

// func Store128LLSC(addr *[2]uint64, lo, hi uint64)
//	*addr = {lo, hi}
TEXT ·Store128LLSC(SB), NOSPLIT, $0-24
	MOVD	addr+0(FP), R4
	MOVD	lo+8(FP), R2
	MOVD	hi+16(FP), R3
retry:
	LDAXP	(R4), (R0, R1)
	STLXP	(R2, R3), (R4), R5
	CBNZW	R5, retry
	RET

// func CompareAndSwap128LLSC(addr *[2]uint64, oldLo, oldHi, newLo, newHi uint64) (swapped bool)
//	if *addr != {oldLo, oldHi} { return false }; *addr = {newLo, newHi}; return true
// A mismatch writes the pair back: unconfirmed, it could be a torn read.
TEXT ·CompareAndSwap128LLSC(SB), NOSPLIT, $0-41
	MOVD	addr+0(FP), R4
	MOVD	oldLo+8(FP), R6
	MOVD	oldHi+16(FP), R7
	MOVD	newLo+24(FP), R2
	MOVD	newHi+32(FP), R3
retry:
	LDAXP	(R4), (R0, R1)
	CMP	R0, R6
	CCMP	EQ, R1, R7, $0
	CSEL	EQ, R2, R0, R0
	CSEL	EQ, R3, R1, R1
	STLXP	(R0, R1), (R4), R5
	CBNZW	R5, retry
	CSET	EQ, R0
	MOVB	R0, swapped+40(FP)
	RET
