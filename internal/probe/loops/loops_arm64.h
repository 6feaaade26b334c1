// The loops, as macros. loops_gen_arm64.s makes a function of each combination.
//
// R0: the shared word or lock	R1: the State	R2: 1	R5: operations left
// R6, R7: steps to hold and to think	R8, R9: the work's value and constant
// R10: zero if a wait gave up	R11: failed polls, or the balance
// R12: waits	R3, R4, R13: scratch

// Eight bytes that do nothing, to move a loop along its cache line.
#define PAD NOOP; NOOP

// The same steps as the harness's Work.
#define WORK(steps, again, done) \
	CBZ	steps, done \
	MOVD	steps, R4 \
again: \
	MADD	R8, R9, R8, R8 \
	MADD	R8, R9, R8, R8 \
	SUB	$1, R4 \
	CBNZ	R4, again \
done:

#define ADD_TO(field, amount) \
	MOVD	field, R3 \
	ADD	amount, R3 \
	MOVD	R3, field

#define ENTER \
	MOVD	$1, R2 \
	MOVD	State_Ops(R1), R5 \
	MOVD	State_Hold(R1), R6 \
	MOVD	State_Think(R1), R7 \
	MOVD	State_Sink(R1), R8 \
	MOVD	$0x9e3779b9, R9 \
	MOVD	$1, R10 \
	MOVD	ZR, R11 \
	MOVD	ZR, R12

#define LEAVE(counter) \
	MOVD	R5, State_Ops(R1) \
	MOVD	R8, State_Sink(R1) \
	ADD_TO(counter(R1), R11) \
	ADD_TO(State_Waits(R1), R12) \
	RET

// A try goes on if it took the lock, and to busy if not. The lock word is at (R0).
#define TRY_TASLLSC(busy) \
	LDAXRW	(R0), R3 \
	STXRW	R2, (R0), R4 \
	CBNZW	R4, -2(PC) \
	CBNZW	R3, busy

#define TRY_TASLSE(busy) \
	SWPAW	R2, (R0), R3 \
	CBNZW	R3, busy

#define TEST(busy) \
	MOVWU	(R0), R3 \
	CBNZW	R3, busy

#define TRY_TTASLLSC(busy) TEST(busy); TRY_TASLLSC(busy)

#define TRY_TTASLSE(busy) TEST(busy); TRY_TASLSE(busy)

#define TRY_CASLLSC(busy) \
	LDAXRW	(R0), R3 \
	CBNZW	R3, busy \
	STXRW	R2, (R0), R4 \
	CBNZW	R4, -3(PC)

// The word is casa w3, w2, [x0].
#define TRY_CASLSE(busy) \
	MOVD	ZR, R3 \
	WORD	$0x88e37c02 \
	CBNZW	R3, busy

// for ; left > 0; left-- { if TRY() { break }; polls++; DELAY }
//
// The wait starts on 16 bytes, where compilers put a loop. A plain delay loop that
// lies across two cache lines takes far longer, and so passes for a better delay.
#define ACQUIRE(TRY, DELAY) \
	TRY(first) \
	RET \
	PCALIGN	$16 \
first: \
	MOVD	State_Limit(R1), R10 \
wait: \
	ADD	$1, R11 \
	DELAY \
	SUB	$1, R10 \
	CBZ	R10, out \
	TRY(wait) \
out: \
	RET

// for n := repeat; n > 0; n-- { DELAY }
#define REPEAT(DELAY) \
	MOVD	State_Repeat(R1), R13 \
repeat: \
	DELAY \
	SUB	$1, R13 \
	CBNZ	R13, repeat

#define RELEASE \
	STLRW	ZR, (R0) \
	RET

// AWAIT calls acquire, and goes to spent if that gave up.
#define AWAIT(acquire) \
	CALL	acquire<>(SB) \
	CBZ	R10, spent

// for ; ops > 0; ops-- { acquire(); count++; hold(); release(); think() }
//
// Both are calls, as they are for pthread_spin_lock and for package arch. Inlined,
// they leave the lock free for a cycle or two, and then the order of the variants
// changes with the compiler's choice of instructions.
#define SPIN_LOOP(acquire, release) \
	ENTER \
	MOVB	ZR, State_Waiting(R1) \
next: \
	AWAIT(acquire) \
	ADD_TO(Guarded_Count(R0), $1) \
	WORK(R6, holding, held) \
	CALL	release<>(SB) \
	WORK(R7, thinking, thought) \
	SUB	$1, R5 \
	CBNZ	R5, next \
	LEAVE(State_Polls) \
spent: \
	MOVB	R2, State_Waiting(R1) \
	LEAVE(State_Polls)

// for ; ops > 0; ops-- { if !TAS() { waits++; acquire() }; count++; hold(); word = 0; think() }
//
// As in PostgreSQL, only the wait is a call.
#define PG_LOOP(TAS, acquire) \
	ENTER \
	MOVBU	State_Waiting(R1), R3 \
	MOVB	ZR, State_Waiting(R1) \
	CBNZ	R3, resume \
next: \
	TAS(busy) \
taken: \
	ADD_TO(Guarded_Count(R0), $1) \
	WORK(R6, holding, held) \
	STLRW	ZR, (R0) \
	WORK(R7, thinking, thought) \
	SUB	$1, R5 \
	CBNZ	R5, next \
	LEAVE(State_Polls) \
busy: \
	ADD	$1, R12 \
resume: \
	AWAIT(acquire) \
	B	taken \
spent: \
	MOVB	R2, State_Waiting(R1) \
	LEAVE(State_Polls)

// for ; ops > 0; ops-- { OP; think() }
#define WORD_LOOP(OP) \
	ENTER \
next: \
	OP \
	WORK(R7, thinking, thought) \
	SUB	$1, R5 \
	CBNZ	R5, next \
	LEAVE(State_Balance)

#define OP_AddLSE LDADDALD R2, (R0), R3

#define OP_AddLLSC \
	LDAXR	(R0), R3 \
	ADD	$1, R3, R13 \
	STLXR	R13, (R0), R4 \
	CBNZW	R4, -3(PC)

#define BALANCE \
	SUB	R5, R3 \
	ADD	R3, R11

#define OP_SwapLSE \
	SWPALD	R5, (R0), R3 \
	BALANCE

#define OP_SwapLLSC \
	LDAXR	(R0), R3 \
	STLXR	R5, (R0), R4 \
	CBNZW	R4, -2(PC) \
	BALANCE

// A fence has a store to wait for. 11 is ISH.
#define OP_DMBISH \
	ADD_TO((R0), $1) \
	DMB	$11
