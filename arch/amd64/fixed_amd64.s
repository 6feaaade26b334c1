//go:build !purego

#include "textflag.h"
#include "delays_amd64.h"

// func MFence()
TEXT ·MFence(SB), NOSPLIT, $0-0
	MFENCE
	RET

// func LockedNop()
// The word is below the return address, so that RET does not wait for it.
TEXT ·LockedNop(SB), NOSPLIT, $0-0
	LOCK
	ADDL	$0, -8(SP)
	RET

// func DelayNone()
TEXT ·DelayNone(SB), NOSPLIT, $0-0
	RET

// func DelayLoop()
TEXT ·DelayLoop(SB), NOSPLIT, $0-0
	DELAY_Loop
	RET

// func DelayPause()
TEXT ·DelayPause(SB), NOSPLIT, $0-0
	DELAY_Pause
	RET

// func DelayTPause()
TEXT ·DelayTPause(SB), NOSPLIT, $0-0
	DELAY_TPause
	RET

// func Load128AVX(addr *[2]uint64) (lo, hi uint64)
//	return addr[0], addr[1]
TEXT ·Load128AVX(SB), NOSPLIT, $0-24
	MOVQ	addr+0(FP), DI
	VMOVDQA	(DI), X0
	VMOVQ	X0, lo+8(FP)
	VPEXTRQ	$1, X0, hi+16(FP)
	RET

// func Store128AVX(addr *[2]uint64, lo, hi uint64)
//	*addr = {lo, hi}; fence
// The fence keeps a later load from passing the store.
TEXT ·Store128AVX(SB), NOSPLIT, $0-24
	MOVQ	addr+0(FP), DI
	VMOVQ	lo+8(FP), X0
	VPINSRQ	$1, hi+16(FP), X0, X0
	VMOVDQA	X0, (DI)
	LOCK
	ADDL	$0, -8(SP)
	RET

// func Load128(addr *[2]uint64) (lo, hi uint64)
//	compare-and-swap 0 for 0, and return what was there
TEXT ·Load128(SB), NOSPLIT, $0-24
	MOVQ	addr+0(FP), DI
	XORL	AX, AX
	XORL	DX, DX
	XORL	BX, BX
	XORL	CX, CX
	LOCK
	CMPXCHG16B	(DI)
	MOVQ	AX, lo+8(FP)
	MOVQ	DX, hi+16(FP)
	RET

// func Store128(addr *[2]uint64, lo, hi uint64)
//	compare-and-swap until it succeeds
// The first guess may be torn; a failure replaces it with the true value.
TEXT ·Store128(SB), NOSPLIT, $0-24
	MOVQ	addr+0(FP), DI
	MOVQ	lo+8(FP), BX
	MOVQ	hi+16(FP), CX
	MOVQ	(DI), AX
	MOVQ	8(DI), DX
retry:
	LOCK
	CMPXCHG16B	(DI)
	JNE	retry
	RET

// func CompareAndSwap128(addr *[2]uint64, oldLo, oldHi, newLo, newHi uint64) (swapped bool)
//	if *addr != {oldLo, oldHi} { return false }; *addr = {newLo, newHi}; return true
TEXT ·CompareAndSwap128(SB), NOSPLIT, $0-41
	MOVQ	addr+0(FP), DI
	MOVQ	oldLo+8(FP), AX
	MOVQ	oldHi+16(FP), DX
	MOVQ	newLo+24(FP), BX
	MOVQ	newHi+32(FP), CX
	LOCK
	CMPXCHG16B	(DI)
	SETEQ	swapped+40(FP)
	RET

// func CPUID(leaf, subleaf uint32) (eax, ebx, ecx, edx uint32)
TEXT ·CPUID(SB), NOSPLIT, $0-24
	MOVL	leaf+0(FP), AX
	MOVL	subleaf+4(FP), CX
	CPUID
	MOVL	AX, eax+8(FP)
	MOVL	BX, ebx+12(FP)
	MOVL	CX, ecx+16(FP)
	MOVL	DX, edx+20(FP)
	RET
