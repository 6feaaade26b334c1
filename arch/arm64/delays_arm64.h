// The delays, shared by the Delay functions and the polling loops.
// They may change R4.

#define DELAY_None

#define DELAY_Loop \
	MOVD	$32, R4 \
count: \
	SUB	$1, R4 \
	CBNZ	R4, count

#define DELAY_Yield YIELD

#define DELAY_ISB ISB $15

// sb
#define DELAY_SB WORD $0xd50330ff

// SEVL sets the event register and the first WFE clears it, so that an old event
// cannot end the sleep. The exclusive load of the word at R0 then arms the
// monitor, so that the store that frees the lock does end it.
#define DELAY_WFE(LOADX) \
	SEVL \
	WFE \
	LOADX	(R0), R4 \
	CBZ	R4, awake \
	WFE \
awake:
