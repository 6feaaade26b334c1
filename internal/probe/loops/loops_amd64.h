// The loops, as macros. loops_gen_amd64.s makes a function of each combination.
//
// BX: the shared word or lock	DI: the State	SI: operations left
// R8, R9: steps to hold and to think	R10, R11: the work's value and constant
// R12: zero if a wait gave up	R13: failed polls, or the balance
// R15: waits	R14: delays left	AX, CX, DX: scratch

// Eight bytes that do nothing, to move a loop along its cache line.
#define PAD QUAD $0x0000000000841f0f // nopl 0(%rax,%rax,1)

// The same steps as the harness's Work.
#define WORK(steps, again, done) \
	MOVQ	steps, CX \
	TESTQ	CX, CX \
	JEQ	done \
again: \
	IMULQ	R10, R10 \
	ADDQ	R11, R10 \
	IMULQ	R10, R10 \
	ADDQ	R11, R10 \
	DECQ	CX \
	JNE	again \
done:

#define ENTER \
	MOVQ	State_Ops(DI), SI \
	MOVQ	State_Hold(DI), R8 \
	MOVQ	State_Think(DI), R9 \
	MOVQ	State_Sink(DI), R10 \
	MOVL	$0x9e3779b9, R11 \
	MOVL	$1, R12 \
	XORL	R13, R13 \
	XORL	R15, R15

#define LEAVE(counter) \
	MOVQ	SI, State_Ops(DI) \
	MOVQ	R10, State_Sink(DI) \
	ADDQ	R13, counter(DI) \
	ADDQ	R15, State_Waits(DI) \
	RET

// A try goes on if it took the lock, and to busy if not.
#define TRY_TAS(busy) \
	MOVL	$1, AX \
	XCHGL	AX, Guarded_Word(BX) \
	TESTL	AX, AX \
	JNE	busy

#define TRY_TTAS(busy) \
	CMPL	Guarded_Word(BX), $0 \
	JNE	busy \
	TRY_TAS(busy)

#define TRY_CAS(busy) \
	XORL	AX, AX \
	MOVL	$1, CX \
	LOCK \
	CMPXCHGL	CX, Guarded_Word(BX) \
	JNE	busy

// for ; left > 0; left-- { if TRY() { break }; polls++; DELAY }
//
// The wait starts on 16 bytes, where compilers put a loop. A plain delay loop that
// lies across two cache lines takes far longer, and so passes for a better delay.
#define ACQUIRE(TRY, DELAY) \
	TRY(first) \
	RET \
	PCALIGN	$16 \
first: \
	MOVQ	State_Limit(DI), R12 \
wait: \
	INCQ	R13 \
	DELAY \
	DECQ	R12 \
	JEQ	out \
	TRY(wait) \
out: \
	RET

// for n := repeat; n > 0; n-- { DELAY }
#define REPEAT(DELAY) \
	MOVQ	State_Repeat(DI), R14 \
repeat: \
	DELAY \
	DECQ	R14 \
	JNE	repeat

#define RELEASE \
	MOVL	$0, Guarded_Word(BX) \
	RET

// AWAIT calls acquire, and goes to spent if that gave up.
#define AWAIT(acquire) \
	CALL	acquire<>(SB) \
	TESTQ	R12, R12 \
	JEQ	spent

// for ; ops > 0; ops-- { acquire(); count++; hold(); release(); think() }
//
// Both are calls, as they are for pthread_spin_lock and for package arch. Inlined,
// they leave the lock free for a cycle or two, and then the order of the variants
// changes with the compiler's choice of instructions.
#define SPIN_LOOP(acquire, release) \
	ENTER \
	MOVB	$0, State_Waiting(DI) \
next: \
	AWAIT(acquire) \
	INCQ	Guarded_Count(BX) \
	WORK(R8, holding, held) \
	CALL	release<>(SB) \
	WORK(R9, thinking, thought) \
	DECQ	SI \
	JNE	next \
	LEAVE(State_Polls) \
spent: \
	MOVB	$1, State_Waiting(DI) \
	LEAVE(State_Polls)

// for ; ops > 0; ops-- { if !TAS() { waits++; acquire() }; count++; hold(); word = 0; think() }
//
// As in PostgreSQL, only the wait is a call.
#define PG_LOOP(TAS, acquire) \
	ENTER \
	CMPB	State_Waiting(DI), $0 \
	MOVB	$0, State_Waiting(DI) \
	JNE	resume \
next: \
	TAS(busy) \
taken: \
	INCQ	Guarded_Count(BX) \
	WORK(R8, holding, held) \
	MOVL	$0, Guarded_Word(BX) \
	WORK(R9, thinking, thought) \
	DECQ	SI \
	JNE	next \
	LEAVE(State_Polls) \
busy: \
	INCQ	R15 \
resume: \
	AWAIT(acquire) \
	JMP	taken \
spent: \
	MOVB	$1, State_Waiting(DI) \
	LEAVE(State_Polls)

// for ; ops > 0; ops-- { OP; think() }
#define WORD_LOOP(OP) \
	ENTER \
next: \
	OP \
	WORK(R9, thinking, thought) \
	DECQ	SI \
	JNE	next \
	LEAVE(State_Balance)

#define OP_XAdd \
	MOVL	$1, AX \
	LOCK \
	XADDQ	AX, (BX)

#define OP_XChg \
	MOVQ	SI, AX \
	XCHGQ	AX, (BX) \
	SUBQ	SI, AX \
	ADDQ	AX, R13

// A fence has a store to wait for.
#define OP_MFence \
	INCQ	(BX) \
	MFENCE

#define OP_LockedNop \
	INCQ	(BX) \
	LOCK \
	ADDL	$0, -8(SP)
