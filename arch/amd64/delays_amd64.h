// The delays, shared by the Delay functions and the polling loops.
// They may change AX, CX and DX.

#define DELAY_None

#define DELAY_Loop \
	MOVL	$32, CX \
count: \
	DECL	CX \
	JNE	count

#define DELAY_Pause PAUSE

// The deadline goes in DX:AX. CX=1 asks for C0.1, the state that wakes fastest.
#define DELAY_TPause \
	RDTSC \
	ADDL	$200, AX \
	ADCL	$0, DX \
	MOVL	$1, CX \
	TPAUSE	CX
